// What every figure shares.
//
// A figure is a function from a `request` to a `spec`, so that the page and a saved file draw the same one.
//   request: comparison, index, choices (of the controls beside it), width, height and fontSize (in pixels);
//            `ranges` once it is zoomed; and for a file `paper`, the rows to label, and `everyPoint`
//   spec:    Plotly's data and layout; `labelled` (rows) where features can be named; `thinned` where
//            zooming in shows more. A point's `customdata` is the row of its feature.

import { colour } from "./palette.js";

// Plotly reads its labels as a kind of HTML.
export const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export const GUIDE = { color: colour("muted"), width: 1, dash: "dot" };
export const LEGEND = { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" };
export const MARGIN = { l: 50, r: 12, t: 34, b: 44 };

export function axis(title, settings = {}) {
  return {
    title: { text: plain(title), standoff: 6 },
    ticklabelstandoff: 3,
    gridcolor: colour("grid"),
    zerolinecolor: colour("rule"),
    ...settings,
  };
}

// An axis with a name at each whole number, or with none where they would not fit in `room` pixels.
export function namedAxis(names, room, fontSize, settings = {}) {
  const size = Math.min(fontSize, room / names.length);
  return axis("", {
    tickvals: names.map((_, place) => place),
    ticktext: names.map(plain),
    tickfont: { size },
    showticklabels: size >= 5,
    ticks: "",
    ticklabeloverflow: "allow",
    range: [-0.5, names.length - 0.5],
    showgrid: false,
    zeroline: false,
    ...settings,
  });
}

export const wholeNumbers = (most) => ({
  range: [0, 1.05 * Math.max(most, 1)],
  tickformat: ",d",
  dtick: most < 8 ? 1 : undefined,
});

export function paddedRange(values, share = 0.06) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) [low, high] = [Math.min(low, value), Math.max(high, value)];
  const margin = share * (high - low) || 1;
  return values.length ? [low - margin, high + margin] : [-1, 1];
}

export function fullLayout(layout, family, size) {
  // An axis makes room on its own side only. Otherwise its last number can push the margin to and fro.
  const finished = ([name, value]) => {
    const automargin = { xaxis: "height", yaxis: "width" }[name.slice(0, 5)];
    return [name, automargin ? { ...value, automargin, title: { ...value.title, font: { size } } } : value];
  };
  return {
    font: { family, size, color: colour("ink") },
    margin: MARGIN,
    legend: LEGEND,
    hovermode: "closest",
    ...Object.fromEntries(Object.entries(layout).map(finished)),
  };
}
