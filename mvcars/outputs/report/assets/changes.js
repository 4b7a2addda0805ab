// The figures about one comparison's test.

import { job } from "./data.js";
import { colour } from "./palette.js";
import { axis, GUIDE, wholeNumbers } from "./plotting.js";
import { featureScatter, kindsOfCall } from "./scatter.js";

export function volcano(request) {
  const { comparison } = request;
  return featureScatter(request, {
    x: comparison.effect,
    y: comparison.p_value.map((p) => (p == null ? null : -Math.log10(Math.max(p, 1e-300)))),
    xTitle: comparison.terms.axis,
    yTitle: "−log10 p-value",
    kinds: kindsOfCall(request),
    shown: [comparison],
    named: true,
  });
}

export function boundary(request) {
  const { comparison, index } = request;
  const { column, label } = comparison.scatters[index];
  const learnt = comparison.contributions.find(({ name }) => name === column);
  const line = { color: colour("ink"), width: 1.5 };
  const style = { mode: "lines", line, showlegend: false, hoverinfo: "skip" };
  return featureScatter(request, {
    x: comparison[column],
    y: comparison.T,
    xTitle: label,
    yTitle: "Evidence of the feature’s own change (T)",
    kinds: kindsOfCall(request),
    shown: [comparison],
    lines: learnt ? [learnt.upper, learnt.lower].map((y) => ({ x: learnt.values, y, ...style })) : [],
  });
}

export function contribution({ comparison: { contributions, kind }, index }) {
  const { values, upper, lower } = contributions[index];
  const needed = (side) => side.map((t) => (t == null ? null : Math.abs(t)));
  const highest = Math.max(4, ...contributions.flatMap((each) => needed([...each.upper, ...each.lower])));
  const curve = (name, side, line) => ({
    name,
    x: values,
    y: needed(side),
    mode: "lines",
    line,
    hovertemplate: "%{y:.2f}",
  });
  const rising = curve("to rise", upper, { color: colour("both") });
  const falling = curve("to fall", lower, { color: colour("gained"), dash: "dash" });
  return {
    data: kind === "joint" ? [{ ...rising, name: "to differ" }] : [rising, falling],
    layout: {
      margin: { l: 40, r: 8, t: 26, b: 26 },
      xaxis: axis("", { zeroline: false }),
      yaxis: axis("|T| needed", { range: [0, 1.08 * highest] }),
    },
  };
}

export function alphaCurve({ comparison }) {
  const { alpha, mvcars, bh } = comparison.alphaCurve;
  return {
    data: [
      { name: "mvcars", x: alpha, y: mvcars, mode: "lines", line: { color: colour("both"), width: 2.5 } },
      {
        name: "BH",
        x: alpha,
        y: bh,
        mode: "lines",
        line: { color: colour("ink"), dash: "dash", width: 1.5 },
      },
    ],
    layout: {
      hovermode: "x unified",
      xaxis: axis("False discovery rate (α)", { tickformat: ".1~%", rangemode: "tozero" }),
      yaxis: axis("Discoveries", wholeNumbers(Math.max(...mvcars, ...bh))),
      shapes: [{ type: "line", x0: job.alpha, x1: job.alpha, yref: "paper", y0: 0, y1: 1, line: GUIDE }],
    },
  };
}

export function histogram({ comparison }) {
  const { discoveries, others } = comparison.histogram;
  const totals = others.map((number, bin) => number + discoveries[bin]);
  const x = totals.map((_, bin) => (bin + 0.5) / totals.length);
  const flat = totals.reduce((sum, number) => sum + number) / totals.length;
  const bars = (name, y, color) => ({ type: "bar", name, x, y, marker: { color }, hoverinfo: "y+name" });
  return {
    data: [
      bars("Not significant", others, colour("neither")),
      bars("Discoveries", discoveries, colour("both")),
      {
        name: "If nothing changed",
        x: [0, 1],
        y: [flat, flat],
        mode: "lines",
        line: GUIDE,
        hoverinfo: "skip",
      },
    ],
    layout: {
      barmode: "stack",
      bargap: 0.06,
      xaxis: axis("p-value", { range: [0, 1] }),
      yaxis: axis("Features", wholeNumbers(Math.max(...totals))),
    },
  };
}
