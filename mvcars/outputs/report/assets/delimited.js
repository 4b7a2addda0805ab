// Rows as text for a spreadsheet, in which no cell of a user's text can run as a formula.

import { download } from "./dom.js";

const harmless = (cell) =>
  typeof cell === "string" && /^\s*[=+\-@]./.test(cell) ? `'${cell}` : (cell ?? "");
const quoted = (cell) => (typeof cell === "string" && cell ? `"${cell.replaceAll('"', '""')}"` : cell);
const joinedRows = (rows, separator, write) =>
  rows.map((row) => `${row.map(write).join(separator)}\n`).join("");

export const tabSeparated = (rows) =>
  joinedRows(rows, "\t", (cell) => (/["\t\r\n]/.test(cell) ? quoted(harmless(cell)) : harmless(cell)));

export function downloadCsv(name, rows) {
  // The byte order mark tells Excel that the text is UTF-8.
  const text = `\ufeff${joinedRows(rows, ",", (cell) => quoted(harmless(cell)))}`;
  download(`${name}.csv`, URL.createObjectURL(new Blob([text], { type: "text/csv" })));
}
