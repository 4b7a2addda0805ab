// Numbers and names as a reader sees them.

export const count = (number) => number.toLocaleString("en");
export const decimal = (number, digits = 2) =>
  number == null ? "" : number.toFixed(digits).replace("-", "−");
export const signed = (number, digits) => (number > 0 ? "+" : "") + decimal(number, digits);

export function probability(number) {
  if (number == null) return "";
  if (number === 0) return "< 1e-300";
  return number < 0.001 ? number.toExponential(1) : number.toPrecision(3);
}

// The end is kept, because that is where sites and replicates differ.
export function shortened(text, length = 24) {
  const half = Math.floor(length / 2);
  return text.length > length ? `${text.slice(0, half)}…${text.slice(1 - half)}` : text;
}

// Long names from an instrument differ in their last words, so the words that all begin with are dropped.
export function distinctParts(names) {
  if (names.every((name) => name.length <= 14)) return names;
  let shared = names[0];
  while (!names.every((name) => name.startsWith(shared) && name !== shared) && shared) {
    shared = shared.slice(0, -1).replace(/[^\W_]*$/, "");
  }
  return names.map((name) => name.slice(shared.length));
}
