// The table of features: search, filter, sort, pages, and a row's details.

const PAGE_ROWS = 15;
const FILTERS = {
  all: () => true,
  discoveries: isDiscovery,
  up: (row) => isDiscovery(row) && features.T[row] > 0,
  down: (row) => isDiscovery(row) && features.T[row] < 0,
  gained: (row) => features.call[row] === GAINED,
  lost: (row) => features.call[row] === LOST,
  "one-sided": (row) => statusOf(row).name.startsWith("only_in_"),
  untested: (row) => !isTested(row),
};
const VERDICTS = {
  [NEITHER]: ["neither", "not significant"],
  [BOTH]: ["both", "discovery"],
  [GAINED]: ["gained", "discovery, gained"],
  [LOST]: ["lost", "lost: BH only"],
};

const listing = { rows: [], page: 0, open: null, column: "q_value", direction: 1 };
let searchable;

// Words that must all occur; commas, or a pasted list, give alternatives.
function matcher(query) {
  const alternatives = query
    .toLowerCase()
    .split(/[,\t\n]/)
    .map((part) => part.split(" ").filter(Boolean))
    .filter((words) => words.length);
  if (!alternatives.length) return () => true;
  const columns = [
    features.id,
    ...Object.values(features.annotations),
    ...features.parents.map(({ name }) => name),
  ];
  searchable ??= allRows.map((row) =>
    columns
      .map((column) => column[row] ?? "")
      .join("\n")
      .toLowerCase(),
  );
  return (row) => alternatives.some((words) => words.every((word) => searchable[row].includes(word)));
}

// The rows arrive strongest first and the sort is stable, so rounding never changes the order of ties.
function comparison({ column, direction }) {
  if (column === "name") {
    const { compare } = new Intl.Collator("en", { numeric: true });
    return (a, b) => direction * compare(nameOf(a), nameOf(b));
  }
  const values = features[column];
  return (a, b) => (values[a] == null) - (values[b] == null) || direction * (values[a] - values[b]);
}

function refilter() {
  listing.rows = allRows.filter(FILTERS[byId("filter").value]).filter(matcher(byId("search").value));
  listing.rows.sort(comparison(listing));
  turnTo(0);
}

function turnTo(page) {
  listing.page = page;
  const [body, first] = [byId("rows"), page * PAGE_ROWS];
  const shown = listing.rows.slice(first, first + PAGE_ROWS);
  body.querySelectorAll(".js-plotly-plot").forEach((node) => Plotly.purge(node));
  body.replaceChildren(
    ...shown.flatMap((row) => [tableRow(row), ...(row === listing.open ? [details(row)] : [])]),
  );
  byId("position").textContent = shown.length
    ? `${count(first + 1)}–${count(first + shown.length)} of ${count(listing.rows.length)}`
    : "No feature matches.";
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + PAGE_ROWS >= listing.rows.length;
}

function tableRow(row) {
  const [kind, verdict] = isTested(row) ? VERDICTS[features.call[row]] : ["untested", statusOf(row).words];
  const about = [
    nameOf(row) !== features.id[row] && features.id[row],
    features.annotations.description?.[row],
  ];
  const number = (text) => element("td", { class: "number" }, text);
  const opener = element("button", { class: "link", "aria-expanded": row === listing.open }, nameOf(row));
  const line = element(
    "tr",
    { "data-row": row },
    element("td", { class: "feature" }, opener, element("small", {}, about.filter(Boolean).join(" · "))),
    element("td", {}, element("span", { class: `verdict ${kind}` }, verdict)),
    number(signed(features.log2_fold_change[row])),
    number(probability(features.q_value[row])),
    number(probability(features.bh_q_value[row])),
    ...views.map((view) => element("td", {}, strip(view, row))),
  );
  line.addEventListener("click", () => open(row === listing.open ? null : row, row));
  return line;
}

function open(row, focused = row) {
  listing.open = row;
  turnTo(Math.floor(listing.rows.indexOf(focused) / PAGE_ROWS));
  byId("rows").querySelector(`[data-row="${focused}"] button`).focus({ preventScroll: true });
}

function facts(row) {
  const cell = (column) => features[column][row];
  return [
    ["Id", features.id[row]],
    ...Object.entries(features.annotations).map(([name, column]) => [name, column[row]]),
    [
      "Values",
      `${cell("n_reference")} in ${summary.reference}, ${cell("n_treatment")} in ${summary.treatment}`,
    ],
    ["95% interval", cell("ci_low") != null && `${signed(cell("ci_low"))} to ${signed(cell("ci_high"))}`],
    ["T", signed(cell("T"))],
    ["p-value", probability(cell("p_value"))],
    ["Detection p-value", probability(cell("detection_p_value"))],
  ].filter(([, text]) => text);
}

function details(row) {
  const list = facts(row).flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]);
  const figures = views.map((view, index) => {
    const found = valuesOf(view, row);
    if (!found) return null;
    const node = element("div", { class: "plot small" });
    plotlyLoaded.then(() => node.isConnected && valuesPlot(node, found));
    const parent = features.parents[index - 1];
    const title = `${view.title}: ${parent ? (parent.name[row] ?? features.id[row]) : nameOf(row)}`;
    const beyond =
      parent?.beyond[row] != null &&
      `Change beyond this parent’s: ${signed(parent.beyond[row])} (p-value ${probability(parent.beyondP[row])})`;
    return element("figure", {}, element("h4", {}, title), node, element("figcaption", {}, beyond));
  });
  const content = element("div", { class: "details" }, element("dl", {}, ...list), ...figures);
  return element("tr", { class: "opened" }, element("td", { colspan: 5 + views.length }, content));
}

function showFiltered(filter) {
  byId("search").value = "";
  byId("filter").value = filter;
  refilter();
  byId("features").scrollIntoView();
}

function showFeature(row) {
  showFiltered("all");
  open(row);
  byId("rows").querySelector(".opened").scrollIntoView({ block: "center" });
}

function sortBy(header) {
  const { sort: column, first = 1 } = header.dataset;
  listing.direction = column === listing.column ? -listing.direction : Number(first);
  listing.column = column;
  document.querySelector("[aria-sort]").removeAttribute("aria-sort");
  header.parentElement.setAttribute("aria-sort", listing.direction > 0 ? "ascending" : "descending");
  refilter();
}

function startTable() {
  byId("boxes").hidden = views.every(({ starts }) => starts.boxes === starts.end);
  const search = byId("search");
  search.addEventListener("input", refilter);
  // A one-line field would turn a column pasted from a spreadsheet into words that must all occur.
  search.addEventListener("paste", (event) => {
    event.preventDefault();
    const pasted = event.clipboardData
      .getData("text")
      .trim()
      .replace(/\s*[\r\n\t]\s*/g, ", ");
    search.setRangeText(pasted, search.selectionStart, search.selectionEnd, "end");
    refilter();
  });
  byId("filter").addEventListener("change", refilter);
  onClick("#previous", () => turnTo(listing.page - 1));
  onClick("#next", () => turnTo(listing.page + 1));
  onClick("[data-sort]", sortBy);
  onClick("[data-filter]", (node) => showFiltered(node.dataset.filter));
  onClick("[data-feature]", (node) => showFeature(Number(node.dataset.feature)));
  refilter();
}

function onClick(selector, action) {
  document.querySelectorAll(selector).forEach((node) => node.addEventListener("click", () => action(node)));
}
