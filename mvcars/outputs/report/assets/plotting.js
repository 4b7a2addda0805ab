// What every figure shares: colours, axes, and the thinning that keeps large scatter plots quick.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Plotly reads its labels as a kind of HTML.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const shortened = (text, length = 18) => plain(text.length > length ? `${text.slice(0, length - 1)}…` : text);

// Shape repeats what colour says, for colour-blind readers and for grey print.
const CALLS = [
  { call: NEITHER, name: "Not significant", marker: { color: colour("neither"), size: 5 } },
  { call: BOTH, name: "Found by both", marker: { color: colour("both"), size: 5 } },
  { call: GAINED, name: "Gained", marker: { color: colour("gained"), size: 6, symbol: "diamond" } },
  { call: LOST, name: "Lost", marker: { color: colour("lost"), size: 6, symbol: "x" } },
];
const CONDITIONS = [
  { treated: false, name: summary.reference, color: colour("reference"), symbol: "circle" },
  { treated: true, name: summary.treatment, color: colour("treatment"), symbol: "triangle-up" },
];
const GUIDE = { color: colour("muted"), width: 1, dash: "dot" };

// Of a crowded call, one point is drawn in each cell of a grid about as fine as a marker. WebGL would draw
// them all, but it prints badly and is missing from many remote desktops.
const CROWDED = 300;
const GRID = { x: 90, y: 66 };

function axis(title, settings = {}) {
  return {
    title: { text: title, standoff: 8, font: { size: 13.5 } },
    automargin: true,
    ticklabelstandoff: 3,
    gridcolor: colour("grid"),
    zerolinecolor: colour("rule"),
    ...settings,
  };
}

function plot(node, traces, layout) {
  const shared = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12.5, color: colour("ink") },
    margin: { l: 56, r: 12, t: 34, b: 46 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    modebar: { orientation: "v" },
    hovermode: "closest",
  };
  return Plotly.newPlot(
    node,
    traces,
    { ...shared, ...layout },
    {
      responsive: true,
      displaylogo: false,
      showTips: false,
      modeBarButtons: [["toImage", "resetScale2d"]],
      toImageButtonOptions: { format: "svg", filename: node.id || "values" },
    },
  );
}

function paddedRange(values, rows) {
  let [low, high] = [Infinity, -Infinity];
  for (const row of rows) [low, high] = [Math.min(low, values[row]), Math.max(high, values[row])];
  const margin = 0.06 * (high - low) || 1;
  return rows.length ? [low - margin, high + margin] : [-1, 1];
}

function thinned(rows, x, y, [left, right], [bottom, top]) {
  const taken = new Set();
  return rows.filter((row) => {
    const [across, up] = [(x[row] - left) / (right - left), (y[row] - bottom) / (top - bottom)];
    if (across < 0 || across > 1 || up < 0 || up > 1) return false;
    const cell = Math.floor(across * GRID.x) * (GRID.y + 1) + Math.floor(up * GRID.y);
    return rows.length < CROWDED || (!taken.has(cell) && taken.add(cell));
  });
}

function hoverText(row) {
  const [effect, q] = [signed(features.log2_fold_change[row]), probability(features.q_value[row])];
  return `<b>${shortened(nameOf(row), 40)}</b><br>log2 fold change ${effect}<br>q ${plain(q)}`;
}

// The tested features by their call. Zooming in draws the points that were thinned out.
async function featureScatter(node, x, y, { xTitle, yTitle, lines = [], annotate = () => [] }) {
  const rows = allRows.filter((row) => isTested(row) && x[row] != null && y[row] != null);
  const groups = CALLS.map((style) => ({
    style,
    rows: rows.filter((row) => features.call[row] === style.call),
  })).filter((group) => group.rows.length);
  const whole = [paddedRange(x, rows), paddedRange(y, rows)];
  const traces = (ranges) => [
    ...groups.map(({ style, rows: members }) => {
      const drawn = thinned(members, x, y, ...ranges);
      return {
        name: style.name,
        marker: rows.length < CROWDED ? { ...style.marker, size: 8 } : style.marker,
        mode: "markers",
        hoverinfo: "text",
        x: drawn.map((row) => x[row]),
        y: drawn.map((row) => y[row]),
        text: drawn.map(hoverText),
        customdata: drawn,
      };
    }),
    ...lines,
  ];
  await plot(node, traces(whole), {
    showlegend: true,
    xaxis: axis(xTitle, { range: [...whole[0]] }),
    yaxis: axis(yTitle, { range: [...whole[1]] }),
    annotations: annotate(...whole),
  });
  node.on("plotly_relayout", () => {
    const { xaxis, yaxis } = node.layout;
    const redrawn = traces(xaxis.autorange ? whole : [xaxis.range, yaxis.range]);
    Plotly.react(
      node,
      redrawn.map((trace, i) => ({ ...trace, visible: node.data[i].visible })),
      node.layout,
    );
  });
  node.on("plotly_click", ({ points }) => points[0].customdata != null && showFeature(points[0].customdata));
}
