// The table of features: its controls, its pages and its rows.

import { callOf, effectText, features, is, nameOf, TESTED, views } from "./data.js";
import { downloadCsv, tabSeparated } from "./delimited.js";
import { byId, copy, element, numberCell, on } from "./dom.js";
import { count, probability, signed } from "./format.js";
import { asNames, asTable, listed } from "./listing.js";
import { current, state, update, watch } from "./state.js";
import { strip, stripKey } from "./strip.js";
import { someHaveBoxes } from "./values.js";

const PAGE_ROWS = 15;
const VERDICTS = {
  neither: "not significant",
  both: "discovery",
  gained: "discovery, gained",
  lost: "lost: BH only",
};

let passing = [];
let shownPage = 1;

export function verdict(comparison, row) {
  const call = is(comparison, row, TESTED) ? callOf(comparison, row) : "untested";
  return element(
    "span",
    { class: `verdict ${call}` },
    VERDICTS[call] ?? comparison.statuses[comparison.status[row]],
  );
}

function tableRow(comparison, row) {
  const about = [
    nameOf(row) !== features.id[row] && features.id[row],
    features.annotations.description?.[row] || (!features.annotations.gene && features.parents[0]?.[row]),
  ];
  const [primary, ...others] = views.map((_, view) => element("td", {}, strip(comparison, view, row)));
  const { change, beyond, test } = (comparison.beyondTest && comparison.parents[0]) || {};
  const opener = element(
    "button",
    { class: "link", title: nameOf(row), "aria-haspopup": "dialog" },
    nameOf(row),
  );
  return element(
    "tr",
    { "data-row": row, "data-feature": row },
    element("td", { class: "feature" }, opener, element("small", {}, about.filter(Boolean).join(" · "))),
    numberCell(effectText(comparison, row)),
    numberCell(probability(comparison.q_value[row])),
    primary,
    element("td", {}, verdict(comparison, row)),
    numberCell(probability(comparison.bh_q_value[row])),
    ...[change, beyond].map((values) => values && numberCell(signed(values[row], comparison.decimals))),
    test && numberCell(probability(test[row])),
    ...others,
  );
}

// An address may ask for a filter or a column that this comparison does not offer.
function refilter() {
  const [filter, headers] = [byId("filter"), [...document.querySelectorAll("[data-sort]")]];
  filter.value = state.filter;
  filter.value ||= "all";
  const header = headers.find(({ dataset }) => dataset.sort === state.sort.replace(/^-/, ""));
  const sort = header ? state.sort : "q_value";
  for (const { dataset, parentElement } of headers) {
    parentElement.ariaSort =
      { [dataset.sort]: "ascending", [`-${dataset.sort}`]: "descending" }[sort] ?? null;
  }
  if (byId("search").value !== state.search) byId("search").value = state.search;
  const { rows, absent, filteredOut } = listed(current(), {
    search: state.search,
    filter: filter.value,
    sort,
  });
  passing = rows;
  byId("absent").textContent = [
    absent.length && `Not found (${count(absent.length)}): ${absent.join(", ")}.`,
    filteredOut && `The filter hides ${count(filteredOut)} that the search found.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function showPage() {
  const pages = Math.ceil(passing.length / PAGE_ROWS);
  shownPage = Math.max(1, Math.min(Number.parseInt(state.page, 10) || 1, pages));
  const first = (shownPage - 1) * PAGE_ROWS;
  const shown = passing.slice(first, first + PAGE_ROWS);
  byId("rows").replaceChildren(...shown.map((row) => tableRow(current(), row)));
  byId("position").textContent = shown.length
    ? `${count(first + 1)}–${count(first + shown.length)} of ${count(passing.length)}`
    : "No feature matches.";
  // A button that is disabled outright would drop the keyboard's focus.
  byId("previous").ariaDisabled = shownPage === 1;
  byId("next").ariaDisabled = shownPage >= pages;
}

function showInTable({ search = "", filter = "all" }) {
  update({ search, filter, page: "1" });
  byId("features").scrollIntoView();
  byId("filter").focus({ preventScroll: true });
}

// A one-line field would drop the line breaks of a pasted column, and join it to what is there already.
function pasteList(search, event) {
  event.preventDefault();
  const { value, selectionStart, selectionEnd } = search;
  const pasted = event.clipboardData.getData("text").split(/[\r\n\t]/);
  const parts = [value.slice(0, selectionStart), ...pasted, value.slice(selectionEnd)];
  const trimmed = parts.map((part) => part.replace(/^[\s,;]+|[\s,;]+$/g, ""));
  update({ search: trimmed.filter(Boolean).join(", "), page: "1" });
}

function sortBy({ dataset: { sort, first }, parentElement: { ariaSort } }) {
  const sign = { ascending: "-", descending: "" }[ariaSort] ?? first;
  update({ sort: sign + sort, page: "1" });
}

export function startTable() {
  watch(["comparison"], () => {
    byId("key").replaceChildren(...stripKey(current()));
    byId("boxes").hidden = !someHaveBoxes;
  });
  watch(["comparison", "search", "filter", "sort"], refilter);
  watch(["comparison", "search", "filter", "sort", "page"], showPage);
  on("input", "#search", ({ value }) => update({ search: value, page: "1" }));
  on("paste", "#search", pasteList);
  on("change", "#filter", ({ value }) => update({ filter: value, page: "1" }));
  on("click", "[data-sort]", sortBy);
  on("click", "#previous", () => update({ page: `${Math.max(shownPage - 1, 1)}` }));
  on("click", "#next:not([aria-disabled=true])", () => update({ page: `${shownPage + 1}` }));
  on("click", "[data-filter], [data-search]", ({ dataset }) => showInTable(dataset));
  on("click", "#copy-names", (button) => copy(tabSeparated(asNames(passing)), button));
  on("click", "#copy-rows", (button) => copy(tabSeparated(asTable(current(), passing)), button));
  on("click", "#download-rows", () => downloadCsv(current().name, asTable(current(), passing)));
}
