// The figures that set several comparisons beside each other.

import { comparisons, DISCOVERY, indices, is, job } from "./data.js";
import { count, shortened } from "./format.js";
import { colour } from "./palette.js";
import { axis, namedAxis, wholeNumbers } from "./plotting.js";
import { featureScatter, kindOfPoint } from "./scatter.js";

// An UpSet plot (Lex et al. 2014): a bar for each combination of comparisons, which the dots below it mark.
export function overlap({ height, fontSize }) {
  const { comparisons: shown, members, sizes } = job.overlap;
  const bars = indices(sizes);
  const dotsShare = Math.min(0.55, 0.07 * shown.length);
  const dots = (x, y, color, mode) => ({
    x,
    y,
    mode,
    yaxis: "y2",
    marker: { color, size: 0.7 * fontSize },
    line: { color, width: 1.5 },
    hoverinfo: "skip",
  });
  const data = [
    {
      type: "bar",
      name: "Bars",
      x: bars,
      y: sizes,
      text: sizes.map(count),
      textposition: "outside",
      constraintext: "none",
      textfont: { size: 0.8 * fontSize },
      cliponaxis: false,
      marker: { color: colour("both") },
      hoverinfo: "y",
    },
    dots(
      bars.flatMap((bar) => shown.map(() => bar)),
      bars.flatMap(() => indices(shown)),
      colour("grid"),
      "markers",
    ),
    dots(
      bars.flatMap((bar) => [...members[bar].map(() => bar), null]),
      bars.flatMap((bar) => [...members[bar].map((each) => shown.indexOf(each)), null]),
      colour("ink"),
      "markers+lines",
    ),
  ];
  const names = shown.map((each) => shortened(comparisons[each].name, 30));
  const rows = { domain: [0, dotsShare], range: [shown.length - 0.5, -0.5], fixedrange: true };
  const layout = {
    showlegend: false,
    margin: { l: 50, r: 8, t: 18, b: 8 },
    xaxis: { visible: false, range: [-0.6, bars.length - 0.4], fixedrange: true },
    yaxis: axis("Features", { ...wholeNumbers(sizes[0]), domain: [dotsShare + 0.03, 1], fixedrange: true }),
    yaxis2: namedAxis(names, 0.8 * dotsShare * height, 0.9 * fontSize, rows),
  };
  return { data, layout };
}

export function versus(request) {
  const [across, up] = [comparisons[request.choices.across], comparisons[request.choices.up]];
  const tested = (row) => across.q_value[row] != null && up.q_value[row] != null;
  const kind = (name, shade, symbol, inAcross, inUp) => {
    const holds = (row) =>
      tested(row) && is(across, row, DISCOVERY) === inAcross && is(up, row, DISCOVERY) === inUp;
    const total = job.listsAll ? ` (${count(across.order.filter(holds).length)})` : "";
    return kindOfPoint(name + total, shade, symbol, holds);
  };
  const title = ({ name, terms }) => `${shortened(name, 40)}: ${terms.effect}`;
  return featureScatter(request, {
    x: across.effect,
    y: up.effect,
    xTitle: title(across),
    yTitle: title(up),
    kinds: [
      kind("Neither", "neither", "circle", false, false),
      kind(`${shortened(across.name)} only`, "both", "square", true, false),
      kind(`${shortened(up.name)} only`, "gained", "diamond", false, true),
      kind("Both", "shared", "circle", true, true),
    ],
    shown: [across, up],
    named: true,
  });
}
