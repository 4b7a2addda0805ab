"""Ready-made studies."""

import numpy as np

from mvcars.simulate.designs import with_loading, with_missing
from mvcars.simulate.setting import Setting
from mvcars.simulate.simulation import draw
from mvcars.simulate.truth import Seed, Study

_EXAMPLE = Setting(features=5000, effect=2.8, coupling=1.5, factor_share=0.05)
_SWITCHED = 6  # changed proteins that fall below detection in one condition


def example(seed: Seed = 0) -> Study:
    """Log2 proteins and RNA of ten treated samples and ten controls, for 5,000 genes.

    As in a real study, the samples are loaded unequally, 8% of the protein values are missing, a few
    proteins are seen in one condition only, and one protein in twenty has no RNA.
    """
    rng = np.random.default_rng(seed)
    study = with_missing(with_loading(draw(_EXAMPLE, rng), rng), rng, share=0.08)
    primary = study.primary.round(3)
    switched = rng.choice(np.flatnonzero(study.truth), _SWITCHED, replace=False)
    for row, absent in zip(switched, [study.treated, ~study.treated] * (_SWITCHED // 2), strict=True):
        primary.iloc[row, np.flatnonzero(absent)] = np.nan
    auxiliary = study.auxiliary[rng.random(len(primary)) > 0.05].round(3)
    return Study(primary, auxiliary, study.samples, study.truth)


def vignette(seed: Seed = 0) -> Study:
    """The first setting in the vignette of R's CARS package, which has one view.

    There are 5,000 features, 50 treated samples with variance 1, and 60 controls with variance 2. A tenth of
    the features are changed, another tenth are present but unchanged, and the other means are zero.
    """
    treated = np.repeat([True, False], [50, 60])
    kind = np.repeat([0, 1, 2], [500, 500, 4000])
    means = np.where(treated, np.c_[[5, 4, 0]], np.c_[[3, 4, 0]])[kind] / np.sqrt(30)
    x = np.random.default_rng(seed).normal(means, np.where(treated, 1, np.sqrt(2)))
    return Study.of(x, np.full_like(x, np.nan), treated, kind == 0, options={"auxiliary": None})
