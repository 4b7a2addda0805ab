// Finds features by a list of whole names, or by words anywhere in what is known of them.

import { features, indices, nameOf, parentOf } from "./data.js";

let rowsByName;
let texts;

// The names that a feature goes by: its id, genes, proteins and parents, whole and member by member.
function namesOf(row) {
  const { gene, protein } = features.annotations;
  const parents = features.parents.map((_, view) => parentOf(view, row));
  const whole = [features.id[row], nameOf(row), gene?.[row], protein?.[row], ...parents].filter(Boolean);
  const members = whole.flatMap((name) => name.split(/\s*[;|]\s*/));
  // A site's id starts with its gene, as in AKT1_S473.
  const stems = members.map((name) => name.replace(/_[STYK]\d.*/, ""));
  return [...whole, ...members, ...stems, features.id[row].split("__")[0]].map((name) => name.toLowerCase());
}

export function rowsNamed(name) {
  if (!rowsByName) {
    rowsByName = new Map();
    for (const row of indices(features.id)) {
      for (const each of new Set(namesOf(row)))
        rowsByName.get(each)?.push(row) ?? rowsByName.set(each, [row]);
    }
  }
  return rowsByName.get(name.toLowerCase()) ?? [];
}

// Any separator divides a list, unless what it divides is itself a name.
function termsOf(text, separators = [/[,\t\n]/, ";", /\s/]) {
  const whole = text.trim();
  if (!whole || !separators.length || rowsNamed(whole).length) return whole ? [whole] : [];
  return whole.split(separators[0]).flatMap((part) => termsOf(part, separators.slice(1)));
}

// The rows that have one of these names, and the names that no row has.
export function findList(text) {
  const terms = [...new Set(termsOf(text))];
  return { rows: new Set(terms.flatMap(rowsNamed)), absent: terms.filter((term) => !rowsNamed(term).length) };
}

function findWords(words) {
  const columns = [features.id, ...Object.values(features.annotations), ...features.parents];
  const textOf = (row) => columns.map((column) => column[row] ?? "").join("\n");
  texts ??= indices(features.id).map((row) => textOf(row).toLowerCase());
  return new Set(indices(texts).filter((row) => words.every((word) => texts[row].includes(word))));
}

// One word, or words that some feature has together, are looked for as text. Anything else is a list.
export function find(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return { rows: null, absent: [] };
  const list = findList(query);
  if (/[,;]/.test(query) || (words.length > 1 && !list.absent.length)) return list;
  const rows = findWords(words);
  return rows.size || words.length === 1 ? { rows, absent: [] } : list;
}
