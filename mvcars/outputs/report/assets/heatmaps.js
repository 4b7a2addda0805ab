// The heatmap of the strongest discoveries and that of the samples' correlations, each with its trees.

import { asNumbers, indices, job, sheetColumn, views } from "./data.js";
import { distinctParts, shortened } from "./format.js";
import { colour, levelStyle } from "./palette.js";
import { namedAxis, plain } from "./plotting.js";
import { labelOf } from "./scatter.js";

// The z-score at which the colours end.
const DEEPEST = 2.5;
// In pixels: a tree, the band of groups, and about what the names and the colour bar take.
const TREE = 40;
const BAND = 10;
const SURROUND = 150;

// A tree as one line: `along` its leaves, and `up` to each merge's height.
function branches({ merges, heights }) {
  const nodes = Array.from({ length: merges.length + 1 }, (_, leaf) => [leaf, 0]);
  const [along, up] = [[], []];
  merges.forEach((pair, merge) => {
    const [[one, oneHeight], [other, otherHeight]] = pair.map((node) => nodes[node]);
    along.push(one, one, other, other, null);
    up.push(oneHeight, heights[merge], heights[merge], otherHeight, null);
    nodes.push([(one + other) / 2, heights[merge]]);
  });
  return { along, up };
}

// Cells with samples for columns, under a band that gives each one's group.
function sampleHeatmap(request, { view, samples, rowNames, cells, sampleTree, rowTree }) {
  const { width, height, fontSize } = request;
  const [wide, high] = [Math.max(width - SURROUND, 80), Math.max(height - SURROUND, 80)];
  const groups = samples.map((sample) => view.groups[view.samples.indexOf(sample)]);
  const bands = job.groups.flatMap((name, group) => {
    const x = indices(samples).filter((column) => groups[column] === group);
    const style = { type: "bar", yaxis: "y2", width: 1, marker: { color: levelStyle(group).color } };
    const hovertext = x.map((column) => plain(`${samples[column]}: ${name}`));
    return x.length && job.groups.length > 1
      ? { ...style, name: plain(name), x, y: x.map(() => 1), hovertext, hoverinfo: "text" }
      : [];
  });
  const twig = {
    mode: "lines",
    line: { color: colour("ink"), width: 0.8 },
    showlegend: false,
    hoverinfo: "skip",
  };
  const [above, beside] = [sampleTree, rowTree].map((tree) => tree && branches(tree));
  const trees = [
    above && { ...twig, x: above.along, y: above.up, yaxis: "y3" },
    beside && { ...twig, x: beside.up, y: beside.along, xaxis: "x2" },
  ];
  const [treeTop, left] = [above ? 1 - TREE / high : 1, beside ? Math.min(TREE / wide, 0.12) : 0];
  const top = treeTop - (BAND + 4) / high;
  const hidden = (domain, settings) => ({ domain, visible: false, fixedrange: true, ...settings });
  const names = distinctParts(samples).map((name) => shortened(name, 16));
  const bar = { x: 0, xanchor: "left", y: 0, yanchor: "bottom", xref: "container", yref: "container" };
  const colorbar = { ...cells.colorbar, ...bar, orientation: "h", thickness: 8, len: 250, lenmode: "pixels" };
  const text = rowNames.map((row) => samples.map((sample) => plain(`${row}, ${sample}`)));
  return {
    data: [
      {
        type: "heatmap",
        hovertemplate: "%{text}: %{z}<extra></extra>",
        hoverongaps: false,
        ...cells,
        text,
        colorbar,
      },
      ...bands,
      ...trees.filter(Boolean),
    ],
    layout: {
      barmode: "overlay",
      margin: { l: 4, r: 4, t: 30, b: 4 },
      shapes: [
        {
          type: "rect",
          layer: "below",
          fillcolor: colour("absent"),
          line: { width: 0 },
          ...{ x0: -0.5, x1: samples.length - 0.5, y0: -0.5, y1: rowNames.length - 0.5 },
        },
      ],
      xaxis: namedAxis(names, 0.85 * wide, 0.9 * fontSize, {
        domain: [left, 1],
        tickangle: -90,
        fixedrange: true,
      }),
      yaxis: namedAxis(rowNames, 0.85 * top * high, 0.9 * fontSize, {
        domain: [0, top],
        range: [rowNames.length - 0.5, -0.5],
        side: "right",
        fixedrange: true,
      }),
      yaxis2: hidden([top + 2 / high, treeTop - 2 / high], { range: [0, 1] }),
      ...(above && { yaxis3: hidden([treeTop, 1], { rangemode: "tozero" }) }),
      ...(beside && { xaxis2: hidden([0, left], { autorange: "reversed", rangemode: "tozero" }) }),
    },
  };
}

export function heatmap(request) {
  const { comparison, choices } = request;
  const { rows, samples, z_scores: zScores, row_tree: rowTree, sample_tree: tree } = comparison.heatmap;
  const [view, clustered] = [views[0], choices.order === 0];
  const keys =
    (comparison.kind === "slope" && asNumbers(sheetColumn(view, job.options.slope))) || view.groups;
  const keyOf = samples.map((sample) => keys[view.samples.indexOf(sample)]);
  const columns = indices(samples).sort((a, b) => (clustered ? 0 : keyOf[a] - keyOf[b]));
  return sampleHeatmap(request, {
    view,
    samples: columns.map((column) => samples[column]),
    rowNames: rows.map(labelOf),
    rowTree,
    sampleTree: clustered && tree,
    cells: {
      z: zScores.map((row) => columns.map((column) => row[column])),
      customdata: rows.map((row) => columns.map(() => row)),
      zmin: -DEEPEST,
      zmax: DEEPEST,
      colorscale: [
        [0, colour("down")],
        [0.5, "#ffffff"],
        [1, colour("up")],
      ],
      colorbar: { title: { text: "z-score", side: "right" } },
    },
  });
}

export function correlations(request) {
  const view = views[request.index];
  const { samples, values, tree } = (request.choices.batches ? view.pattern_without_batches : view.pattern)
    .correlations;
  // The diagonal is always 1, and would take the whole range of the colours.
  const highest = Math.max(...values.map((row, i) => Math.max(...row.filter((_, j) => i !== j))));
  return sampleHeatmap(request, {
    view,
    samples,
    rowNames: distinctParts(samples).map((name) => shortened(name, 16)),
    sampleTree: tree,
    cells: {
      z: values,
      zmin: Math.min(...values.map((row) => Math.min(...row))),
      zmax: highest,
      colorscale: [
        [0, "#ffffff"],
        [1, colour("down")],
      ],
      colorbar: { title: { text: "Pearson’s r", side: "right" }, nticks: 4, tickangle: 0 },
    },
  });
}
