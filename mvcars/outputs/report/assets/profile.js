// The figure of one feature's values in one view, across every group of the study.

import { job, sheetColumn, views } from "./data.js";
import { shortened } from "./format.js";
import { colour, levelStyle } from "./palette.js";
import { axis, namedAxis, plain } from "./plotting.js";
import { slopePlaces, valuesOf } from "./values.js";

// Smaller groups get a bar at their mean in place of a box.
const BOX_POINTS = 7;
const MOST_LINES = 100;
// Steps of the golden ratio spread the points evenly, and the same way on every visit.
const jitter = (i) => (((0.5 + i * 0.618034) % 1) - 0.5) * 0.4;

// Lines that follow each pair, subject or batch through the groups, where each has one sample in a group.
function links(view, groups) {
  const name = job.options.pair ?? job.options.subject ?? job.options.batch[0];
  const cells = sheetColumn(view, name) ?? [];
  const paths = new Map([...new Set(cells)].map((cell) => [cell, new Map()]));
  if (!paths.size || paths.size > MOST_LINES) return null;
  for (const [group, { points }] of groups.entries()) {
    for (const { sample, value } of points) {
      if (paths.get(cells[sample]).has(group)) return null;
      paths.get(cells[sample]).set(group, value);
    }
  }
  const [x, y] = ["keys", "values"].map((part) =>
    [...paths.values()].flatMap((path) => [...path[part](), null]),
  );
  const line = { color: colour("rule"), width: 1 };
  return { name: plain(`Same ${name}`), x, y, mode: "lines", line, hoverinfo: "skip" };
}

function summaryOf({ points, box }, group) {
  const [line, y] = [{ color: levelStyle(group).color, width: 1.5 }, points.map(({ value }) => value)];
  const shared = { legendgroup: `${group}`, line, showlegend: false, hoverinfo: "skip" };
  // Each box has its own x, since Plotly would put the first one that has values at 0.
  const boxed = { ...shared, type: "box", fillcolor: "transparent", width: 0.6, boxpoints: false };
  if (box) {
    const [lowerfence, q1, median, q3, upperfence] = box.map((value) => [value]);
    return { ...boxed, x: [group], lowerfence, q1, median, q3, upperfence };
  }
  if (y.length >= BOX_POINTS) return { ...boxed, x: y.map(() => group), y };
  const mean = y.reduce((sum, value) => sum + value, 0) / y.length;
  return y.length ? { ...shared, mode: "lines", x: [group - 0.3, group + 0.3], y: [mean, mean] } : [];
}

export function profile({ comparison, index, row, width, fontSize }) {
  const [view, groups] = [views[index], valuesOf(index, row)];
  const places = slopePlaces(comparison, index, groups);
  const linked = !places && links(view, groups);
  const dots = groups.map(({ points }, group) => ({
    name: plain(job.groups[group]),
    legendgroup: `${group}`,
    showlegend: Boolean(places) && groups.length > 1,
    x: points.map(({ sample }, i) => places?.[sample] ?? group + (linked ? 0 : jitter(i))),
    y: points.map(({ value }) => value),
    text: points.map(({ sample }) => plain(view.samples[sample])),
    mode: "markers",
    marker: { ...levelStyle(group), size: 7, opacity: 0.8 },
    hoverinfo: "text+y",
  }));
  const names = job.groups.map((name) => shortened(name));
  const crowded = names.some((name) => 0.62 * fontSize * name.length > (width - 60) / names.length);
  const layout = {
    showlegend: Boolean(linked) || dots[0].showlegend,
    margin: { l: 48, r: 8, t: 8, b: 28 },
    xaxis: places
      ? axis(job.options.slope, { zeroline: false })
      : namedAxis(names, width - 60, fontSize, { tickangle: crowded ? -45 : 0 }),
    yaxis: axis(view.isNormalised ? "log2, normalised" : "log2", { zeroline: false, hoverformat: ".2f" }),
  };
  return { data: [linked || [], places ? [] : groups.flatMap(summaryOf), dots].flat(), layout };
}
