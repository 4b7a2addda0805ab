"""A summary in plain words, for the terminal, the report and the workbook.

A sentence that does not apply is empty.
"""

import json
from dataclasses import dataclass

from mvcars.model.findings import counted, listed, quoted
from mvcars.model.summary import ONE_SIDED, Calibration, ComparisonSummary, Summary
from mvcars.model.understood import ViewUnderstood


@dataclass(frozen=True)
class Terms:
    """What the parts of one comparison are called."""

    effect: str  # in a column's heading
    axis: str  # the same in full
    up: str
    down: str
    reference: str  # the two sides
    treatment: str


def terms(comparison: ComparisonSummary) -> Terms:
    sides = "the negative side", "the positive side"
    match comparison["kind"]:
        case "difference":
            reference, treatment = str(comparison["reference"]), str(comparison["treatment"])
            axis = f"log2 fold change, {treatment} over {reference}"
            return Terms(
                "log2 change", axis, f"Higher in {treatment}", f"Lower in {treatment}", reference, treatment
            )
        case "contrast":
            return Terms(
                "log2 contrast", f"log2 contrast: {comparison['name']}", "Positive", "Negative", *sides
            )
        case "slope":
            name = comparison["name"]
            axis = f"log2 change for each unit of {name}"
            return Terms("log2 slope", axis, f"Rising with {name}", f"Falling with {name}", *sides)
    return Terms("log2 range", "Range of the groups’ log2 levels", "Differing", "", *sides)


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def discoveries(number: int) -> str:
    return f"{number:,} {'discovery' if number == 1 else 'discoveries'}"


def reading(view: ViewUnderstood) -> str:
    quantity = f"quantity: {view['quantity']}; " if view["quantity"] else ""
    scale = f"{'log2' if view['scale'] == 'log' else view['scale']} ({view['scale_reason']})"
    rows = view.get("rows", "features").removesuffix("s")
    return (
        f"{view['file']}: {counted(view['features'], rows)} in {counted(view['samples'], 'sample')}; "
        f"format: {view['format']}; {quantity}scale: {scale}; "
        f"{view['share_missing']:.1%} missing"
    )


def settings(summary: Summary) -> str:
    options = summary["provenance"]["options"]
    return ", ".join(
        f"{name}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in options.items()
    )


def question(summary: Summary) -> str:
    """What one comparison asks, and of how many samples."""
    samples = summary["samples"]
    if summary["kind"] == "difference":
        treatment, reference = (counted(len(samples[side]), "sample") for side in ("treatment", "reference"))
        return f"{summary['treatment']} ({treatment}) against {summary['reference']} ({reference})"
    groups = [group for group in summary["groups"] if group in samples["groups"]] or samples["groups"]
    size = counted(sum(len(samples["groups"][group]) for group in groups), "sample")
    name, definition = summary["name"], summary["definition"]
    return f"{name if name == definition else f'{name}: {definition}'} ({size})"


def overview(summary: Summary) -> str:
    groups = summary["samples"]["groups"]
    samples = counted(sum(map(len, groups.values())), "sample")
    return (
        f"{counted(len(summary['comparisons']), 'comparison')} among {samples} in "
        f"{counted(len(groups), 'group')}, each at a false discovery rate of {percent(summary['alpha'])}."
    )


def counts_by_comparison(summary: Summary) -> dict[str, list[int | None]]:
    """The columns of a table with a row for each comparison."""
    rows = summary["comparisons"].values()
    has_views = bool(summary["inferred"]["auxiliaries"])
    columns: dict[str, list[int | None]] = {
        "tested": [each["tested"] for each in rows],
        "discoveries": [each["discoveries"] for each in rows],
        "up": [None if each["kind"] == "joint" else each["up"] for each in rows],
        "down": [None if each["kind"] == "joint" else each["down"] for each in rows],
        "by BH": [each["bh_discoveries"] for each in rows],
        "one view": [each["discoveries_without_auxiliary"] if has_views else None for each in rows],
        "beyond parent": [each["beyond_parent"] for each in rows],
        "gene sets": [each["gene_sets"]["distinct"] if "gene_sets" in each else None for each in rows],
    }
    return {name: counts for name, counts in columns.items() if any(n is not None for n in counts)}


def model_notes(summary: Summary) -> list[str]:
    """What was done beyond the plain model, for every comparison. Sample weights are among the warnings."""
    options, notes = summary["provenance"]["options"], []
    if rollup := options.get("rollup"):
        rows = counted(summary["inferred"]["primary"]["features"], "row")
        notes.append(
            f"The {rows} were combined by {quoted(rollup)} into {counted(summary['features'], 'feature')}."
        )
    if (correlation := summary["subject_correlation"]) is not None:
        subject = quoted(options["subject"])
        notes.append(f"Samples with the same {subject} were treated as correlated, at {correlation:.2f}.")
    if least := options.get("min_log2_fold_change"):
        notes.append(f"The test is for a log2 change of more than {least:g}, and not for any change.")
    return notes


def answer(summary: Summary) -> str:
    up, down, tested = summary["up"], summary["down"], counted(summary["tested"], "tested feature")
    among = f"among {tested}, at a false discovery rate of {percent(summary['alpha'])}"
    if not summary["discoveries"]:
        return f"No discoveries {among}."
    sides = f"in {summary['treatment']} than in {summary['reference']}"
    directions = {
        "difference": f": {up:,} higher and {down:,} lower {sides}",
        "contrast": f": the contrast is positive for {up:,} and negative for {down:,}",
        "slope": f": {up:,} rising and {down:,} falling with {summary['name']}",
        "joint": "",
    }
    return f"{discoveries(summary['discoveries'])} {among}{directions[summary['kind']]}."


def against_bh(summary: ComparisonSummary) -> str:
    test = "F" if summary["kind"] == "joint" else "t"
    usual = f"The usual test (BH: a moderated {test}-test with the Benjamini-Hochberg correction) finds"
    gained, lost, found = summary["gained"], summary["lost"], summary["bh_discoveries"]
    if not gained and not lost:
        return f"{usual} the same {found:,}." if found else f"{usual} none either."
    return f"{usual} {found:,}; against it, mvcars gained {gained:,} and lost {lost:,}."


def from_views(summary: Summary) -> str:
    """What the auxiliary views added, where there are any and the ranking was learnt."""
    views = len(summary["inferred"]["auxiliaries"])
    without = summary["discoveries_without_auxiliary"]
    added = summary["discoveries"] - without
    if not views or summary["fallback"] or not (added or without):
        return ""
    name, pronoun = ("the second view", "it") if views == 1 else ("the auxiliary views", "they")
    effect = f"added {added:,}" if added > 0 else f"cost {-added:,}" if added else "added none"
    return f"Without {name} mvcars finds {without:,}, so {pronoun} {effect}."


def beyond_parent(summary: ComparisonSummary) -> str:
    if not summary["with_parent"]:
        return ""
    beyond = summary["beyond_parent"] or 0
    rest = " The others may only follow it." if 0 < beyond < summary["with_parent"] else ""
    return (
        f"Of {discoveries(summary['with_parent'])} with a measured parent, {beyond:,} "
        f"{'is' if beyond == 1 else 'are'} shown to change beyond it, that is, differently from it.{rest}"
    )


def gene_sets(summary: ComparisonSummary) -> str:
    if "gene_sets" not in summary:
        return ""
    sets = summary["gene_sets"]
    among = f"among {counted(sets['tested'], 'tested gene set')}"
    if not sets["discoveries"]:
        return f"No discoveries {among}."
    folded = f"; {sets['distinct']:,} once overlapping sets are folded together"
    return f"{discoveries(sets['discoveries'])} {among}{folded * (sets['distinct'] < sets['discoveries'])}."


def strongest_sets(summary: ComparisonSummary) -> str:
    names = summary["gene_sets"]["strongest"] if "gene_sets" in summary else []
    return f"The sets that stand out most: {'; '.join(names)}." if names else ""


def one_sided(summary: ComparisonSummary) -> str:
    number = summary["one_condition_count"]
    if not number:
        return ""
    where = "in one condition" if summary["kind"] == "difference" else "on one side"
    untested = sum(summary["status_counts"].get(status, 0) for status in ONE_SIDED)
    tested = f"; {untested:,} of them could not be tested" if untested < number else ", and not tested"
    verb = "was" if number == 1 else "were"
    return f"{counted(number, 'feature')} {verb} seen {where} only{tested if untested else ''}."


def calibration(check: Calibration) -> str:
    return f"Calibration check: {check['message']}"


def cautions(summary: Summary) -> list[str]:
    """What a reader must know before using the numbers of any comparison."""
    by_reason: dict[str, list[str]] = {}
    for name, each in summary["comparisons"].items():
        if each["fallback"]:
            by_reason.setdefault(each["fallback"], []).append(name)
    notes = [
        reason if len(names) == len(summary["comparisons"]) else f"In {listed(names)}: {reason}"
        for reason, names in by_reason.items()
    ]
    if summary["method"] == "kernel":
        notes.append(
            "The kernel estimator is here to reproduce published work. It takes the features to be "
            "independent, and on real data its false discovery rate can be far above the stated one."
        )
    if summary["hidden_factors"]:
        notes.append(
            f"The analysis adjusted for {counted(summary['hidden_factors'], 'hidden factor')}. It asks which "
            "features changed beyond the patterns that many share, so a real change along one is not found."
        )
    return [*summary["warnings"], *notes]
