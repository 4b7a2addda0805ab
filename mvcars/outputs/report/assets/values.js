// A feature's values in each view: read from the bytes that values.py packs, and drawn small or large.

const [VALUE_STEPS, MISSING, BOX_NUMBERS] = [254, 255, 5];
const STRIP = { width: 170, height: 40, margin: 6, lanes: [8, 21] };

const views = JSON.parse(byId("layout").textContent).map((layout, i) => ({ ...charts.checks[i], ...layout }));
const packedValues = byId("values").textContent;

// Only the bytes that are shown are decoded. Base 64 has four letters for every three bytes.
function packedAt(start, length) {
  const letters = packedValues.slice(4 * Math.floor(start / 3), 4 * Math.ceil((start + length) / 3));
  return new DataView(bytesOf(letters).buffer, start % 3, length);
}

// For each condition, its samples' values or else its five numbers. Null where the view lacks the feature.
function valuesOf(view, row) {
  const {
    starts,
    extent: [floor, step],
    samples,
    treated,
    detailed,
  } = view;
  const slot = packedAt(starts.slots + 4 * row, 4).getInt32(0, true);
  if (slot < 0) return null;
  const [low, high] = [0, 2].map(
    (at) => floor + step * packedAt(starts.ranges + 4 * slot + at, 2).getUint16(0, true),
  );
  const read = (at) => {
    const byte = packedAt(at, 1).getUint8(0);
    return byte === MISSING ? null : low + ((high - low) * byte) / VALUE_STEPS;
  };
  const groups = CONDITIONS.map((condition, side) => {
    if (slot >= detailed) {
      const start = starts.boxes + BOX_NUMBERS * (2 * (slot - detailed) + side);
      const box = Array.from({ length: BOX_NUMBERS }, (_, i) => read(start + i));
      return { condition, points: [], box: box[0] == null ? null : box };
    }
    const points = samples
      .map((sample, i) => ({ sample, value: read(starts.values + slot * samples.length + i) }))
      .filter(({ value }, i) => value != null && treated[i] === condition.treated);
    return { condition, points, box: null };
  });
  return groups.some(({ points, box }) => box || points.length) ? { low, high, groups } : null;
}

// The small picture in a row of the table: the reference above, the treatment below.
function strip(view, row) {
  const found = valuesOf(view, row);
  if (!found) return element("span", { class: "faint" }, "not measured");
  const { low, high, groups } = found;
  const { width, height, margin, lanes } = STRIP;
  const at = (value) => margin + ((width - 2 * margin) * (value - low)) / (high - low);
  const marks = groups.flatMap(({ condition: { color, treated }, points, box }, side) => {
    const y = lanes[side];
    if (box) {
      const [least, lower, median, upper, most] = box.map(at);
      const d = `M${least} ${y}H${lower}M${upper} ${y}H${most}M${lower} ${y - 4}H${upper}v8H${lower}ZM${median} ${y - 4}v8`;
      return element("svg:path", { d, stroke: color, fill: "none" });
    }
    const shape = treated ? "m0 -3.5l3.5 6.5h-7z" : "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0 -6 0";
    const opacity = points.length > 20 ? 0.4 : 0.75;
    return points.map(({ value }) =>
      element("svg:path", { d: `M${at(value)} ${y}${shape}`, fill: color, opacity }),
    );
  });
  const end = (value, x, anchor) =>
    element("svg:text", { x, y: height - 2, "text-anchor": anchor }, value.toFixed(1).replace("-", "−"));
  return element(
    "svg:svg",
    { class: "strip", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${view.title}: values` },
    ...lanes.map((y) => element("svg:line", { x1: 0, x2: width, y1: y, y2: y })),
    ...marks,
    end(low, 0, "start"),
    end(high, width, "end"),
  );
}

function valuesPlot(node, { groups }) {
  const traces = groups.map(({ condition: { color, symbol }, points, box }, side) => {
    const shared = { type: "box", line: { color, width: 1.5 }, fillcolor: "transparent", width: 0.5 };
    if (box) {
      const [lowerfence, q1, median, q3, upperfence] = box.map((value) => [value]);
      return { ...shared, x: [side], lowerfence, q1, median, q3, upperfence, hoverinfo: "y" };
    }
    return {
      ...shared,
      x0: side,
      y: points.map(({ value }) => value),
      text: points.map(({ sample }) => plain(sample)),
      marker: { color, symbol, size: 7, opacity: 0.8 },
      boxpoints: "all",
      pointpos: 0,
      jitter: 0.6,
      hoveron: "points",
      hoverinfo: "text+y",
    };
  });
  const ticktext = CONDITIONS.map(({ name }) => plain(name));
  return plot(node, traces, {
    showlegend: false,
    margin: { l: 48, r: 8, t: 8, b: 28 },
    xaxis: axis("", { tickvals: [0, 1], ticktext, range: [-0.6, 1.6], zeroline: false, showgrid: false }),
    yaxis: axis("log2, normalised", { zeroline: false, hoverformat: ".1f" }),
  });
}
