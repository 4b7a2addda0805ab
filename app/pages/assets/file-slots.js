// The places on the page that each hold one file, chosen or dropped.

import { unfold } from "./elements.js";

// Where a file goes when several are dropped at once, by its name. Any other is a view.
const BY_NAME = {
  gene_sets: /\.gmt(\.gz)?$/i,
  parents: /parent/i,
  samples: /sample|sheet|design|meta|annotation|sdrf/i,
  feature_data: /facts|feature.?data/i,
};
const SECOND_VIEW = /rna|auxiliary|transcript/i;

export class FileSlots {
  /** A slot's name to its File. */
  files = new Map();

  /** `onChange` is given the names of the slots that changed. */
  constructor(form, onChange) {
    this.form = form;
    this.onChange = onChange;
    for (const slot of form.querySelectorAll("[data-slot]")) {
      const name = slot.dataset.slot;
      const input = slot.querySelector("input");
      input.addEventListener("change", () => {
        this.#place([[name, input.files[0]]]);
        input.value = ""; // or the same file, once mended, could not be chosen again
        slot.querySelector("button").focus();
      });
      slot.querySelector("button").addEventListener("click", () => {
        this.#place([[name, undefined]]);
        input.focus();
      });
    }
    // The whole page takes drops, since a browser would otherwise leave it to show a file that missed.
    document.addEventListener("dragover", (event) => this.#hover(event));
    document.addEventListener("dragleave", () => this.#highlight(null));
    document.addEventListener("drop", (event) => this.#drop(event));
  }

  hold(name, file) {
    const slot = this.form.querySelector(`[data-slot=${name}]`);
    if (file) this.files.set(name, file);
    else this.files.delete(name);
    slot.querySelector(".drop").hidden = Boolean(file);
    slot.querySelector(".held").hidden = !file;
    slot.querySelector("[data-file-name]").textContent = file?.name ?? "";
    slot.querySelector("[data-file-size]").textContent = file ? sizeInWords(file.size) : "";
    slot.querySelector("[data-faults]").dataset.file = file?.name ?? "";
    for (const part of this.form.querySelectorAll(`[data-with=${name}]`)) part.hidden = !file;
    if (file) unfold(slot);
    else if (name === "auxiliary") this.hold("parents", undefined);
  }

  #tell(text) {
    Object.assign(this.form.querySelector("#unplaced"), { textContent: text, hidden: !text });
  }

  #place(pairs) {
    this.#tell("");
    for (const [name, file] of pairs) this.hold(name, file);
    this.onChange(pairs.map(([name]) => name));
  }

  #hover(event) {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    this.#highlight(event.target.closest?.("[data-slot]"));
  }

  #highlight(chosen) {
    for (const slot of this.form.querySelectorAll("[data-slot]"))
      slot.classList.toggle("over", slot === chosen);
  }

  #drop(event) {
    const files = [...event.dataTransfer.files];
    if (!files.length) return;
    event.preventDefault();
    this.#highlight(null);
    const target = event.target.closest?.("[data-slot]")?.dataset.slot;
    const pairs = target && files.length === 1 ? [[target, files[0]]] : this.#sorted(files);
    this.#place(pairs);
    const left = files.filter((file) => !pairs.some(([, placed]) => placed === file));
    if (left.length)
      this.#tell(
        `No place was free for ${left.map((file) => file.name).join(", ")}. Drop each on its own place.`,
      );
  }

  /** Pairs of a slot's name and its file. */
  #sorted(files) {
    const placed = new Map();
    const bySize = files.toSorted((one, other) => other.size - one.size);
    // Of several tables the largest is a view, even with a name like all_samples.tsv.
    const tables = bySize.filter((file) => !BY_NAME.gene_sets.test(file.name));
    const view = tables.length > 1 && !this.files.has("primary") ? tables[0] : null;
    const later = (file) => Number(SECOND_VIEW.test(file.name));
    for (const file of bySize.toSorted((one, other) => later(one) - later(other))) {
      const named = Object.keys(BY_NAME).filter((name) => file !== view && BY_NAME[name].test(file.name));
      const empty = ["primary", "auxiliary"].filter((name) => !this.files.has(name));
      const name = (named.length ? named : empty).find((each) => !placed.has(each));
      if (name) placed.set(name, file);
    }
    return [...placed];
  }
}

export function sizeInWords(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 3);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["bytes", "kB", "MB", "GB"][power]}`;
}
