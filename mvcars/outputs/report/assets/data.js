// What the page carries, unpacked: the job, its features, its views and its comparisons.

import { byId, element } from "./dom.js";
import { decimal, signed } from "./format.js";

export function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

function unpacked(id) {
  const stream = new Response(bytesOf(byId(id).textContent)).body.pipeThrough(
    new DecompressionStream("gzip"),
  );
  return new Response(stream, { headers: { "Content-Type": "text/javascript; charset=utf-8" } });
}

// A script with an address is compiled on another thread, while this one reads the rest of the page.
const plotlyScript = element("script", { src: URL.createObjectURL(await unpacked("plotly").blob()) });
export const plotlyLoaded = new Promise((loaded) => plotlyScript.addEventListener("load", loaded));
document.head.append(plotlyScript);

if (document.readyState === "loading") {
  await new Promise((parsed) => document.addEventListener("DOMContentLoaded", parsed));
}
export const { job, features, views, comparisons } = await unpacked("numbers").json();

export const indices = (list) => list.map((_, index) => index);
export const nameOf = (row) => features.name[row] ?? (features.annotations.gene?.[row] || features.id[row]);
export const parentOf = (view, row) => features.parents[view][row] ?? features.id[row];

// The bits of a row's flags, as section.py packs them.
export const [DISCOVERY, BY_BH, TESTED, FALLS, ONE_SIDED, BOUND, BEYOND] = [1, 2, 4, 8, 16, 32, 64];
export const is = (comparison, row, flag) => (comparison.flags[row] & flag) !== 0;

// Which of mvcars and BH found the feature.
export const callOf = (comparison, row) =>
  ["neither", "gained", "lost", "both"][comparison.flags[row] & (DISCOVERY | BY_BH)];

export function effectText(comparison, row) {
  const effect = comparison.effect[row];
  if (effect == null || comparison.kind === "joint") return decimal(effect);
  const bound = is(comparison, row, FALLS) ? "≤ " : "≥ ";
  return (is(comparison, row, BOUND) ? bound : "") + signed(effect, comparison.decimals);
}

// A column of the sample sheet, for the samples of a view.
export const sheetColumn = (view, name) => view.sheet[job.sheetColumns.indexOf(name)];

// The same as numbers, with null for an empty cell; or null if some cell is not a number.
export function asNumbers(cells) {
  const numbers = cells?.map((cell) => (cell === "" ? null : Number(cell.replace(",", "."))));
  return numbers?.every((number) => number == null || Number.isFinite(number)) ? numbers : null;
}
