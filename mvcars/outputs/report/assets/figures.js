// Draws the figures on the page. An element asks for one by name, with data-figure.

import { alphaCurve, boundary, contribution, histogram, volcano } from "./changes.js";
import { plotlyLoaded } from "./data.js";
import { on } from "./dom.js";
import { correlations, heatmap } from "./heatmaps.js";
import { overlap, versus } from "./overview.js";
import { fullLayout } from "./plotting.js";
import { profile } from "./profile.js";
import { matching, missing, pca } from "./samples.js";
import { setBars, setRanks } from "./sets.js";
import { current } from "./state.js";

const FIGURES = {
  ...{ overlap, versus, volcano, boundary, heatmap, alphaCurve, histogram, setBars, setRanks, contribution },
  ...{ pca, correlations, missing, matching, profile },
};
const SCREEN_FONT = 12.5;
// Milliseconds within which a second click makes a double click.
const DOUBLE_CLICK = 350;

// The spec of the figure that this element shows. `changes` replace parts of the request; see plotting.js.
export function specOf(node, changes = {}) {
  const controls = [...node.closest("figure").querySelectorAll("select")];
  return FIGURES[node.dataset.figure]({
    comparison: current(),
    index: Number(node.dataset.index),
    row: Number(node.dataset.of),
    choices: Object.fromEntries(controls.map(({ name, value }) => [name, Number(value)])),
    width: node.clientWidth,
    height: node.clientHeight,
    fontSize: SCREEN_FONT,
    ...changes,
  });
}

// A click opens a feature only once it is clear that no second one follows.
function listenForClicks(node) {
  let waiting;
  node.on("plotly_click", ({ points: [{ customdata: detail }] }) => {
    clearTimeout(waiting);
    const announce = () => node.dispatchEvent(new CustomEvent("featureclick", { detail, bubbles: true }));
    if (detail != null) waiting = setTimeout(announce, DOUBLE_CLICK);
  });
  // Plotly tells of the double click first, and of its second click after that.
  node.on("plotly_doubleclick", () => queueMicrotask(() => clearTimeout(waiting)));
}

// Zooming in draws the points that were thinned out.
function redrawWithin(node) {
  const { xaxis, yaxis } = node.layout;
  const { data, layout } = specOf(node, { ranges: xaxis.autorange ? null : [xaxis.range, yaxis.range] });
  const traces = data.map((trace, i) => ({ ...trace, visible: node.data[i].visible }));
  Plotly.react(node, traces, Object.assign(node.layout, { annotations: layout.annotations }));
}

async function draw(node) {
  const { data, layout, thinned } = specOf(node);
  await Plotly.newPlot(node, data, fullLayout(layout, getComputedStyle(node).fontFamily, SCREEN_FONT), {
    responsive: true,
    displaylogo: false,
    showTips: false,
    doubleClick: "reset",
    doubleClickDelay: DOUBLE_CLICK,
    modeBarButtons: [["resetScale2d"]],
    displayModeBar: thinned ? "hover" : false,
  });
  // A figure that was taken off the page meanwhile has lost its events.
  if (!node.isConnected) return;
  listenForClicks(node);
  if (thinned) node.on("plotly_relayout", () => redrawWithin(node));
  node.dataset.drawn = "";
}

// From the top, answering the reader between one figure and the next.
export async function drawAll(root) {
  await plotlyLoaded;
  for (const node of root.querySelectorAll("[data-figure]")) {
    if (!node.isConnected || node.data) continue;
    await draw(node);
    await new Promise((resume) => setTimeout(resume));
  }
}

export function forget(root) {
  for (const node of root.querySelectorAll(".js-plotly-plot")) Plotly.purge(node);
}

function refit(printing) {
  document.body.classList.toggle("printing", printing);
  for (const node of document.querySelectorAll("[data-drawn]")) Plotly.relayout(node, { autosize: true });
}

export function startFigures() {
  on("change", "figure select", async (select) => {
    await plotlyLoaded;
    draw(select.closest("figure").querySelector("[data-figure]"));
  });
  addEventListener("beforeprint", () => refit(true));
  addEventListener("afterprint", () => refit(false));
}
