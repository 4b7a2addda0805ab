// Of points that would hide each other, only one is drawn.

// Of a crowded kind, one point is drawn in each cell of a grid about as fine as a marker. WebGL would draw
// them all, but it prints badly and is missing from many remote desktops.
export const CROWDED = 300;
const GRID = { x: 90, y: 66 };

export function thinned(points, x, y, [[left, right], [bottom, top]]) {
  const taken = new Set();
  return points.filter((point) => {
    const [across, up] = [(x[point] - left) / (right - left), (y[point] - bottom) / (top - bottom)];
    if (across < 0 || across > 1 || up < 0 || up > 1) return false;
    const cell = Math.floor(across * GRID.x) * (GRID.y + 1) + Math.floor(up * GRID.y);
    return points.length < CROWDED || (!taken.has(cell) && taken.add(cell));
  });
}

// Those that a figure draws: all for a file, and on the screen those that show at the present zoom.
export const toDraw = ({ everyPoint, ranges }, points, x, y, whole) =>
  everyPoint ? points : thinned(points, x, y, ranges ?? whole);
