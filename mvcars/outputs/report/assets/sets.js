// The figures about one comparison's gene sets.

import { indices } from "./data.js";
import { count, probability, shortened } from "./format.js";
import { colour } from "./palette.js";
import { axis, GUIDE, namedAxis, plain } from "./plotting.js";

const PLOTTED_SETS = 15;

const directions = ({ terms }) => ({
  up: { name: plain(terms.up), color: colour("up") },
  down: { name: plain(terms.down), color: colour("down") },
  any: { name: plain(terms.up), color: colour("up") },
});

export function setBars({ comparison, width, height, fontSize }) {
  const shown = comparison.sets.listed.slice(0, PLOTTED_SETS);
  const data = Object.entries(directions(comparison)).flatMap(([direction, { name, color }]) => {
    const y = indices(shown).filter((place) => shown[place].direction === direction);
    const sets = y.map((place) => shown[place]);
    const bars = {
      type: "bar",
      orientation: "h",
      name,
      y,
      x: sets.map((each) => each.stands_out),
      marker: { color },
      hovertext: sets.map(({ set, size, q_value: q }) => plain(`${set}: ${size} genes, q ${probability(q)}`)),
      hoverinfo: "text",
    };
    return y.length ? bars : [];
  });
  const names = shown.map(({ set }) => shortened(set, Math.floor(width / fontSize)));
  const layout = {
    showlegend: true,
    barmode: "overlay",
    xaxis: axis("Standard errors ahead"),
    yaxis: namedAxis(names, 0.7 * height, 0.9 * fontSize, { range: [shown.length - 0.5, -0.5] }),
  };
  return { data, layout };
}

// A tick for each of the set's genes, and how far their share so far runs ahead of the share of all genes.
export function setRanks({ comparison, choices }) {
  const { listed, genes } = comparison.sets;
  const set = listed[choices.set];
  const members = set.genes.map((gene, i) => ({ gene, rank: set.ranks[i] })).sort((a, b) => a.rank - b.rank);
  const ahead = (passed, rank) => passed / members.length - rank / genes;
  const { color } = directions(comparison)[set.direction];
  const curve = {
    name: plain(shortened(set.set, 50)),
    x: [0, ...members.flatMap(({ rank }) => [rank, rank]), genes],
    y: [0, ...members.flatMap(({ rank }, i) => [ahead(i, rank), ahead(i + 1, rank)]), 0],
    mode: "lines",
    line: { color, width: 2 },
    hoverinfo: "skip",
  };
  const ticks = {
    x: members.map(({ rank }) => rank),
    y: members.map(() => 0),
    text: members.map(({ gene, rank }) => plain(`${gene}: ${count(rank)}`)),
    yaxis: "y2",
    mode: "markers",
    marker: { symbol: "line-ns", size: 16, line: { color: colour("ink"), width: 0.8 } },
    showlegend: false,
    hoverinfo: "text",
  };
  const layout = {
    showlegend: true,
    xaxis: axis("Genes, from the highest T to the lowest", {
      range: [0, genes + 1],
      anchor: "y2",
      showgrid: false,
    }),
    yaxis: axis("Running enrichment", { domain: [0.14, 1], zerolinecolor: GUIDE.color }),
    yaxis2: { domain: [0, 0.12], visible: false, fixedrange: true },
  };
  return { data: [curve, ticks], layout };
}
