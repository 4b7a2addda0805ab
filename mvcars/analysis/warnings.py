"""What a user should know before trusting a result."""

from collections.abc import Iterator

import numpy as np

from mvcars.model.dataset import Contrast, Dataset
from mvcars.model.options import Options
from mvcars.stats.problem import Measured

# A difference in loading between the conditions that is worth a warning, in log2: a factor of 1.5.
LOADING_GAP = 0.58
# And one in the share of values that are missing.
MISSING_GAP = 0.05


def warnings(dataset: Dataset, contrast: Contrast, options: Options, measured: Measured) -> list[str]:
    found = [*dataset.understood["warnings"], *contrast.warnings, *_imbalance(contrast, measured)]
    found += [
        f"The view {name!r} did not help: no tested feature has a parent with values in both conditions."
        for name, family in measured.families.items()
        if not family.usable.any()
    ]
    if options.hidden_factors and not measured.problem.hidden_factors:
        found.append(
            "There are too few samples or features to learn hidden factors, so none was adjusted for."
        )
    if options.method == "kernel":
        found.append(
            "The kernel method reproduces the published estimator, which does not hold its FDR: "
            "it finds something in most data where nothing changed. Use the default method for results."
        )
    return found


def _imbalance(contrast: Contrast, measured: Measured) -> Iterator[str]:
    problem, names, missing = measured.problem, (contrast.reference, contrast.treatment), measured.missing
    loading = problem.design.conditions @ problem.primary.matrix.offsets / problem.samples
    if np.ptp(loading) > LOADING_GAP and not problem.primary.matrix.counts:
        yield (
            f"The loading is unbalanced: the samples of {names[loading.argmin()]} have about "
            f"{2 ** -np.ptp(loading):.0%} of the signal of those of {names[loading.argmax()]}. Normalisation "
            "took this out; if it is the biology, as in a pull-down, use normalize=none."
        )
    if np.ptp(missing) > MISSING_GAP:
        yield (
            f"Missing values are unbalanced: {missing[0]:.0%} in {names[0]} and {missing[1]:.0%} in "
            f"{names[1]}. A weak feature may be absent from one condition for that reason alone."
        )
