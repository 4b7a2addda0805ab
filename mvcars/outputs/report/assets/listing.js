// The rows that pass the reader's search and filter, in the chosen order, and the same as a table to take away.

import {
  BEYOND,
  BOUND,
  callOf,
  comparisons,
  DISCOVERY,
  FALLS,
  features,
  is,
  nameOf,
  ONE_SIDED,
  parentOf,
  TESTED,
} from "./data.js";
import { find, rowsNamed } from "./search.js";

const foundElsewhere = (own, row) => comparisons.some((other) => other !== own && is(other, row, DISCOVERY));
const discoveredAnd = (holds) => (each, row) => is(each, row, DISCOVERY) && holds(each, row);

const FILTERS = {
  all: () => true,
  discoveries: discoveredAnd(() => true),
  up: discoveredAnd((each, row) => !is(each, row, FALLS)),
  down: discoveredAnd((each, row) => is(each, row, FALLS)),
  beyond: discoveredAnd((each, row) => is(each, row, BEYOND)),
  following: discoveredAnd((each, row) => each.parents[0].test[row] != null && !is(each, row, BEYOND)),
  "only-here": discoveredAnd((each, row) => !foundElsewhere(each, row)),
  shared: discoveredAnd(foundElsewhere),
  gained: (each, row) => callOf(each, row) === "gained",
  lost: (each, row) => callOf(each, row) === "lost",
  "one-sided": (each, row) => is(each, row, ONE_SIDED),
  untested: (each, row) => !is(each, row, TESTED),
};

// The rows start strongest first and the sort is stable, so rounding never changes the order of ties.
function sorter(comparison, sort) {
  const [column, direction] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
  if (column === "name") {
    const { compare } = new Intl.Collator("en", { numeric: true });
    return (a, b) => direction * compare(nameOf(a), nameOf(b));
  }
  const { change, beyond, test } = comparison.parents[0] ?? {};
  const values = { parent: change, beyond, beyond_test: test }[column] ?? comparison[column];
  return (a, b) => (values[a] == null) - (values[b] == null) || direction * (values[a] - values[b]);
}

export function listed(comparison, { search, filter, sort }) {
  const { rows: found, absent } = find(search);
  const rows = comparison.order.filter(
    (row) => (!found || found.has(row)) && FILTERS[filter](comparison, row),
  );
  rows.sort(sorter(comparison, sort));
  // Someone who types a whole name wants that feature before those whose names contain it.
  if (found && sort === "q_value") {
    const exact = new Set(rowsNamed(search.trim()));
    rows.sort((a, b) => exact.has(b) - exact.has(a));
  }
  return { rows, absent, filteredOut: found ? found.size - rows.length : 0 };
}

export function asTable(comparison, rows) {
  const parent = comparison.beyondTest && comparison.parents[0];
  const from = (values) => values && ((row) => values[row]);
  const columns = Object.entries({
    feature: from(features.id),
    ...Object.fromEntries(Object.entries(features.annotations).map(([name, column]) => [name, from(column)])),
    [comparison.kind === "joint" ? "log2_range" : "log2_fold_change"]: from(comparison.effect),
    is_bound: comparison.flags.some((flags) => flags & BOUND) && ((row) => is(comparison, row, BOUND)),
    q_value: from(comparison.q_value),
    discovery: (row) => is(comparison, row, DISCOVERY),
    p_value: from(comparison.p_value),
    bh_q_value: from(comparison.bh_q_value),
    status: (row) => comparison.statuses[comparison.status[row]],
    ...(parent && {
      parent: (row) => parentOf(0, row),
      parent_log2_fold_change: from(parent.change),
      parent_adjusted_log2_fold_change: from(parent.beyond),
      [comparison.beyondTest]: from(parent.test),
    }),
  }).filter(([, cell]) => cell);
  return [columns.map(([name]) => name), ...rows.map((row) => columns.map(([, cell]) => cell(row)))];
}

// For a pathway tool: each row's genes, or else its id, each once.
export function asNames(rows) {
  const names = rows.flatMap(
    (row) => features.annotations.gene?.[row].split(";").filter(Boolean)[0] ?? features.id[row],
  );
  return [...new Set(names)].map((name) => [name]);
}
