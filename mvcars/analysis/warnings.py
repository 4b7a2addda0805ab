"""What a user should know before trusting a result."""

from collections.abc import Iterator

import numpy as np

from mvcars.analysis.hints import sheet_hints
from mvcars.analysis.study import FittedStudy
from mvcars.arrays import divide
from mvcars.inputs.identity import MANY_ASTRAY
from mvcars.model.checks import Matching
from mvcars.model.findings import listed, quoted

# A difference in loading between the conditions that is worth a warning, in log2: a factor of 1.5.
LOADING_GAP = 0.58
# And one in the share of values that are missing.
MISSING_GAP = 0.05
# Among fewer samples, or where most do not match themselves best, one that is astray is often chance.
SAMPLES_TO_DOUBT_ONE = 12


def warnings(study: FittedStudy, unsettled: list[str]) -> list[str]:
    """`unsettled` names the iterations that ran out of steps."""
    options, weights = study.options, study.primary.matrix.sample_weights
    found = [
        *study.dataset.understood["warnings"],
        *study.plan.warnings,
        *sheet_hints(study),
        *_imbalance(study),
    ]
    for name, twins in study.astray.items():
        if pairs := [
            f"{study.plan.samples[one]} is like {study.plan.samples[twin]}" for one, twin in twins.items()
        ]:
            found.append(
                f"These samples of the view {quoted(name)} match other samples of the primary view than "
                f"their names say: {listed(pairs, 20)}. They may be mislabelled, or the same samples under "
                "other names. Their values in that view were not used; give both views the same ids for "
                "the same samples."
            )
    if weights is not None:
        bad = [f"{study.plan.samples[i]} ({weights[i]:.2g})" for i in np.argsort(weights) if weights[i] < 1]
        found.append(
            "These samples stray far more than the others, and were given less weight than 1: "
            f"{listed(bad, 10)}. Check them, and leave out with exclude_samples any that failed."
        )
    found += [
        f"The view {quoted(name)} did not help: no feature has a parent with values in the compared "
        "conditions."
        for name, family in study.families.items()
        if not any(
            (family.present & family.fit.estimate(h.contrast[0]).estimable).any()
            for h in study.plan.hypotheses
        )
    ]
    found += [
        f"The estimate of {name} did not converge, and its last step was used."
        for name in sorted(set(unsettled))
    ]
    if options.hidden_factors and not study.hidden_factors:
        found.append(
            "There are too few samples or features to learn hidden factors, so none was adjusted for."
        )
    if options.method == "kernel":
        found.append(
            "The kernel method reproduces the published estimator, which does not hold its FDR: "
            "it finds something in most data where nothing changed. Use the default method for results."
        )
    return found


def mismatch(matching: Matching, file: str, known_swaps: list[list[str]]) -> str | None:
    """The warning about the view in `file`, if it needs one. Reading it has warned of `known_swaps`."""
    known, samples = {sample for pair in known_swaps for sample in pair}, matching["samples"]
    astray = [sample for sample in samples[: matching["astray"]] if sample not in known]
    if len(astray) > MANY_ASTRAY * len(samples):
        closest = matching["closest"][samples.index(astray[0])]
        return (
            f"The samples of {file} look mislabelled: {matching['matched']:,} of {len(samples):,} match "
            f"themselves best in the primary view. {listed(astray)} are far more like other samples; for "
            f"example, {quoted(astray[0])} is most like the column {quoted(closest)}. "
            "Check the column names of both files."
        )
    if astray and len(samples) >= SAMPLES_TO_DOUBT_ONE and 2 * matching["matched"] > len(samples):
        return (
            f"Samples that do not match their own profile in {file}: {listed(astray, most=10)}. "
            "Check their labels and their quality."
        )
    return None


def _imbalance(study: FittedStudy) -> Iterator[str]:
    """Between the two of the compared groups that are furthest apart."""
    design, matrix = study.design, study.primary.matrix
    compared = np.any([each.involved[: design.groups] for each in study.plan.hypotheses], axis=0)
    if not compared.any():
        return
    names, members = (
        np.array(study.plan.groups, object)[compared],
        design.membership[compared] * (matrix.columns >= 0),
    )
    loading = divide(members @ matrix.offsets, members.sum(1))
    if np.ptp(loading) > LOADING_GAP and not matrix.counts:
        yield (
            f"The loading is unbalanced: the samples of {names[loading.argmin()]} have about "
            f"{2 ** -np.ptp(loading):.0%} of the signal of those of {names[loading.argmax()]}. Normalisation "
            "took this out; if it is the biology, as in a pull-down, use normalize=none."
        )
    missing = 1 - divide(study.coverage.seen[compared].mean(1), members.sum(1))
    if np.ptp(missing) > MISSING_GAP:
        yield (
            f"Missing values are unbalanced: {missing.min():.0%} in {names[missing.argmin()]} and "
            f"{missing.max():.0%} in {names[missing.argmax()]}. A weak feature may be absent from one "
            "condition for that reason alone."
        )
