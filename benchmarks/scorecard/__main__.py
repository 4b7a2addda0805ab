"""FDR and power of `mvcars.analyze` beside BH on the same T. Exits with 1 if a row falls short.

A row holds when its FDR is at most α and its power at least the target, each within two standard errors,
and its mean power is not below BH's. The mean FDR of the null rows must hold too.
"""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from fnmatch import filter as matching
from functools import partial
from math import ceil
from pathlib import Path

import pandas as pd

from benchmarks.scorecard import peers
from benchmarks.scorecard.cohorts import add_data_option
from benchmarks.scorecard.measure import NOISE, OURS, outcomes, pooled_null_fdr, summarise
from benchmarks.scorecard.rows import GROUPS, ROWS
from benchmarks.scorecard.splits import Split

_BATCH = 50  # draws to one R process: enough to hide its start, few enough to keep in memory


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scorecard", description=__doc__)
    option = parser.add_argument
    option("rows", nargs="*", help=f"names, patterns such as '5v5-*', or groups: {', '.join(GROUPS)}")
    option("--list", action="store_true", help="name the rows and stop")
    option("--draws", type=int, help="in place of each row's own number")
    option("--first-seed", type=int, default=0)
    option("--jobs", type=int, default=os.cpu_count())
    option("--peers", dest="methods", action="store_const", const=peers.ALL, default=(), help="limma and IHW")
    option("--limma", dest="methods", action="store_const", const=peers.LIMMA, help="limma alone: quicker")
    option("--output", type=Path, help="a TSV of the figures, for benchmarks.scorecard.report")
    add_data_option(parser)
    arguments = parser.parse_args()
    matches = {word: GROUPS.get(word) or matching(ROWS, word) for word in arguments.rows or ["*"]}
    if unknown := [word for word, names in matches.items() if not names]:
        parser.error(f"no row matches {', '.join(unknown)}; --list names them")
    arguments.rows = list(dict.fromkeys(name for names in matches.values() for name in names))
    if arguments.draws is not None and arguments.draws < 2:
        parser.error("a standard error needs --draws 2 or more")
    real = any(isinstance(ROWS[name].source, Split) for name in arguments.rows)
    if real and not arguments.list and not arguments.data.is_dir():
        parser.error(
            f"rows on real noise need the public datasets, and {arguments.data} is absent; use --data"
        )
    return arguments


def describe(lines: pd.DataFrame) -> str:
    ours, *others = (line for _, line in lines.iterrows())
    template = "{row:29}FDR {fdr:.3f} ±{fdr_se:.3f}  power {power:.3f} ±{power_se:.3f}  target {target:.2f}"
    beside = "{method} {fdr:.3f} / {power:.3f}, gain {gain:+.3f} ±{gain_se:.3f}"
    parts = [template.format_map(ours), *map(beside.format_map, others)]
    return " | ".join(parts) + (f"  SHORT: {ours['short']}" if ours["short"] else "")


def main() -> int:
    arguments = parse()
    if arguments.list:
        print(*arguments.rows, sep="\n")
        return 0
    done = []
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for name in arguments.rows:
            seeds = range(arguments.first_seed, arguments.first_seed + (arguments.draws or ROWS[name].draws))
            step = min(_BATCH, ceil(len(seeds) / arguments.jobs))
            batches = [seeds[start : start + step] for start in range(0, len(seeds), step)]
            draws = pool.map(partial(outcomes, name, arguments.data, arguments.methods), batches)
            done.append(summarise(name, pd.concat(draws)))
            print(describe(done[-1]), flush=True)
            if arguments.output:  # after every row, so that a run that is cut short keeps what it has
                pd.concat(done).to_csv(arguments.output, sep="\t", index=False, float_format="%.4f")
    lines = pd.concat(done)
    short = lines.loc[(lines["method"] == OURS) & (lines["short"] != ""), "row"].tolist()
    null_fdr, null_se = pooled_null_fdr(lines)
    print(f"Mean FDR of the null rows: {null_fdr:.3f} ±{null_se:.3f}. Rows short: {len(short)}.", *short)
    return int(bool(short) or null_fdr - NOISE * null_se > 0.05)


if __name__ == "__main__":
    sys.exit(main())
