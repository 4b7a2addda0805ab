// The figures that check the samples of one view.

import { asNumbers, indices, job, views } from "./data.js";
import { distinctParts, shortened } from "./format.js";
import { placeLabels } from "./labels.js";
import { colour, levelStyle } from "./palette.js";
import { axis, namedAxis, paddedRange, plain } from "./plotting.js";
import { CROWDED, toDraw } from "./thinning.js";

// Up to this many samples are all named. Among more, only those that stand out are.
const ALL_NAMED = 12;
const MOST_NAMED = 10;
// A column with more distinct values than this gets a colour scale if they are numbers, and else no legend.
const MOST_LEVELS = 12;

const picked = (samples, list) => samples.map((sample) => list[sample]);

// One trace for each level. `trace` is given its style and its samples.
function byLevel(levels, names, trace) {
  const members = names.map(() => []);
  for (const sample of indices(levels)) members[levels[sample]].push(sample);
  return names.flatMap((name, level) =>
    members[level].length ? { name: plain(name), ...trace(levelStyle(level), members[level]) } : [],
  );
}

// `points` makes a trace of some samples, given their style and perhaps a colour for every sample.
function colouredBy(view, column, points) {
  if (column < 0) return byLevel(view.groups, job.groups, points);
  const [cells, name] = [view.sheet[column], job.sheetColumns[column]];
  const values = [...new Set(cells)].sort(new Intl.Collator("en", { numeric: true }).compare);
  if (values.length <= MOST_LEVELS) {
    const levels = cells.map((cell) => values.indexOf(cell));
    const names = values.map((value) => value || "(empty)");
    return byLevel(levels, names, points);
  }
  const numbers = asNumbers(cells);
  const levelOf = new Map(values.map((value, level) => [value, level]));
  const scale = { colorscale: "Viridis", colorbar: { title: { text: plain(name) }, thickness: 10 } };
  const colours = numbers ?? cells.map((cell) => levelStyle(levelOf.get(cell)).color);
  return [points(numbers ? scale : {}, indices(cells), colours)];
}

export function pca(request) {
  const { index, choices } = request;
  const view = views[index];
  const { shares, scores, outliers } = (choices.batches ? view.pattern_without_batches : view.pattern)
    .components;
  const first = 2 * (choices.axes ?? 0);
  const [x, y] = scores.slice(first, first + 2);
  const cells = view.sheet[choices.colour - 1] ?? view.groups.map((group) => job.groups[group]);
  const text = view.samples.map((sample, i) => plain(`${sample}: ${cells[i]}`));
  const ranges = [x, y].map((values) => paddedRange(values, 0.1));
  const points = (style, samples, colours) => {
    const drawn = toDraw(request, samples, x, y, ranges);
    return {
      x: picked(drawn, x),
      y: picked(drawn, y),
      text: picked(drawn, text),
      mode: "markers",
      hoverinfo: "text",
      marker: { ...style, ...(colours && { color: picked(drawn, colours) }), size: 9, opacity: 0.85 },
    };
  };

  const names = distinctParts(view.samples);
  const odd = new Set([...outliers, ...(index === 0 ? Object.keys(job.weights) : [])].slice(0, MOST_NAMED));
  const named = indices(names).filter((i) => names.length <= ALL_NAMED || odd.has(view.samples[i]));
  const labels = named.map((i) => ({ x: x[i], y: y[i], text: shortened(names[i]) }));
  const [xaxis, yaxis] = ranges.map((range, i) =>
    axis(`PC${first + i + 1} (${Math.round(100 * shares[first + i])}% of variance)`, { range: [...range] }),
  );
  const layout = { xaxis, yaxis, annotations: placeLabels(labels, request.ranges ?? ranges, request) };
  return { data: colouredBy(view, choices.colour - 1, points), layout, thinned: x.length >= CROWDED };
}

function sampleAxis(samples, title, { width, fontSize }) {
  const names = distinctParts(samples).map((name) => shortened(name, 16));
  const fits = names.length * 9 < width;
  return namedAxis(names, width - 100, 0.9 * fontSize, {
    title: { text: fits ? "" : title },
    tickangle: -90,
    ...(!fits && { showticklabels: false, tickvals: [] }),
  });
}

export function missing(request) {
  const { samples, groups, missing: shares, counts } = views[request.index];
  const order = indices(samples).sort((a, b) => groups[a] - groups[b]);
  const [names, heights] = [picked(order, samples), picked(order, shares)];
  // Bars narrower than a pixel look like one filled outline, which is far quicker to draw.
  const shape = (color) =>
    samples.length > request.width
      ? { mode: "lines", fill: "tozeroy", line: { color, width: 1, shape: "hvh" } }
      : { type: "bar", marker: { color } };
  const data = byLevel(picked(order, groups), job.groups, ({ color }, places) => ({
    ...shape(color),
    x: places,
    y: picked(places, heights),
    hovertext: picked(places, names).map(plain),
    hoverinfo: "text+y",
  }));
  const xaxis = sampleAxis(names, "Samples", request);
  const yaxis = axis(counts ? "Counts of zero" : "Missing values", { tickformat: ".1~%" });
  // Where the axis has no room for names, those past Tukey's far fence and well above the rest are named.
  const sorted = [...shares].sort((a, b) => a - b);
  const [lower, upper] = [0.25, 0.75].map((level) => sorted[Math.floor(level * sorted.length)]);
  const labels = order
    .map((sample, x) => ({ x, y: shares[sample], text: shortened(samples[sample]) }))
    .filter(({ y }) => !xaxis.showticklabels && y > Math.max(upper + 3 * (upper - lower), 1.5 * upper))
    .sort((a, b) => b.y - a.y);
  yaxis.range = [0, 1.1 * sorted.at(-1)];
  const annotations = placeLabels(labels.slice(0, MOST_NAMED), [xaxis.range, yaxis.range], request);
  return { data, layout: { barmode: "overlay", xaxis, yaxis, annotations } };
}

export function matching(request) {
  const { samples, own, other, closest, astray } = views[request.index].matching;
  const rivals = samples.map((sample, i) => plain(`${sample} with ${closest[i]}`));
  const xaxis = sampleAxis(samples, "Samples, worst match first", request);
  xaxis.range = paddedRange([-0.5, samples.length - 0.5], 0.02);
  const range = paddedRange([...own, ...other], 0.1);
  const points = (name, y, marker, text) => {
    const x = toDraw(request, indices(samples), indices(samples), y, [xaxis.range, range]);
    return { name, x, y: picked(x, y), marker, text: picked(x, text), mode: "markers", hoverinfo: "text+y" };
  };
  const odd = samples.slice(0, xaxis.showticklabels ? 0 : Math.min(astray, MOST_NAMED));
  const labels = odd.map((sample, x) => ({ x, y: own[x], text: shortened(sample) }));
  return {
    data: [
      points("With itself", own, { color: colour("both"), size: 7 }, samples.map(plain)),
      points(
        "With the closest other sample",
        other,
        { color: colour("gained"), size: 7, symbol: "x" },
        rivals,
      ),
    ],
    layout: {
      xaxis,
      yaxis: axis("Correlation between the views", { hoverformat: ".2f", range }),
      annotations: placeLabels(labels, request.ranges ?? [xaxis.range, range], request),
    },
    thinned: samples.length >= CROWDED,
  };
}
