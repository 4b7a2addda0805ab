// The sample sheet as a table to type in. What is typed outlasts a change of file, and a reload.

import { element } from "./elements.js";

// A column `sample` beside the ids says which runs are one sample, and the ids then take another heading.
const ID_HEADINGS = ["sample", "run", "id"];
const FILE_NAME = "filled in on the page.csv";

export class SheetEditor {
  /** Each is { sample, used, cells }, with `cells` in the order of `columns`. */
  #rows = [];
  #columns = [];
  #storageKey = null;

  /** With `onSamplesChange`, samples can be ticked and unticked, and it is then called. */
  constructor(root, onSamplesChange) {
    this.root = root;
    this.table = root.querySelector("table");
    this.onSamplesChange = onSamplesChange;
    root.querySelector("[data-faults]").dataset.file = FILE_NAME;
    const name = root.querySelector("#new-column");
    root.querySelector("#add-column").addEventListener("click", () => this.#addColumn(name));
    name.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      this.#addColumn(name);
    });
  }

  get isOpen() {
    return !this.root.hidden;
  }

  get usesEverySample() {
    return this.#rows.every((row) => row.used);
  }

  /** Show the server's sheet, with whatever was typed over these samples of the same `source` before. */
  open({ samples, columns }, source = "") {
    this.#storageKey = `${location.pathname} ${source}`;
    const typed = JSON.parse(sessionStorage.getItem(this.#storageKey));
    const known = new Map(typed?.rows.map((row) => [row.sample, row]));
    const given = new Map(columns);
    this.#columns = samples.some((sample) => known.has(sample)) ? typed.columns : [...given.keys()];
    const cellsAt = (at) => this.#columns.map((name) => given.get(name)?.[at] ?? "");
    this.#rows = samples.map((sample, at) => known.get(sample) ?? { sample, used: true, cells: cellsAt(at) });
    this.root.hidden = false;
    this.#draw();
  }

  close() {
    this.root.hidden = true;
  }

  toFile() {
    const taken = this.#columns.map((name) => name.toLowerCase());
    const header = [ID_HEADINGS.find((name) => !taken.includes(name)) ?? "name", ...this.#columns];
    const lines = [header, ...this.#rows.filter((row) => row.used).map((row) => [row.sample, ...row.cells])];
    const quoted = (cell) => `"${cell.trim().replaceAll('"', '""')}"`;
    return new File([lines.map((cells) => `${cells.map(quoted).join(",")}\n`).join("")], FILE_NAME);
  }

  /** The inputs of the samples that are ticked but have nothing typed. */
  blanks() {
    const isBlank = (row) => row.used && !row.cells.join("").trim();
    return this.#rows.flatMap((row, at) => (isBlank(row) ? [this.#input(at, 0)] : []));
  }

  #input(row, column) {
    return this.table.tBodies[0].rows[row]?.querySelectorAll("[type=text]")[column];
  }

  #draw() {
    const first = this.onSamplesChange ? ["Use", "Sample"] : ["Sample"];
    const headings = first.map((text) => element("th", { scope: "col" }, text));
    headings.push(...this.#columns.map((name, at) => this.#heading(name, at)));
    this.table.replaceChildren(
      element("thead", {}, element("tr", {}, ...headings)),
      element("tbody", {}, ...this.#rows.map((row, at) => this.#row(row, at))),
    );
    this.#count();
  }

  #heading(name, column) {
    const heading = element("th", { scope: "col" }, name);
    if (column === 0) return heading;
    const ariaLabel = `Remove the column ${name}`;
    const remove = element("button", { type: "button", className: "plain", ariaLabel }, "Remove");
    remove.addEventListener("click", () => {
      for (const cells of [this.#columns, ...this.#rows.map((row) => row.cells)]) cells.splice(column, 1);
      this.#draw();
      this.#changed();
      this.root.querySelector("#new-column").focus();
    });
    heading.append(" ", remove);
    return heading;
  }

  #row(row, at) {
    const cells = this.#columns.map((_, column) => element("td", {}, this.#cell(at, column)));
    const made = element("tr", {}, element("th", { scope: "row" }, row.sample), ...cells);
    if (this.onSamplesChange) made.prepend(element("td", {}, this.#tick(row)));
    return made;
  }

  #tick(row) {
    const use = element("input", { type: "checkbox", checked: row.used, ariaLabel: `Use ${row.sample}` });
    use.addEventListener("change", () => {
      row.used = use.checked;
      this.#changed();
      this.onSamplesChange();
    });
    return use;
  }

  #cell(at, column) {
    const row = this.#rows[at];
    const ariaLabel = `${this.#columns[column]} of ${row.sample}`;
    const input = element("input", { type: "text", value: row.cells[column], ariaLabel, spellcheck: false });
    input.setAttribute("autocapitalize", "off");
    input.addEventListener("input", () => {
      row.cells[column] = input.value;
      this.#changed();
    });
    input.addEventListener("keydown", (event) => {
      const step = { Enter: 1, ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step || event.isComposing) return;
      event.preventDefault();
      this.#input(at + step, column)?.focus();
      this.#input(at + step, column)?.select();
    });
    input.addEventListener("paste", (event) => this.#paste(event, at, column));
    return input;
  }

  /** Cells copied from a spreadsheet fill down and across. */
  #paste(event, top, left) {
    const text = event.clipboardData.getData("text").replace(/\r?\n$/, "");
    if (!/[\t\n]/.test(text)) return;
    event.preventDefault();
    for (const [down, line] of text.split(/\r?\n/).entries()) {
      for (const [across, value] of line.split("\t").entries()) {
        const input = this.#input(top + down, left + across);
        if (!input) continue;
        input.value = value;
        this.#rows[top + down].cells[left + across] = value;
      }
    }
    this.#changed();
  }

  #addColumn(input) {
    const name = input.value.trim();
    const taken = this.#columns.some((each) => each.toLowerCase() === name.toLowerCase());
    if (!name || taken) {
      input.setCustomValidity(taken ? "There is a column of this name already." : "Type its name first.");
      input.reportValidity();
      input.addEventListener("input", () => input.setCustomValidity(""), { once: true });
      return;
    }
    this.#columns.push(name);
    for (const row of this.#rows) row.cells.push("");
    input.value = "";
    this.#draw();
    this.#changed();
    this.#input(0, this.#columns.length - 1).focus();
  }

  #changed() {
    this.#count();
    sessionStorage.setItem(this.#storageKey, JSON.stringify({ columns: this.#columns, rows: this.#rows }));
  }

  /** The size of each condition, in which a slip of spelling stands out. */
  #count() {
    const column = this.#columns.findIndex((name) => /^(condition|group)$/i.test(name));
    const conditions = this.#rows.filter((row) => row.used).map((row) => row.cells[column]?.trim());
    const groups = Map.groupBy(conditions.filter(Boolean), (name) => name);
    const chip = ([name, members]) => element("li", {}, `${name} `, element("b", {}, members.length));
    this.root.querySelector(".chips").replaceChildren(...[...groups].map(chip));
  }
}
