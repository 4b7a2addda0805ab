// Starts the page, and puts the chosen comparison's part into it.

import { comparisons, job } from "./data.js";
import { startDetails } from "./details.js";
import { byId, copy, on } from "./dom.js";
import { drawAll, forget, startFigures } from "./figures.js";
import { startSaving } from "./saving.js";
import { current, followAddress, update, watch } from "./state.js";
import { startTable } from "./table.js";

let shownComparison = comparisons[job.opening];

async function showComparison() {
  const [part, chosen] = [byId("part"), current()];
  if (chosen !== shownComparison) {
    forget(part);
    part.replaceChildren(byId(`part-${comparisons.indexOf(chosen)}`).content.cloneNode(true));
    byId("comparison").value = chosen.name;
    shownComparison = chosen;
  }
  // The page says that it is ready once every figure is drawn.
  delete document.body.dataset.ready;
  await drawAll(document);
  if (chosen === shownComparison) document.body.dataset.ready = "";
}

function goTo(section) {
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  section.scrollIntoView();
}

watch(["comparison"], showComparison);
for (const start of [startTable, startDetails, startFigures, startSaving]) start();

on("change", "#comparison", ({ value }) => update({ comparison: value, page: "1" }));
on("click", "[data-comparison]", ({ dataset }) => {
  update({ comparison: dataset.comparison, page: "1" });
  goTo(byId("answer"));
});
// Following such a link in the usual way would wipe the state from the address.
on("click", "nav a", ({ hash }, event) => {
  event.preventDefault();
  goTo(byId(hash.slice(1)));
});
on("click", "[data-set]", ({ dataset }) => {
  const choice = document.querySelector("select[name=set]");
  choice.value = dataset.set;
  choice.dispatchEvent(new Event("change", { bubbles: true }));
  choice.closest("figure").scrollIntoView({ block: "nearest" });
});
on("click", "dialog .close", (button) => button.closest("dialog").close());
on("click", "#copy", (button) => copy(byId("methods-text").innerText, button));

followAddress();
