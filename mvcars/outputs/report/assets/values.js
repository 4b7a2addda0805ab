// A feature's values in a view, read from the bytes that packing.py writes.

import { asNumbers, bytesOf, job, sheetColumn, views } from "./data.js";
import { byId } from "./dom.js";

const [VALUE_STEPS, MISSING, BOX_NUMBERS] = [254, 255, 5];
const layouts = JSON.parse(byId("layout").textContent);
const packedValues = byId("values").textContent;

export const someHaveBoxes = layouts.some(({ starts }) => starts.boxes < starts.end);

// Only the bytes that are shown are decoded. Base 64 has four letters for every three bytes.
function packedAt(start, length) {
  const letters = packedValues.slice(4 * Math.floor(start / 3), 4 * Math.ceil((start + length) / 3));
  return new DataView(bytesOf(letters).buffer, start % 3, length);
}

// For each group, its samples' `points` or else its `box` of five numbers. Null where the view has neither.
export function valuesOf(viewIndex, row) {
  const [view, { starts, detailed }] = [views[viewIndex], layouts[viewIndex]];
  const slot = packedAt(starts.slots + 4 * row, 4).getInt32(0, true);
  if (slot < 0) return null;
  const [low, high] = [0, 4].map((at) => packedAt(starts.ranges + 8 * slot, 8).getFloat32(at, true));
  if (Number.isNaN(low)) return null;
  const read = (start, length) => {
    const bytes = packedAt(start, length);
    const value = (byte) => (byte === MISSING ? null : low + ((high - low) * byte) / VALUE_STEPS);
    return Array.from({ length }, (_, i) => value(bytes.getUint8(i)));
  };
  if (slot >= detailed) {
    return job.groups.map((_, group) => {
      const box = read(
        starts.boxes + BOX_NUMBERS * (job.groups.length * (slot - detailed) + group),
        BOX_NUMBERS,
      );
      return { points: [], box: box[0] == null ? null : box };
    });
  }
  const groups = job.groups.map(() => ({ points: [], box: null }));
  read(starts.values + slot * view.samples.length, view.samples.length).forEach((value, sample) => {
    if (value != null) groups[view.groups[sample]].points.push({ sample, value });
  });
  return groups;
}

// Where a slope is shown, each sample's place along it. Null where the values go by group.
export function slopePlaces(comparison, viewIndex, groups) {
  const alongSlope = comparison.kind === "slope" && !groups.some(({ box }) => box);
  return alongSlope ? asNumbers(sheetColumn(views[viewIndex], job.options.slope)) : null;
}
