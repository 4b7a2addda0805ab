"""Pools: the reference channel of each TMT plex, and quality-control runs.

A pool is one mixture measured again and again: it is no condition, and has none of the biological variance.
Mixed from the study's own samples, it also repeats their noise, so that it cannot serve as an auxiliary.
"""

import re
from collections import Counter
from collections.abc import Mapping

from mvcars.design.groups import Groups
from mvcars.inputs.samples.sheet import Column

# A pool's name is made of these words and numbers alone, so that `siRNA pool` and `IRS1 KO` are conditions.
SURE = {"pool", "pools", "pooled", "bridge", "bridging", "mastermix", "qc"}
# These may also name a condition. They are a pool only where each batch has a channel or two of them.
LIKELY = {"ref", "reference", "norm", "mix", "standard", "gis", "irs"}
FILLERS = {"channel", "sample", "internal", "global", "common", "master", "plex", "tmt", "set"}
MOST_CHANNELS = 2

WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]")


def find_pools(groups: Groups, group: Mapping[str, str], batches: list[Column]) -> set[int]:
    """`group` has each sample in use."""
    words = {level: _pool_words(level) for level in set().union(*groups.cells)}
    named = [set[str]().union(*map(words.__getitem__, cell)) for cell in groups.cells]
    likely = {groups.names[at] for at, own in enumerate(named) if own & LIKELY}
    channels = set[str]().union(*(_in_each(batch, group, likely) for batch in batches if likely))
    return {at for at, own in enumerate(named) if own & SURE or groups.names[at] in channels}


def _pool_words(level: str) -> set[str]:
    words = {word.lower() for word in WORD.findall(level)}
    return words if words <= SURE | LIKELY | FILLERS else set()


def _in_each(batch: Column, group: Mapping[str, str], names: set[str]) -> list[str]:
    """Those of the groups that have a channel or two in each of several batches."""
    sizes = Counter((name, batch[sample]) for sample, name in group.items() if name in names)
    values = {batch[sample] for sample in group} - {None}
    return [n for n in names if len(values) > 1 and all(0 < sizes[n, v] <= MOST_CHANNELS for v in values)]
