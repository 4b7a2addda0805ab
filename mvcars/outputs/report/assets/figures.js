// One function for each kind of figure. An element asks for one by name, with data-figure.

// The most features named on the volcano plot, and the share of the plot that a name takes.
const NAMED_POINTS = 10;
const NAME_BOX = { x: 0.17, y: 0.055 };
// Past this many samples their names no longer fit beside points or under bars.
const NAMED_SAMPLES = 24;

function volcano(node) {
  const x = features.log2_fold_change;
  const y = features.p_value.map((p) => (p == null ? null : -Math.log10(Math.max(p, 1e-300))));
  const annotate = ([left, right], [bottom, top]) => {
    // A name stands to the outer side of its point, where the plot is emptiest, unless the edge is near.
    const across = (row) => (x[row] - left) / (right - left);
    const goesRight = (row) => across(row) < NAME_BOX.x || (x[row] > 0 && across(row) < 1 - NAME_BOX.x);
    const start = (row) => across(row) - (goesRight(row) ? 0 : NAME_BOX.x);
    const apart = (a, b) =>
      Math.abs(start(a) - start(b)) > NAME_BOX.x || Math.abs(y[a] - y[b]) > NAME_BOX.y * (top - bottom);
    const named = [];
    for (const row of allRows.filter(isDiscovery).slice(0, 2 * NAMED_POINTS)) {
      if (named.length < NAMED_POINTS && named.every((other) => apart(row, other))) named.push(row);
    }
    return named.map((row) => {
      const rightwards = goesRight(row);
      return {
        x: x[row],
        y: y[row],
        text: shortened(nameOf(row), 12),
        font: { size: 11 },
        bgcolor: "rgba(255, 255, 255, 0.7)",
        borderpad: 0,
        xanchor: rightwards ? "left" : "right",
        ax: rightwards ? 14 : -14,
        ay: -6,
        arrowhead: 0,
        arrowwidth: 0.7,
        standoff: 2,
      };
    });
  };
  const xTitle = `log2 fold change, ${plain(summary.treatment)} over ${plain(summary.reference)}`;
  return featureScatter(node, x, y, { xTitle, yTitle: "−log10 p-value", annotate });
}

function boundaryLines({ values, upper, lower }) {
  const line = { color: colour("ink"), width: 1.5 };
  return [upper, lower].map((y) => ({
    x: values,
    y,
    mode: "lines",
    line,
    showlegend: false,
    hoverinfo: "skip",
  }));
}

function boundary(node, index) {
  const { column, label } = charts.scatters[index];
  const learnt = charts.contributions.find(({ name }) => name === column);
  return featureScatter(node, features[column], features.T, {
    xTitle: plain(label),
    yTitle: "Evidence of the feature’s own change (T)",
    lines: learnt ? boundaryLines(learnt) : [],
  });
}

function contribution(node, index) {
  const { values, upper, lower } = charts.contributions[index];
  const needed = (side) => side.map((t) => (t == null ? null : Math.abs(t)));
  const highest = Math.max(
    4,
    ...charts.contributions.flatMap((each) => needed([...each.upper, ...each.lower])),
  );
  const line = (name, side, style) => ({
    name,
    x: values,
    y: needed(side),
    mode: "lines",
    line: style,
    hovertemplate: "%{y:.2f}",
  });
  const traces = [
    line("to rise", upper, { color: colour("both") }),
    line("to fall", lower, { color: colour("gained"), dash: "dash" }),
  ];
  return plot(node, traces, {
    margin: { l: 40, r: 8, t: 26, b: 26 },
    xaxis: axis("", { zeroline: false }),
    yaxis: axis("|T| needed", { range: [0, 1.08 * highest] }),
  });
}

function alphaCurve(node) {
  const { alpha, mvcars, bh } = charts.alphaCurve;
  const line = (name, y, style) => ({ name, x: alpha, y, mode: "lines", line: { width: 2.5, ...style } });
  const traces = [
    line("mvcars", mvcars, { color: colour("both") }),
    line("BH", bh, { color: colour("ink"), dash: "dash", width: 1.5 }),
  ];
  return plot(node, traces, {
    hovermode: "x unified",
    xaxis: axis("False discovery rate (α)", { tickformat: ".1~%", rangemode: "tozero" }),
    yaxis: axis("Discoveries", wholeNumbers(Math.max(...mvcars, ...bh))),
    shapes: [
      { type: "line", x0: summary.alpha, x1: summary.alpha, yref: "paper", y0: 0, y1: 1, line: GUIDE },
    ],
  });
}

const wholeNumbers = (most) => ({
  range: [0, 1.05 * Math.max(most, 1)],
  tickformat: ",d",
  dtick: most < 8 ? 1 : undefined,
});

function histogram(node) {
  const { discoveries, others } = charts.histogram;
  const totals = others.map((number, bin) => number + discoveries[bin]);
  const x = totals.map((_, bin) => (bin + 0.5) / totals.length);
  const flat = totals.reduce((sum, number) => sum + number) / totals.length;
  const bars = (name, y, color) => ({ type: "bar", name, x, y, marker: { color }, hoverinfo: "y+name" });
  const traces = [
    bars("Not significant", others, colour("neither")),
    bars("Discoveries", discoveries, colour("both")),
    { name: "If nothing changed", x: [0, 1], y: [flat, flat], mode: "lines", line: GUIDE, hoverinfo: "skip" },
  ];
  return plot(node, traces, {
    barmode: "stack",
    bargap: 0.06,
    xaxis: axis("p-value", { range: [0, 1] }),
    yaxis: axis("Features", wholeNumbers(Math.max(...totals))),
  });
}

// One trace for each condition. `trace` is given the condition, and a function that picks out its samples.
function byCondition(treated, trace) {
  return CONDITIONS.map((condition) => ({
    name: plain(condition.name),
    ...trace(condition, (list) => list.filter((_, sample) => treated[sample] === condition.treated)),
  }));
}

function sampleAxis(samples, title) {
  const named = samples.length <= NAMED_SAMPLES;
  return axis(named ? "" : `${title} (point at one for its name)`, {
    tickvals: samples.map((_, place) => place),
    ticktext: distinctParts(samples).map((name) => shortened(name)),
    tickfont: { size: 11 },
    tickangle: -45,
    ticklabeloverflow: "allow",
    showticklabels: named,
    showgrid: false,
    zeroline: false,
  });
}

// Long names from an instrument differ in their last words, so the words that all begin with are dropped.
function distinctParts(names) {
  if (names.every((name) => name.length <= 14)) return names;
  let shared = names[0];
  while (!names.every((name) => name.startsWith(shared) && name !== shared) && shared) {
    shared = shared.slice(0, -1).replace(/[^\W_]*$/, "");
  }
  return names.map((name) => name.slice(shared.length));
}

function pca(node, index) {
  const { samples, treated, components } = charts.checks[index];
  // A name goes on the side away from the nearest other sample.
  const [x, y] = components.scores;
  const sides = samples.slice(0, NAMED_SAMPLES).map((_, one) => {
    const distances = x.map((_, other) =>
      other === one ? Infinity : Math.hypot(x[one] - x[other], y[one] - y[other]),
    );
    return y[distances.indexOf(Math.min(...distances))] > y[one] ? "bottom center" : "top center";
  });
  const traces = byCondition(treated, ({ color, symbol }, its) => ({
    x: its(x),
    y: its(y),
    mode: samples.length <= NAMED_SAMPLES / 2 ? "markers+text" : "markers",
    marker: { color, symbol, size: 10, opacity: 0.85 },
    text: its(distinctParts(samples)).map((name) => shortened(name)),
    textposition: its(sides),
    textfont: { size: 11 },
    cliponaxis: false,
    hovertext: its(samples).map(plain),
    hoverinfo: "text",
  }));
  const [xaxis, yaxis] = components.shares.map((share, i) => {
    const [low, high] = [Math.min(...components.scores[i]), Math.max(...components.scores[i])];
    const margin = 0.14 * (high - low) || 1;
    return axis(`PC${i + 1} (${Math.round(100 * share)}% of variance)`, {
      range: [low - margin, high + margin],
    });
  });
  return plot(node, traces, { xaxis, yaxis });
}

function missing(node, index) {
  const { samples, treated, missing: shares, counts } = charts.checks[index];
  const order = samples.map((_, sample) => sample).sort((a, b) => treated[a] - treated[b]);
  const ordered = (list) => order.map((sample) => list[sample]);
  const traces = byCondition(ordered(treated), (condition, its) => ({
    type: "bar",
    x: its(order.map((_, place) => place)),
    y: its(ordered(shares)),
    marker: { color: condition.color },
    hovertext: its(ordered(samples)).map(plain),
    hoverinfo: "text+y",
  }));
  return plot(node, traces, {
    barmode: "overlay",
    xaxis: sampleAxis(ordered(samples), "Samples"),
    yaxis: axis(counts ? "Counts of zero" : "Missing values", { tickformat: ".1~%" }),
  });
}

function matching(node, index) {
  const { samples, own, other, closest } = charts.checks[index].matching;
  const points = (name, y, marker, text) => ({ name, y, marker, text, mode: "markers", hoverinfo: "text+y" });
  const traces = [
    points("With itself", own, { color: colour("both"), size: 7 }, samples.map(plain)),
    points(
      "With the closest other sample",
      other,
      { color: colour("gained"), size: 7, symbol: "x" },
      samples.map((sample, i) => plain(`${sample} with ${closest[i]}`)),
    ),
  ];
  return plot(node, traces, {
    xaxis: sampleAxis(samples, "Samples, worst match first"),
    yaxis: axis("Correlation between the views", { hoverformat: ".2f" }),
  });
}

const FIGURES = { volcano, boundary, contribution, alphaCurve, histogram, pca, missing, matching };
