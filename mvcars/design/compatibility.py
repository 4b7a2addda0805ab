"""Options that cannot work together, or on this dataset, whatever its sheet says."""

from collections import Counter
from collections.abc import Sequence

from mvcars.inputs.tables.text import find_heading
from mvcars.model.dataset import Outline
from mvcars.model.design import Hypothesis
from mvcars.model.findings import Findings, counted, listed, quoted
from mvcars.model.options import Options

# With fewer features, the changed ones can move a sample's centre.
FEATURES_TO_NORMALIZE = 100
NOT_FOR_KERNEL = ("pair", "subject", "batch", "adjust", "slope", "hidden_factors", "min_log2_fold_change")


def check_settings(outline: Outline, options: Options, findings: Findings) -> None:
    check_normalization(outline.features, outline.controls, options, findings)
    if options.method == "kernel" and (asked := [name for name in NOT_FOR_KERNEL if getattr(options, name)]):
        findings.fault(
            f"The kernel method compares two independent groups, and takes no {' or '.join(asked)}.",
            "Use the adaptive method for this design.",
            place="option method",
        )
    if options.rollup:
        rollup_column(outline.row_labels, options.rollup, findings)


def check_normalization(features: int, controls: int, options: Options, findings: Findings) -> None:
    if options.normalize is None and features < FEATURES_TO_NORMALIZE:
        findings.fault(
            f"With {counted(features, 'feature')} (under {FEATURES_TO_NORMALIZE}) there is no safe "
            "default way to normalise.",
            "Set normalize to none if the values are already comparable, to controls if feature_data marks "
            "features that do not change, or to robust if most features do not change.",
            place="option normalize",
        )
    if options.normalize == "controls" and not controls:
        findings.fault(
            "No feature is marked as a control.",
            "Give feature_data with a column `control` that is true for the features that do not change.",
            place="option normalize",
        )


def rollup_column(labels: Sequence[str], name: str, findings: Findings) -> str:
    """The heading as the table spells it. It is empty after a fault."""
    at = labels.index(name) if name in labels else find_heading(labels, [name])
    if at is None:
        fix = f"Choose among {listed(labels)}." if labels else "Add a column that names each row's protein."
        cause = f"The primary table has no column {quoted(name)} to combine its rows by."
        findings.fault(cause, fix, place="option rollup")
    return "" if at is None else labels[at]


def check_hypotheses(hypotheses: Sequence[Hypothesis], options: Options, findings: Findings) -> None:
    if repeated := [name for name, count in Counter(h.name for h in hypotheses).items() if count > 1]:
        cause = f"Different comparisons are called {listed(repeated)}."
        findings.fault(cause, "Give each its own name.", place="option comparisons")
    if options.method == "kernel" and (
        names := [h.name for h in hypotheses if h.kind in ("contrast", "joint")]
    ):
        cause = f"The kernel method compares two groups, and cannot test {listed(names)}."
        findings.fault(cause, "Use the adaptive method for this design.", place="option method")
    if options.min_log2_fold_change and (names := [h.name for h in hypotheses if h.kind == "joint"]):
        findings.fault(
            f"The comparison {listed(names)} tests several coefficients, and has no one fold change.",
            "Run it in a job without min_log2_fold_change, or ask for all_pairs.",
            place="option min_log2_fold_change",
        )
