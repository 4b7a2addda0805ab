"""Pools: the reference channel of each TMT plex, and quality-control runs.

A pool is one mixture measured again and again: it is no condition, and has none of the biological variance.
Mixed from the study's own samples, it also repeats their noise, so that it cannot serve as an auxiliary.
"""

import re

import pandas as pd

from mvcars.design.groups import Groups

# A pool's name is made of these words and numbers alone, so that `siRNA pool` and `IRS1 KO` are conditions.
SURE = {"pool", "pools", "pooled", "bridge", "bridging", "mastermix", "qc"}
# These may also name a condition. They are a pool only where each batch has a channel or two of them.
LIKELY = {"ref", "reference", "norm", "mix", "standard", "gis", "irs"}
FILLERS = {"channel", "sample", "internal", "global", "common", "master", "plex", "tmt", "set"}
MOST_CHANNELS = 2

WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]")


def find_pools(groups: Groups, group: "pd.Series[str]", batches: pd.DataFrame) -> set[int]:
    """`group` and `batches` have a row for each sample in use."""
    words = {level: _pool_words(level) for level in set().union(*groups.cells)}
    named = [set[str]().union(*map(words.__getitem__, cell)) for cell in groups.cells]
    likely = {groups.names[at] for at, own in enumerate(named) if own & LIKELY}
    channels = set[str]().union(*(_in_each(batch, group, likely) for _, batch in batches.items() if likely))
    return {at for at, own in enumerate(named) if own & SURE or groups.names[at] in channels}


def _pool_words(level: str) -> set[str]:
    words = {word.lower() for word in WORD.findall(level)}
    return words if words <= SURE | LIKELY | FILLERS else set()


def _in_each(batch: "pd.Series[str]", group: "pd.Series[str]", names: set[str]) -> list[str]:
    """Those of the groups that have a channel or two in each of several batches."""
    among, batches = group.isin(names), batch.nunique()
    channels = batch[among].groupby(group[among]).value_counts().groupby(level=0)
    fits = (channels.size() == batches) & (channels.max() <= MOST_CHANNELS)
    return fits.index[fits].tolist() if batches > 1 else []
