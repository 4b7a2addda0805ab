"""What real experiments add to two plain groups. Each function returns a new study with the same truth.

They take studies on the log scale whose views have the same samples.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from mvcars.arrays import Floats
from mvcars.simulate.truth import Seed, Study

# Nuisance effects, in log2 units, are larger than the noise, so that an analysis that ignores them shows it.
_NUISANCE_SD = 0.6
_LOADING_SD = 0.3
# A value's chance of being detected rises with its level, over about this many log2 units.
_DETECTION_BLUR = 2.0


def with_pairs(study: Study, seed: Seed) -> Study:
    """The i-th treated sample and the i-th control come from one patient."""
    patient = study.samples.groupby("condition").cumcount().to_numpy()
    return _with_categories(study, "patient", patient, seed).with_options(pair="patient")


def with_batches(study: Study, seed: Seed) -> Study:
    """Three batches, of which the first holds more of the treated samples and the last more controls."""
    place = study.samples.groupby("condition").cumcount().to_numpy() % 5
    batch = np.where(study.treated, np.take([0, 1, 2, 0, 0], place), np.take([0, 1, 2, 2, 2], place))
    return _with_categories(study, "batch", batch, seed).with_options(batch="batch")


def with_covariate(study: Study, seed: Seed) -> Study:
    """Every feature drifts with age, and the treated are older by one standard deviation."""
    rng = np.random.default_rng(seed)
    score = rng.standard_normal(len(study.samples)) + study.treated
    sheet = study.samples.assign(age=55 + 10 * score)
    return _with_nuisance(study, sheet, score[None, :], rng).with_options(adjust="age")


def with_loading(study: Study, seed: Seed, treated_offset: float = 0.0) -> Study:
    """Each primary sample is loaded at an amount of its own, the treated `treated_offset` log2 higher."""
    offsets = np.random.default_rng(seed).normal(treated_offset * study.treated, _LOADING_SD)
    return replace(study, primary=study.primary + offsets)


def with_missing(study: Study, seed: Seed, share: float = 0.2) -> Study:
    """That share of the primary values goes undetected, mostly the low ones."""
    signal = np.random.default_rng(seed).normal(study.primary.to_numpy(), _DETECTION_BLUR)
    return replace(study, primary=study.primary.mask(signal < np.quantile(signal, share)))


def _with_categories(study: Study, column: str, codes: np.ndarray, seed: Seed) -> Study:
    sheet = study.samples.assign(**{column: [f"{column}{code + 1}" for code in codes]})
    return _with_nuisance(study, sheet, np.eye(codes.max() + 1)[:, codes], np.random.default_rng(seed))


def _with_nuisance(study: Study, sheet: pd.DataFrame, terms: Floats, rng: np.random.Generator) -> Study:
    primary, auxiliary = (
        view + rng.normal(0, _NUISANCE_SD, (len(view), len(terms))) @ terms
        for view in (study.primary, study.auxiliary)
    )
    return replace(study, primary=primary, auxiliary=auxiliary, samples=sheet)
