// The comparison form: keeps the groups in step with the chosen columns, and starts the analysis.

import { swapIn } from "./elements.js";
import { showFaults } from "./faults.js";
import { latestOnly, onSubmit, say, send } from "./requests.js";

const form = document.getElementById("compare");
const grouping = latestOnly();
let regrouping = Promise.resolve();

showFaults(form, JSON.parse(form.dataset.earlierFaults));
form.addEventListener("change", ({ target }) => {
  if (target.name === "condition") regrouping = regroup();
});
form.addEventListener("click", ({ target }) => {
  if (target.matches("#terms button")) insert(target.value);
});
onSubmit(form, start);

async function regroup() {
  const columns = new FormData(form).getAll("condition").map((name) => ["condition", name]);
  const answer = await grouping.send(`${form.dataset.groups}?${new URLSearchParams(columns)}`);
  if (!answer) return;
  if (answer.faults) return showFaults(form, answer.faults);
  const before = new FormData(form);
  const focused = document.activeElement.id;
  swapIn(answer.html);
  for (const select of [form.elements.reference, form.elements.treatment]) {
    const chosen = before.get(select.name);
    if (chosen && [...select.options].some((option) => option.value === chosen)) select.value = chosen;
  }
  const excluded = new Set(before.getAll("exclude_samples"));
  for (const box of form.querySelectorAll("[name=exclude_samples]")) box.checked = excluded.has(box.value);
  if (focused) document.getElementById(focused).focus();
}

function insert(name) {
  const text = form.elements.comparisons;
  text.setRangeText(name, text.selectionStart, text.selectionEnd, "end");
  text.focus();
}

async function start() {
  say(form, "Checking your choices…");
  await regrouping;
  const answer = await send(form.action, { body: new URLSearchParams(new FormData(form)) });
  say(form, "");
  if (answer.faults) return showFaults(form, answer.faults);
  // The browser's Back button then returns to these choices.
  history.replaceState(null, "", `?like=${answer.location.split("/").at(-1)}`);
  location.assign(answer.location);
}
