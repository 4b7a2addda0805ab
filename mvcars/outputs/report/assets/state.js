// What the reader has chosen. It is kept in the address, so that a reload or a shared link shows the same.

import { comparisons, job } from "./data.js";

const DEFAULTS = {
  comparison: comparisons[job.opening].name,
  search: "",
  filter: "all",
  sort: "q_value", // a column, with "-" before it for the largest first
  page: "1",
  feature: "", // its id
};
const watchers = [];

export const state = {};
export const current = () => comparisons.find(({ name }) => name === state.comparison) ?? comparisons[0];

// `action` is run whenever one of these keys changes, and at the start.
export const watch = (keys, action) => watchers.push({ keys, action });

function apply(changes) {
  const changed = Object.keys(changes).filter((key) => changes[key] !== state[key]);
  Object.assign(state, changes);
  for (const { keys, action } of watchers) if (keys.some((key) => changed.includes(key))) action();
}

export function update(changes) {
  apply(changes);
  const chosen = Object.entries(state).filter(([key, value]) => value !== DEFAULTS[key]);
  history.replaceState(null, "", `${location.href.split("#")[0]}#${new URLSearchParams(chosen)}`);
  parent.postMessage({ reportHash: location.hash }, "*"); // for a page that shows the report in a frame
}

export function followAddress() {
  const read = () => {
    const given = new URLSearchParams(location.hash.slice(1));
    apply(Object.fromEntries(Object.entries(DEFAULTS).map(([key, value]) => [key, given.get(key) ?? value])));
  };
  addEventListener("hashchange", read);
  read();
}
