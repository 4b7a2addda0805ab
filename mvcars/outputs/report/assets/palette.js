// Colours and shapes. Shape repeats what colour says, for colour-blind readers and for grey print.

export const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Paul Tol's muted scheme, ordered so that neighbours differ in lightness.
const LEVEL_COLOURS = [
  "#44aa99",
  "#332288",
  "#ddcc77",
  "#882255",
  "#88ccee",
  "#117733",
  "#cc6677",
  "#999933",
  "#aa4499",
  "#555555",
];
const LEVEL_SYMBOLS = ["circle", "triangle-up", "square", "diamond", "triangle-down", "cross", "star"];

// The look of a group, or of a value of any column of the sheet.
export const levelStyle = (level) => ({
  color: LEVEL_COLOURS[level % LEVEL_COLOURS.length],
  symbol: LEVEL_SYMBOLS[level % LEVEL_SYMBOLS.length],
});
