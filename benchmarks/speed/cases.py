"""Simulated inputs of each shape that is timed. Each function returns the arguments of `mvcars.analyze`."""

from math import inf
from typing import Any

import numpy as np
import pandas as pd

from mvcars import simulate
from mvcars.simulate import Setting

Arguments = dict[str, Any]

COHORT = Setting("sparse", features=5000, sizes=(50, 60), changed=0.04, variance_df=inf)
PLEX = 10


def two_views(features: int, size: int, seed: int, **setting: Any) -> Arguments:
    return simulate.draw(Setting(features=features, sizes=(size, size), **setting), seed).arguments


def one_view(features: int, size: int, seed: int, **setting: Any) -> Arguments:
    arguments = two_views(features, size, seed, **setting)
    return {name: value for name, value in arguments.items() if not name.startswith("auxiliary")}


def with_gaps(arguments: Arguments, seed: int, share: float = 0.2) -> Arguments:
    """That share of the values is lost, mostly the low ones."""
    signal = np.random.default_rng(seed).normal(arguments["primary"], 2)
    return arguments | {"primary": arguments["primary"].mask(signal < np.quantile(signal, share))}


def groups(features: int, count: int, size: int, seed: int) -> Arguments:
    """A tenth of the features differ between the groups, of which the first two are compared."""
    rng, arguments = np.random.default_rng(seed), one_view(features, count * size // 2, seed, changed=0)
    group = np.arange(count * size) % count
    changes = rng.normal(0, 0.8, (features, count)) * (rng.random((features, 1)) < 0.1)
    return arguments | {
        "primary": arguments["primary"] + changes[:, group],
        "samples": arguments["samples"].assign(condition=[f"g{each}" for each in group]),
        "reference": "g0",
        "treatment": "g1",
    }


def asking(arguments: Arguments, comparisons: str) -> Arguments:
    return arguments | {"reference": None, "treatment": None, "comparisons": comparisons}


def subjects(features: int, samples: int, seed: int) -> Arguments:
    """Each subject gives three samples, all in one condition."""
    return _blocked(one_view(features, samples // 2, seed), "subject", np.arange(samples) // 3, seed)


def plexes(features: int, count: int, seed: int) -> Arguments:
    """Each plex holds both conditions, and lacks a fifth of the features, mostly the weak ones."""
    plex = np.arange(count * PLEX) % count
    arguments = _blocked(one_view(features, count * PLEX // 2, seed), "batch", plex, seed)
    signal = np.random.default_rng(seed).normal(arguments["primary"].mean(axis=1), 2, (count, features)).T
    return arguments | {"primary": arguments["primary"].mask((signal < np.quantile(signal, 0.2))[:, plex])}


def precursors(rows: int, samples: int, seed: int) -> Arguments:
    """Twenty for each protein on average, with gaps. `rollup="protein"` combines them."""
    rng, arguments = np.random.default_rng(seed), one_view(rows // 20, samples // 2, seed)
    proteins = arguments["primary"]
    sizes = rng.exponential(1, len(proteins))
    own = proteins.iloc[np.sort(rng.choice(len(proteins), rows, p=sizes / sizes.sum()))]
    values = own + rng.normal(0, 1.5, (rows, 1)) + rng.normal(0, 0.3, own.shape)
    values = with_gaps({"primary": values.set_axis([f"P{row}" for row in range(rows)])}, seed)["primary"]
    return arguments | {"primary": values.assign(protein=own.index)}


def with_facts(arguments: Arguments, columns: int, seed: int) -> Arguments:
    features = arguments["primary"].index
    facts = np.random.default_rng(seed).normal(size=(len(features), columns))
    return arguments | {"feature_data": pd.DataFrame(facts, features).add_prefix("fact")}


def _blocked(arguments: Arguments, option: str, block: np.ndarray, seed: int) -> Arguments:
    effects = np.random.default_rng(seed).normal(0, 0.4, (len(arguments["primary"]), block.max() + 1))
    return arguments | {
        "primary": arguments["primary"] + effects[:, block],
        "samples": arguments["samples"].assign(block=[f"b{each}" for each in block]),
        option: "block",
    }
