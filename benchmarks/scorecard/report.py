"""Prints the scorecard's figures as a Markdown table, and draws them."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.scorecard.measure import NOISE, OURS
from benchmarks.scorecard.rows import GROUPS, ROWS

# Each method's name, colour (Okabe and Ito's, which colour-blind readers can tell apart) and marker.
METHODS = {
    OURS: ("mvcars", "#0072B2", "o"),
    "bh": ("BH, same T", "#000000", "|"),
    "bh-plain": ("BH, no factors", "#999999", "d"),
    "limma": ("limma", "#E69F00", "s"),
    "ihw-level": ("IHW, level", "#009E73", "^"),
    "ihw-parent": ("IHW, parent's p", "#CC79A7", "v"),
}
_AXIS_END = {"fdr": 0.2, "power": 1.0}
_HEADINGS = {
    "simulated": "Simulated",
    "real": "Real noise",
    "unseen": "Other real noise",
    "hard": "Hard cases",
    "designs": "Designs",
    "kernel": "The published estimator",
}


def markdown(header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in (header, ["---"] * len(header), *lines))


def load(paths: Sequence[Path]) -> pd.DataFrame:
    """The figures by row and method. A later file replaces the rows that it shares with an earlier one."""
    figures = pd.DataFrame({"row": []})
    for path in paths:
        newer = pd.read_csv(path, sep="\t", dtype={"short": "str"}).fillna({"short": ""})
        figures = pd.concat([figures[~figures["row"].isin(newer["row"])], newer])
    return figures.set_index(["row", "method"])


def table(figures: pd.DataFrame, names: list[str]) -> str:
    """One line for each row. The other methods' cells are FDR / power, or the FDR alone with no signal."""
    others = [method for method in METHODS if method != OURS and method in figures.loc[names].index.unique(1)]

    def cells(name: str) -> list[str]:
        lines, signal = figures.loc[name], "null" not in name
        ours = lines.loc[OURS]
        target = f"{ours['target']:.2f}" if ours["target"] else ""
        gain = "{gain:+.3f} ± {gain_se:.3f}".format(**lines.loc["bh"]) if "bh" in lines.index else ""
        power = ["{power:.3f} ± {power_se:.3f}".format(**ours), target, gain] if signal else [""] * 3
        form = "{fdr:.3f} / {power:.3f}" if signal else "{fdr:.3f}"
        peers = [form.format(**lines.loc[method]) if method in lines.index else "" for method in others]
        label = f"`{name}`" + (f" (**short: {ours['short']}**)" if ours["short"] else "")
        return [label, f"{ours['draws']:.0f}", "{fdr:.3f} ± {fdr_se:.3f}".format(**ours), *power, *peers]

    header = ["row", "draws", "FDR", "power", "target", "gain on BH", *(METHODS[m][0] for m in others)]
    return markdown(header, map(cells, names))


def plot(figures: pd.DataFrame, path: Path) -> None:
    """The rows with signal, each beside its null twin if it has one."""
    measured = figures.index.unique("row")
    names = [name for name, row in ROWS.items() if name in measured and row.judged]
    twins = {f"{name}-null" for name in names}
    names = [name for name in names if name not in twins]
    with_signal = ["" if "null" in name else name for name in names]
    places = np.arange(len(names))
    figure = Figure(figsize=(10, 1.2 + 0.19 * len(names)), layout="constrained")
    nulls, fdr, power = figure.subplots(1, 3, sharey=True, width_ratios=[1, 1, 1.6])
    panels = {
        nulls: ("FDR with no signal", "fdr", [n if "null" in n else f"{n}-null" for n in names]),
        fdr: ("FDR with signal", "fdr", with_signal),
        power: ("Power", "power", with_signal),
    }
    for axes, (title, column, rows) in panels.items():
        for method in figures.index.unique("method"):
            label, colour, marker = METHODS[method]
            points = figures.xs(method, level="method").reindex(rows)
            ours = method == OURS
            axes.errorbar(
                points[column].clip(upper=_AXIS_END[column]),
                places,
                xerr=NOISE * points[f"{column}_se"] if ours else None,
                fmt=marker,
                color=colour,
                markerfacecolor=colour if ours else "none",
                markersize=7 if marker == "|" else 4.5,
                elinewidth=1,
                label=label,
                zorder=3 if ours else 2,
            )
        if column == "fdr":
            axes.vlines(
                [ROWS[name].alpha for name in names], places - 0.5, places + 0.5, "#D55E00", label="α"
            )
        axes.set_title(title, fontsize=10)
        axes.set_xlim(-0.02 * _AXIS_END[column], 1.02 * _AXIS_END[column])
        axes.grid(axis="y", color="#eeeeee")
    nulls.set_yticks(places, names, fontsize=8)
    nulls.set_ylim(len(names) - 0.5, -0.5)
    figure.legend(*fdr.get_legend_handles_labels(), loc="outside upper center", ncols=7, frameon=False)
    note = f"Bars are ± {NOISE} standard errors. An FDR above {_AXIS_END['fdr']} is drawn at the edge."
    figure.supxlabel(note, fontsize=9)
    with mpl.rc_context(
        {"svg.fonttype": "none", "svg.hashsalt": "scorecard"}
    ):  # small, and the same each time
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scorecard.report", description=__doc__)
    parser.add_argument("figures", nargs="+", type=Path, help="what the scorecard's --output wrote")
    parser.add_argument("--plot", type=Path, help="an SVG or PNG file to write")
    arguments = parser.parse_args()
    figures = load(arguments.figures)
    for group, rows in GROUPS.items():
        if names := [name for name in rows if name in figures.index.unique("row")]:
            print(f"### {_HEADINGS[group]}\n\n{table(figures, names)}\n")
    if arguments.plot:
        plot(figures, arguments.plot)


if __name__ == "__main__":
    main()
