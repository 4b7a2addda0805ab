// The dialog about one feature: its values in each view, its result in each comparison, and its facts.

import { comparisons, effectText, features, nameOf, parentOf, views } from "./data.js";
import { byId, element, numberCell, on } from "./dom.js";
import { drawAll, forget } from "./figures.js";
import { probability, signed } from "./format.js";
import { current, state, update, watch } from "./state.js";
import { verdict } from "./table.js";
import { valuesOf } from "./values.js";

// An id can name several rows, so the address numbers the later ones.
const rowsWithId = (id) => features.id.flatMap((each, row) => (each === id ? row : []));

function openFeature(row) {
  const [id, repeat] = [features.id[row], rowsWithId(features.id[row]).indexOf(row)];
  update({ feature: repeat ? `${id}\t${repeat}` : id });
}

function headline(comparison, row) {
  const [effect, q] = [effectText(comparison, row), probability(comparison.q_value[row])];
  const numbers = q && ` ${comparison.terms.effect} ${effect}, q-value ${q} `;
  return [element("b", {}, `${comparison.name}: `), numbers, verdict(comparison, row)];
}

function facts(comparison, row) {
  const cell = (column) => comparison[column]?.[row];
  const { terms, decimals } = comparison;
  const sides = `${cell("n_reference")} in ${terms.reference}, ${cell("n_treatment")} in ${terms.treatment}`;
  // A bound's interval is open at one end.
  const [low, high] = [cell("ci_low"), cell("ci_high")].map((end) => signed(end, decimals));
  return [
    ["Id", features.id[row]],
    ...Object.entries(features.annotations).map(([name, column]) => [name, column[row]]),
    ["Values", comparison.n_values ? `${cell("n_values")}` : sides],
    ["95% interval", (low || high) && `${low || "−∞"} to ${high || "+∞"}`],
    ["T", signed(cell("T"))],
    ["p-value", probability(cell("p_value"))],
    ["Detection p-value", probability(cell("detection_p_value"))],
  ].filter(([, text]) => text);
}

function parentCaption({ parents, beyondTest, decimals }, view, row) {
  const [change, beyond, test] = ["change", "beyond", "test"].map((name) => parents[view][name]?.[row]);
  const evidence = `${beyondTest?.endsWith("q_value") ? "q" : "p"}-value ${probability(test)}`;
  const size = beyond == null ? "" : `${signed(beyond, decimals)}, `;
  return [
    change != null && `The parent’s change: ${signed(change, decimals)}.`,
    test != null && `The change beyond the parent’s: ${size}${evidence}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function viewFigure(comparison, index, row) {
  if (!valuesOf(index, row)) return null;
  const title = `${views[index].title}: ${index ? parentOf(index - 1, row) : nameOf(row)}`;
  const save = element("button", { class: "link save", "aria-label": `Save the figure: ${title}` }, "Save…");
  const plot = { class: "plot small", "data-figure": "profile", "data-index": index, "data-of": row };
  return element(
    "figure",
    {},
    element("div", { class: "title" }, element("h3", {}, title), save),
    element("div", { ...plot, role: "group", "aria-label": title }),
    index > 0 && element("figcaption", {}, parentCaption(comparison, index - 1, row)),
  );
}

function resultsTable(row) {
  const heading = (text, kind = "") => element("th", { class: kind }, text);
  const lines = comparisons.map((each) =>
    element(
      "tr",
      { "aria-current": each === current() },
      element("td", {}, each.name),
      numberCell(effectText(each, row)),
      numberCell(probability(each.q_value[row])),
      element("td", {}, verdict(each, row)),
    ),
  );
  const headings = [
    heading("Comparison"),
    heading("log2", "number"),
    heading("q-value", "number"),
    heading("Result"),
  ];
  return element("div", { class: "scroll" }, element("table", {}, element("tr", {}, ...headings), ...lines));
}

function showFeature() {
  const [dialog, [id, repeat = 0]] = [byId("feature"), state.feature.split(/\t(?=\d+$)/)];
  const [content, row] = [dialog.querySelector(".details"), id ? rowsWithId(id)[repeat] : null];
  forget(content);
  content.replaceChildren();
  if (row == null) return dialog.close();
  const figures = views.map((_, index) => viewFigure(current(), index, row));
  const list = facts(current(), row).flatMap(([name, text]) => [
    element("dt", {}, name),
    element("dd", {}, text),
  ]);
  byId("feature-name").textContent = nameOf(row);
  byId("feature-result").replaceChildren(...headline(current(), row));
  content.append(
    ...[...figures, element("dl", {}, ...list), comparisons.length > 1 && resultsTable(row)].filter(Boolean),
  );
  if (!dialog.open) dialog.showModal();
  drawAll(content);
}

export function startDetails() {
  watch(["feature", "comparison"], showFeature);
  on("click", "[data-feature]", ({ dataset }) => openFeature(Number(dataset.feature)));
  on("featureclick", "[data-figure]", (_, { detail }) => openFeature(detail));
  byId("feature").addEventListener("close", ({ target }) => target.open || update({ feature: "" }));
}
