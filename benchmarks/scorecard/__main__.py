"""FDR and power of `mvcars.analyze`, as a Markdown table. Exits with 1 if a row falls short."""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from fnmatch import filter as matching
from functools import partial
from math import ceil

import pandas as pd

from benchmarks.scorecard import peers
from benchmarks.scorecard.cohorts import add_data_option
from benchmarks.scorecard.measure import NOISE, OURS, outcomes, shortfalls, summarise
from benchmarks.scorecard.rows import GROUPS, ROWS

_BATCH = 50  # draws to one R process: enough to hide its start, few enough to keep in memory


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scorecard", description=__doc__)
    option = parser.add_argument
    option("rows", nargs="*", help=f"names, patterns such as '5v5-*', or groups: {', '.join(GROUPS)}")
    option("--list", action="store_true", help="name the rows and stop")
    option("--draws", type=int, help="in place of each random row's own number")
    option("--first-seed", type=int, default=0)
    option("--jobs", type=int, default=os.cpu_count())
    option("--peers", nargs="+", choices=peers.METHODS, default=(), help="run these on the same draws")
    add_data_option(parser)
    arguments = parser.parse_args()
    matches = {word: GROUPS.get(word) or matching(ROWS, word) for word in arguments.rows or ["*"]}
    if unknown := [word for word, names in matches.items() if not names]:
        parser.error(f"no row matches {', '.join(unknown)}; --list names them")
    arguments.rows = list(dict.fromkeys(name for names in matches.values() for name in names))
    if arguments.draws is not None and arguments.draws < 2:
        parser.error("a standard error needs --draws 2 or more")
    return arguments


def describe(name: str, draws: pd.DataFrame, short: list[str]) -> str:
    row, lines = ROWS[name], summarise(draws)
    digits = 3 if not row.counted else 0 if lines["power"].max() > 100 else 1
    fdr, power = "{fdr:.3f}", "" if "null" in name else f"{{power:,.{digits}f}}"
    others = " / ".join(filter(None, [fdr, power]))
    if not row.fixed:
        fdr, power = fdr + " ± {fdr_se:.3f}", power and power + f" ± {{power_se:.{digits}f}}"
    cells = [
        f"`{name}`",
        str(draws["seed"].nunique()),
        *(form.format_map(lines.loc[OURS]) for form in (fdr, power)),
        f"{row.wrong or row.alpha:g}" + f" / {row.power:,g}" * bool(row.power),
        "; ".join(f"{method} {others.format_map(line)}" for method, line in lines.drop(OURS).iterrows()),
        ", ".join(short),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> int:
    arguments = parse()
    if arguments.list:
        print(*arguments.rows, sep="\n")
        return 0
    print("| row | draws | FDR | power | target | others: FDR / power | short |\n" + "| --- " * 7 + "|")
    short, nulls = [], []
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for name in arguments.rows:
            row, first = ROWS[name], arguments.first_seed
            seeds = range(row.draws) if row.fixed else range(first, first + (arguments.draws or row.draws))
            step = min(_BATCH, ceil(len(seeds) / arguments.jobs))
            batches = [seeds[start : start + step] for start in range(0, len(seeds), step)]
            draws = pd.concat(pool.map(partial(outcomes, name, arguments.data, arguments.peers), batches))
            missed = shortfalls(row, draws)
            print(describe(name, draws, missed), flush=True)
            short += [name] * bool(missed)
            if "null" in name and row.judged and (row.wrong or row.alpha) == 0.05:
                nulls.append(draws[draws["method"] == OURS].set_index("seed")["fdr"])
    if nulls:  # one null row is a weak test. Rows that share a seed share samples, so the seed is the unit
        by_seed = pd.concat(nulls).groupby("seed").mean()
        print(f"\nThe null rows together: FDR {by_seed.mean():.3f} ± {by_seed.sem():.3f}.")
        short += ["the null rows together"] * bool(by_seed.mean() - NOISE * by_seed.sem() > 0.05)
    print(f"\nShort: {', '.join(short) or 'none'}.")
    return int(bool(short))


if __name__ == "__main__":
    sys.exit(main())
