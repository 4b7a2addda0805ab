// A scatter plot of features, thinned on the screen so that it stays quick.

import { BOUND, callOf, DISCOVERY, effectText, FALLS, is, nameOf } from "./data.js";
import { probability, shortened } from "./format.js";
import { placeLabels } from "./labels.js";
import { colour } from "./palette.js";
import { axis, LEGEND, paddedRange, plain } from "./plotting.js";
import { CROWDED, thinned, toDraw } from "./thinning.js";

const LABELLED = 10;

// An id such as GENE_S12__P12345:S12 or a group of genes is known by its first part.
export const labelOf = (row) =>
  shortened(
    nameOf(row)
      .replace(/(?<=.)__.*/, "")
      .replace(/;.{8,}/, ";…"),
    32,
  );

export const kindOfPoint = (name, shade, symbol, holds) => ({ name, color: colour(shade), symbol, holds });

// On the screen, points are told apart by how mvcars and BH differ. In a paper only the direction matters.
export function kindsOfCall({ comparison, paper }) {
  const found = (row) => is(comparison, row, DISCOVERY);
  const falls = (row) => is(comparison, row, FALLS);
  const called = (call) => (row) => callOf(comparison, row) === call;
  if (paper) {
    return [
      kindOfPoint("Not significant", "neither", "circle", (row) => !found(row)),
      kindOfPoint(comparison.terms.down, "down", "circle", (row) => found(row) && falls(row)),
      kindOfPoint(comparison.terms.up, "up", "circle", (row) => found(row) && !falls(row)),
    ];
  }
  return [
    kindOfPoint("Not significant", "neither", "circle", called("neither")),
    kindOfPoint("Found by both", "both", "circle", called("both")),
    kindOfPoint("Gained", "gained", "diamond", called("gained")),
    kindOfPoint("Lost", "lost", "x", called("lost")),
  ];
}

function hoverText(shown, row) {
  const lines = shown.map((each) => {
    const label = shown.length > 1 ? each.name : each.terms.effect;
    return plain(`${label}: ${effectText(each, row)}, q ${probability(each.q_value[row])}`);
  });
  return [`<b>${plain(shortened(nameOf(row), 40))}</b>`, ...lines].join("<br>");
}

// `shown` are the comparisons that the plot is about. `named` says whether the strongest get a label.
export function featureScatter(request, { x, y, xTitle, yTitle, kinds, shown, named = false, lines = [] }) {
  const rows = shown[0].order.filter((row) => x[row] != null && y[row] != null);
  const whole = [x, y].map((values) =>
    paddedRange(
      rows.map((row) => values[row]),
      named ? 0.1 : 0.06,
    ),
  );
  const ranges = request.ranges ?? whole;
  const isBound = (row) => shown.some((each) => is(each, row, BOUND));
  const size = (rows.length < CROWDED ? 8 : 5) * (request.paper ? 0.7 : 1);
  const traces = kinds.flatMap(({ name, color, symbol, holds }) => {
    const members = rows.filter(holds);
    if (!members.length) return [];
    const drawn = toDraw(request, members, x, y, whole);
    drawn.sort((a, b) => isBound(a) - isBound(b)); // the legend copies the first point's shape
    return {
      name: plain(name),
      marker: { color, size, symbol: drawn.map((row) => (isBound(row) ? `${symbol}-open` : symbol)) },
      mode: "markers",
      hoverinfo: "text",
      x: drawn.map((row) => x[row]),
      y: drawn.map((row) => y[row]),
      text: request.paper ? [] : drawn.map((row) => hoverText(shown, row)),
      customdata: drawn,
    };
  });
  const strongest = rows.filter((row) => named && shown.every((each) => is(each, row, DISCOVERY)));
  const labelled = (request.labelled ?? strongest.slice(0, LABELLED)).filter((row) => rows.includes(row));
  const pointOf = (row) => ({ x: x[row], y: y[row] });
  const points = labelled.map((row) => ({ ...pointOf(row), text: labelOf(row) }));
  const layout = {
    showlegend: true,
    legend: { ...LEGEND, itemsizing: "constant" },
    xaxis: axis(xTitle, { range: [...whole[0]] }),
    yaxis: axis(yTitle, { range: [...whole[1]] }),
    annotations: placeLabels(
      points,
      ranges,
      request,
      labelled.length ? thinned(rows, x, y, ranges).map(pointOf) : [],
    ),
  };
  return { data: [...traces, ...lines], layout, labelled, thinned: true };
}
