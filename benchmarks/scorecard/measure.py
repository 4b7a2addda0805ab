"""Runs the draws of a row, sums them up, and judges them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

import mvcars
from benchmarks.scorecard import peers
from benchmarks.scorecard.rows import ROWS, Row

OURS = "mvcars"
NOISE = 2  # a figure within this many standard errors of its target meets it


def outcomes(name: str, folder: Path, methods: Sequence[str], seeds: Iterable[int]) -> pd.DataFrame:
    """Each draw's share of false discoveries and its power, for mvcars, BH and the peers in `methods`."""
    row, records, tasks = ROWS[name], [], []
    truths: dict[int, pd.Series] = {}

    def score(seed: int, method: str, q_values: pd.Series) -> None:
        truth = truths[seed]
        found = truth[q_values.index[q_values <= row.alpha]]
        fdr = (~found).sum() / max(len(found), 1)
        records.append((seed, method, fdr, found.sum() / max(truth.sum(), 1)))

    for seed in seeds:
        study = row.study(seed, folder)
        truths[seed] = study.truth
        result = mvcars.analyze(**study.arguments)
        calls = result.table[row.column].dropna()
        if row.column.endswith("p_value"):
            calls = pd.Series(false_discovery_control(calls), calls.index)
        score(seed, OURS, calls)
        if row.column != "q_value":  # the other methods answer another question
            continue
        score(seed, "bh", result.table["bh_q_value"])
        if row.rival[0] == "bh-plain":
            plain = mvcars.analyze(**study.with_options(hidden_factors=False).arguments)
            score(seed, "bh-plain", plain.table["bh_q_value"])
        if row.rival[0] == "one-view":
            score(
                seed,
                "one-view",
                mvcars.analyze(**study.with_options(auxiliary=None).arguments).table["q_value"],
            )
        if methods:
            tasks.append(peers.Task.like(result))

    if tasks:
        for seed, table in zip(truths, peers.run(tasks, methods), strict=True):
            for method in table.columns.intersection(list(methods)):
                score(seed, method, table[method])
    return pd.DataFrame(records, columns=["seed", "method", "fdr", "power"])


def summarise(name: str, draws: pd.DataFrame) -> pd.DataFrame:
    """One line for each method. `gain` is the power of mvcars less the method's, draw by draw."""
    row = ROWS[name]
    ours = draws[draws["method"] == OURS].set_index("seed")["power"]
    figures = draws.assign(gain=draws["seed"].map(ours) - draws["power"]).drop(columns="seed")
    by_method = figures.groupby("method", sort=False)
    lines = by_method.mean().join(by_method.sem().add_suffix("_se"))
    lines = lines[[figure + suffix for figure in ("fdr", "power", "gain") for suffix in ("", "_se")]]
    rival, multiple = row.rival
    target = row.power if multiple == 1 else multiple * lines["power"][rival]
    lines.loc[OURS, "target"] = target
    lines.loc[OURS, "short"] = ", ".join(_shortfalls(row, lines)) if row.judged else ""
    head = {"row": name, "alpha": row.alpha, "draws": len(ours), "first_seed": ours.index.min()}
    return lines.reset_index().assign(**head)[[*head, "method", *lines.columns]]


def _shortfalls(row: Row, lines: pd.DataFrame) -> Iterable[str]:
    ours = lines.loc[OURS]
    if ours["fdr"] - NOISE * ours["fdr_se"] > row.alpha:
        yield "FDR"
    if ours["power"] + NOISE * ours["power_se"] < ours["target"]:
        yield "power"
    for rival in lines.index.intersection(["bh", row.rival[0]]).unique():
        if lines["gain"][rival] < 0:
            yield f"below {rival}"


def pooled_null_fdr(lines: pd.DataFrame) -> tuple[float, float]:
    """The mean FDR of the judged null rows at α = 0.05, and its standard error. One row is a weak test."""
    judged = lines["row"].map(lambda name: ROWS[name].judged and "null" in name)
    nulls = lines[judged & (lines["method"] == OURS) & (lines["alpha"] == 0.05)]
    count = max(len(nulls), 1)
    return nulls["fdr"].sum() / count, float(np.linalg.norm(nulls["fdr_se"])) / count
