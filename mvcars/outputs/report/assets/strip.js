// The small picture of a feature's values in a row of the table.

import { job, views } from "./data.js";
import { element } from "./dom.js";
import { decimal } from "./format.js";
import { levelStyle } from "./palette.js";
import { paddedRange } from "./plotting.js";
import { slopePlaces, valuesOf } from "./values.js";

const STRIP = { width: 150, height: 40, margin: 5, lanes: [8, 21] };
// The most points that a group shows.
const STRIP_POINTS = 150;

const twoLanes = (comparison) => comparison.kind !== "slope" && comparison.groups.length === 2;

// Two groups lie one above the other. More stand side by side, and a slope runs from left to right.
export function strip(comparison, viewIndex, row) {
  const all = valuesOf(viewIndex, row);
  const groups = comparison.groups.map((group) => all?.[group] ?? { points: [] });
  const values = groups.flatMap(({ points, box }) => box ?? points.map(({ value }) => value));
  if (!values.length) return element("span", { class: "faint" }, "not measured");

  const { width, height, margin, lanes } = STRIP;
  const scale = (range, from, to) => (value) =>
    from + ((to - from) * (value - range[0])) / (range[1] - range[0]);
  const [range, flat] = [paddedRange(values, 1e-9), twoLanes(comparison)];
  const level = flat ? scale(range, margin, width - margin) : scale(range, height - margin, margin);
  const places = slopePlaces(comparison, viewIndex, groups);
  const across = scale(
    places ? paddedRange(places, 1e-9) : [-0.5, groups.length - 0.5],
    margin,
    width - margin,
  );
  const at = (place, value, aside = 0) =>
    flat ? `${level(value)} ${lanes[place] + aside}` : `${across(place) + aside} ${level(value)}`;

  const marks = groups.map(({ points, box }, lane) => {
    const { color } = levelStyle(comparison.groups[lane]);
    if (box) {
      const [least, lower, median, upper, most] = box;
      const whiskers = `M${at(lane, least)}L${at(lane, lower)}M${at(lane, upper)}L${at(lane, most)}`;
      const corners = [at(lane, lower, -4), at(lane, upper, -4), at(lane, upper, 4), at(lane, lower, 4)];
      const d = `${whiskers}M${corners.join("L")}ZM${at(lane, median, -4)}L${at(lane, median, 4)}`;
      return element("svg:path", { d, stroke: color, fill: "none" });
    }
    const shape = flat && lane ? "m0 -3.5l3.5 6.5h-7z" : "m-2.5 0a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0 -5 0";
    const dots = points
      .filter((_, i) => i % Math.ceil(points.length / STRIP_POINTS) === 0)
      .map(({ sample, value }) =>
        element("svg:path", { d: `M${at(places?.[sample] ?? lane, value)}${shape}` }),
      );
    return element("svg:g", { fill: color, "fill-opacity": points.length > 20 ? 0.4 : 0.75 }, ...dots);
  });
  const end = (value, x, anchor) =>
    element("svg:text", { x, y: height - 2, "text-anchor": anchor }, decimal(value, 1));
  const frame = [
    ...lanes.map((y) => element("svg:line", { x1: 0, x2: width, y1: y, y2: y })),
    end(range[0], 0, "start"),
    end(range[1], width, "end"),
  ];
  const label = `${views[viewIndex].title}: values`;
  const attributes = { class: "strip", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label };
  return element("svg:svg", attributes, ...(flat ? frame : []), ...marks);
}

// The words and marks that say what the pictures show.
export function stripKey(comparison) {
  if (comparison.kind === "slope") return [`${job.options.slope} rises from left to right`];
  const flat = twoLanes(comparison);
  const names = comparison.groups.flatMap((group, lane) => [
    lane ? ", " : "",
    element("span", { style: `color: ${levelStyle(group).color}` }, flat && lane ? "▲" : "●"),
    `\u00a0${job.groups[group]}${flat ? [" above", " below"][lane] : ""}`,
  ]);
  return [flat ? "" : "from the left, ", ...names];
}
