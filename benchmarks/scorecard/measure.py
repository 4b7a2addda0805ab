"""Runs the draws of a row, sums them up, and judges them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import mvcars
from benchmarks.scorecard import peers
from benchmarks.scorecard.rows import ROWS, Row

OURS = "mvcars"
NOISE = 2  # a figure within this many standard errors of its target meets it
SHARE_OF_BH = 0.97  # of its power: the guard against shared noise can withhold a list that BH gives
# mvcars with a part taken away: the options that do so, and the column that makes the calls.
_LESSER = {
    "no factors": ({"hidden_factors": False}, "bh_q_value"),
    "one view": ({"auxiliary": None}, "q_value"),
}


def score(found: pd.Series, effect: pd.Series | None, truth: pd.Series) -> tuple[float, float]:
    """The share of the discoveries that are false, and the power.

    Where the truth is a sign, the wrong sign is false too, and the power is the number of right discoveries.
    """
    judged = truth.reindex(found.index[found]).dropna()
    signed = truth.dtype != bool
    right = ((np.sign(effect[judged.index]) == judged) & (judged != 0) if signed else judged).sum()
    return (len(judged) - right) / max(len(judged), 1), right / (1 if signed else max(truth.sum(), 1))


def outcomes(name: str, folder: Path, methods: Sequence[str], seeds: Iterable[int]) -> pd.DataFrame:
    """Each draw's `score`, for mvcars, BH on the same statistic, and the peers in `methods`."""
    row, records, waiting = ROWS[name], [], []
    for seed in seeds:
        arguments, truth = row.draw(folder, seed)
        table = mvcars.analyze(**arguments).table
        calls = {OURS: table[row.column]}
        if row.column == "q_value":  # else the other methods answer another question
            calls["BH"] = table["bh_q_value"]
            if methods and (task := peers.Task.like(arguments)):
                waiting.append((task, seed, truth))
        if row.rival[0] in _LESSER:
            options, column = _LESSER[row.rival[0]]
            calls[row.rival[0]] = mvcars.analyze(**arguments | options).table[column]
        effect = table.get("log2_fold_change")
        records += [(seed, method, *score(q <= row.alpha, effect, truth)) for method, q in calls.items()]

    tables = peers.run([task for task, _, _ in waiting], methods) if waiting else []
    for (_, seed, truth), table in zip(waiting, tables, strict=True):
        for method, part in table.groupby("method", sort=False):
            records.append((seed, method, *score(part["q_value"] <= row.alpha, part["effect"], truth)))
    return pd.DataFrame(records, columns=["seed", "method", "fdr", "power"])


def summarise(draws: pd.DataFrame) -> pd.DataFrame:
    """Each method's `fdr` and `power`, with their standard errors."""
    by_method = draws.drop(columns="seed").groupby("method", sort=False)
    return by_method.mean().join(by_method.sem().fillna(0).add_suffix("_se"))


def shortfalls(row: Row, draws: pd.DataFrame, noise: float = NOISE) -> list[str]:
    """Where mvcars misses the row's targets. Contrasts from a fixed list are allowed no noise."""

    def below(excess: pd.Series) -> bool:
        return excess.mean() + (0 if row.fixed else noise * excess.sem()) < 0

    fdr, power = (draws.pivot(index="seed", columns="method", values=each) for each in ("fdr", "power"))
    missed = {
        "FDR": below((row.wrong or row.alpha) - fdr[OURS]),
        "power": below(power[OURS] - row.power),
    }
    if "BH" in power:
        missed["below BH"] = below(power[OURS] - SHARE_OF_BH * power["BH"])
    rival, multiple = row.rival
    if rival in power:
        missed[f"below {rival}"] = below(power[OURS] - multiple * power[rival])
    return [what for what, short in missed.items() if short and row.judged]
