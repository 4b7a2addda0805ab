// The figures that check the samples of one view.

import { asNumbers, indices, job, views } from "./data.js";
import { distinctParts, shortened } from "./format.js";
import { placeLabels } from "./labels.js";
import { colour, levelStyle } from "./palette.js";
import { axis, namedAxis, paddedRange, plain } from "./plotting.js";

// Up to this many samples are all named. Among more, only those that stand out are.
const ALL_NAMED = 12;
const MOST_NAMED = 10;
// A column with more distinct values than this gets a colour scale if they are numbers, and else no legend.
const MOST_LEVELS = 12;

// One trace for each level. `trace` is given its style, and a function that picks out its samples.
function byLevel(levels, names, trace) {
  const members = names.map(() => []);
  for (const sample of indices(levels)) members[levels[sample]].push(sample);
  return names.flatMap((name, level) => {
    const its = (list) => members[level].map((sample) => list[sample]);
    return members[level].length ? { name: plain(name), ...trace(levelStyle(level), its) } : [];
  });
}

function colouredBy(view, column, points) {
  const marked = (style, its) => ({ ...points(its), marker: { ...style, size: 9, opacity: 0.85 } });
  if (column < 0) return byLevel(view.groups, job.groups, marked);
  const [cells, name] = [view.sheet[column], job.sheetColumns[column]];
  const values = [...new Set(cells)].sort(new Intl.Collator("en", { numeric: true }).compare);
  if (values.length <= MOST_LEVELS) {
    const levels = cells.map((cell) => values.indexOf(cell));
    const names = values.map((value) => value || "(empty)");
    return byLevel(levels, names, marked);
  }
  const numbers = asNumbers(cells);
  const levelOf = new Map(values.map((value, level) => [value, level]));
  const style = numbers
    ? { color: numbers, colorscale: "Viridis", colorbar: { title: { text: plain(name) }, thickness: 10 } }
    : { color: cells.map((cell) => levelStyle(levelOf.get(cell)).color) };
  return [marked(style, (list) => list)];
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
  const points = (its) => ({ x: its(x), y: its(y), text: its(text), mode: "markers", hoverinfo: "text" });

  const names = distinctParts(view.samples);
  const odd = new Set([...outliers, ...(index === 0 ? Object.keys(job.weights) : [])].slice(0, MOST_NAMED));
  const named = indices(names).filter((i) => names.length <= ALL_NAMED || odd.has(view.samples[i]));
  const labels = named.map((i) => ({ x: x[i], y: y[i], text: shortened(names[i]) }));
  const ranges = [x, y].map((values) => paddedRange(values, 0.1));
  const [xaxis, yaxis] = ranges.map((range, i) =>
    axis(`PC${first + i + 1} (${Math.round(100 * shares[first + i])}% of variance)`, { range }),
  );
  const layout = { xaxis, yaxis, annotations: placeLabels(labels, ranges, request) };
  return { data: colouredBy(view, choices.colour - 1, points), layout };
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
  const ordered = (list) => order.map((sample) => list[sample]);
  const data = byLevel(ordered(groups), job.groups, ({ color }, its) => ({
    type: "bar",
    x: its(indices(order)),
    y: its(ordered(shares)),
    marker: { color },
    hovertext: its(ordered(samples)).map(plain),
    hoverinfo: "text+y",
  }));
  const xaxis = sampleAxis(ordered(samples), "Samples", request);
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
  const points = (name, y, marker, text) => ({ name, y, marker, text, mode: "markers", hoverinfo: "text+y" });
  const rivals = samples.map((sample, i) => plain(`${sample} with ${closest[i]}`));
  const xaxis = sampleAxis(samples, "Samples, worst match first", request);
  xaxis.range = paddedRange([-0.5, samples.length - 0.5], 0.02);
  const range = paddedRange([...own, ...other], 0.1);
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
      annotations: placeLabels(labels, [xaxis.range, range], request),
    },
  };
}
