// Names beside points, placed so that they cover neither each other nor the points that they name.

import { MARGIN, plain } from "./plotting.js";

// A letter's width as a share of its height, and the distances from its point at which a name is tried.
const LETTER_WIDTH = 0.64;
const REACHES = [10, 22, 38, 58, 82];
// Directions, as steps outwards from the plot's middle and upwards.
const DIRECTIONS = [
  [1, 0.3],
  [1, 1],
  [1, -0.7],
  [-1, 0.3],
  [-1, 1],
  [-1, -0.7],
];

const overlaps = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

// Plotly's annotations for points {x, y, text}, over as few of the `others` as can be. A name with no
// free place is left out, except on paper.
export function placeLabels(points, [xRange, yRange], { width, height, fontSize, paper }, others = []) {
  const size = paper ? fontSize : fontSize - 1.5;
  // The legend may take a second line.
  const area = { right: width - MARGIN.l - MARGIN.r, bottom: height - MARGIN.t - MARGIN.b - 2 * fontSize };
  const share = (value, [low, high]) => (value - low) / (high - low);
  const within = ({ left, right, top, bottom }) =>
    left >= 0 && right <= area.right && top >= 0 && bottom <= area.bottom;
  const spotOf = (point) => {
    const [left, top] = [share(point.x, xRange) * area.right, (1 - share(point.y, yRange)) * area.bottom];
    return { ...point, left: left - 3, right: left + 3, top: top - 3, bottom: top + 3 };
  };
  const [spots, crowd] = [points.map(spotOf).filter(within), others.map(spotOf)];
  const taken = [...spots];

  return spots.flatMap((spot) => {
    const outwards = spot.left > area.right / 2 ? 1 : -1;
    const length = LETTER_WIDTH * size * spot.text.length + 2;
    const places = REACHES.flatMap((reach) =>
      DIRECTIONS.map(([across, up]) => {
        const [ax, ay] = [outwards * across * reach, -up * reach];
        const [left, top] = [spot.left + 3 + ax - (ax < 0 ? length : 0), spot.top + 3 + ay - 0.6 * size];
        return { ax, ay, left, top, right: left + length, bottom: top + 1.2 * size };
      }),
    );
    const cost = (place) =>
      crowd.filter((other) => overlaps(place, other)).length + Math.hypot(place.ax, place.ay) / 10;
    const [free] = places
      .filter((place) => within(place) && !taken.some((other) => overlaps(place, other)))
      .map((place) => ({ ...place, cost: cost(place) }))
      .sort((a, b) => a.cost - b.cost);
    const place = free ?? (paper && (places.find(within) ?? places[0]));
    if (!place) return [];
    taken.push(place);
    return {
      x: spot.x,
      y: spot.y,
      text: plain(spot.text),
      ax: place.ax,
      ay: place.ay,
      xanchor: place.ax > 0 ? "left" : "right",
      font: { size },
      bgcolor: "rgba(255, 255, 255, 0.75)",
      borderpad: 0,
      arrowhead: 0,
      arrowwidth: 0.6,
      standoff: 2,
    };
  });
}
