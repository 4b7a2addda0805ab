"""A job's options, checked against the sample sheet."""

from collections import Counter

import numpy as np

from mvcars.inputs.covariates import check_estimable, encode_design, pairing_hints
from mvcars.inputs.samples.sheet import Column, condition_column, sheet_columns
from mvcars.inputs.tables.text import find_heading
from mvcars.model.dataset import Contrast, Outline
from mvcars.model.findings import Findings, counted, listed, quoted
from mvcars.model.options import Options

# With fewer features, the changed ones can move a sample's centre.
FEATURES_TO_NORMALIZE = 100
# Columns or conditions that a message offers to choose from.
CHOICES = 30


def plan(outline: Outline, options: Options) -> Contrast:
    """The comparison that the options ask for, or an InputError with everything that prevents it."""
    findings = Findings()
    sheet = sheet_columns(outline.sheet)
    normalize = _normalization(outline, options, findings)
    _check_method(options, findings)
    excluded = _excluded(outline, options, findings)
    pair = _columns(sheet, "pair", (options.pair,) if options.pair else (), findings)
    batches = _columns(sheet, "batch", options.batch, findings)
    numbers = _columns(sheet, "adjust", options.adjust, findings)
    default = condition_column(list(sheet)) if options.condition == "condition" else None
    named = _columns(sheet, "condition", (default or options.condition,), findings)
    if not named:
        findings.raise_faults()
    [conditions] = named.values()
    present = sorted(
        {conditions[sample] or "" for sample in outline.samples if sample not in excluded} - {""}
    )
    reference, treatment = _conditions(present, options, findings)
    if not (reference and treatment):
        findings.raise_faults()

    measured = set(outline.samples).union(*outline.auxiliary_samples.values())
    needed = named | pair | batches | numbers
    left_out = {}
    for sample, condition in conditions.items():
        if sample in excluded:
            left_out[sample] = "excluded by exclude_samples"
        elif sample not in measured:
            left_out[sample] = "no values in any view"
        elif condition not in (reference, treatment, None):
            left_out[sample] = f"in another condition ({condition})"
        elif lacking := [name for name, column in needed.items() if column[sample] is None]:
            left_out[sample] = f"no {lacking[0]} in the sheet"
    for column in pair.values():
        sizes = Counter(value for sample, value in column.items() if sample not in left_out)
        # Where no sample has a partner the column is no pairing, which the design's check explains.
        if max(sizes.values(), default=0) > 1:
            alone = [s for s, value in column.items() if s not in left_out and sizes[value] == 1]
            left_out |= dict.fromkeys(alone, "no partner in its pair")
    samples = sorted(conditions.keys() - left_out.keys())

    treated = np.array([conditions[sample] == treatment for sample in samples], bool)
    in_primary = np.isin(samples, outline.samples)
    enough = _check_sizes(outline, options, conditions, (reference, treatment), left_out, findings)
    design = encode_design(samples, pair, batches, numbers, findings) if enough else None
    if design:
        check_estimable(design, treated, in_primary, findings)
    findings.raise_faults()
    assert design

    if not pair:
        unused = {name: column for name, column in sheet.items() if name not in needed}
        findings.warnings += pairing_hints(
            unused, np.compress(in_primary, samples).tolist(), treated[in_primary]
        )
    return Contrast(
        reference,
        treatment,
        tuple(samples),
        treated,
        design.pairs,
        design.covariates,
        normalize,
        dict(sorted(left_out.items())),
        tuple(findings.warnings),
    )


def _normalization(outline: Outline, options: Options, findings: Findings) -> str:
    if options.normalize is None and outline.features < FEATURES_TO_NORMALIZE:
        findings.fault(
            f"With {counted(outline.features, 'feature')} (under {FEATURES_TO_NORMALIZE}) there is no safe "
            "default way to normalise.",
            "Set normalize to none if the values are already comparable, to controls if feature_data marks "
            "features that do not change, or to robust if most features do not change.",
            place="option normalize",
        )
    if options.normalize == "controls" and not outline.controls:
        findings.fault(
            "No feature is marked as a control.",
            "Give feature_data with a column `control` that is true for the features that do not change.",
            place="option normalize",
        )
    return options.normalize or "robust"


def _check_method(options: Options, findings: Findings) -> None:
    asked = [name for name in ("pair", "batch", "adjust", "hidden_factors") if getattr(options, name)]
    if options.method == "kernel" and asked:
        findings.fault(
            f"The kernel method compares two independent groups, and takes no {' or '.join(asked)}.",
            "Use the adaptive method for this design.",
            place="option method",
        )


def _excluded(outline: Outline, options: Options, findings: Findings) -> set[str]:
    excluded = {sample.strip() for sample in options.exclude_samples}
    if excluded and (unknown := sorted(excluded.difference(outline.sheet.index))):
        fix = f"Use the sheet's ids: {listed(outline.sheet.index)}."
        findings.fault(f"The sheet has no sample {listed(unknown)}.", fix, place="option exclude_samples")
    return excluded


def _columns(
    sheet: dict[str, Column], option: str, names: tuple[str, ...], findings: Findings
) -> dict[str, Column]:
    """The sheet's columns that an option names."""
    header, found = list(sheet), {}
    for name in names:
        column = header.index(name) if name in sheet else find_heading(header, [name])
        if column is None:
            fix = f"Set {option} to one of its columns: {listed(header, CHOICES)}."
            findings.fault(f"The sheet has no column {quoted(name)}.", fix, place=f"option {option}")
        else:
            found[header[column]] = sheet[header[column]]
    return found


def _conditions(present: list[str], options: Options, findings: Findings) -> tuple[str, str]:
    """The reference and the treatment, as the sheet spells them. One that has a fault is empty."""
    choices = listed(present, CHOICES)

    def spelt(option: str, name: str) -> str:
        alike = [name] if name in present else [each for each in present if _same(each, name)]
        if len(alike) == 1:
            return alike[0]
        cause = f"No sample in use has the condition {quoted(name)}."
        findings.fault(cause, f"Choose among {choices}.", place=f"option {option}")
        return ""

    if len(present) < 2:
        cause = f"A comparison needs two conditions, and the samples in use have {choices}."
        findings.fault(cause, "Check the sheet's conditions and its sample ids.", place="option condition")
        return "", ""
    if options.reference:
        reference = spelt("reference", options.reference)
    else:
        reference = ""
        fix = f"Set reference to the baseline among {choices}."
        findings.fault("The reference condition is not given.", fix, place="option reference")
    others = [each for each in present if each != reference]
    treatment = spelt("treatment", options.treatment) if options.treatment else others[0]
    slips = [
        f"The conditions {quoted(each)} and {quoted(used)} are taken as different. If they are one, "
        "spell them alike in the sheet."
        for used in (reference, treatment)
        for each in present
        if each != used and _same(each.rstrip("."), used)
    ]
    findings.warnings += slips
    if not options.treatment and len(present) > 2:
        fix = f"Set treatment to the one to compare with the reference: {listed(others, CHOICES)}."
        cause = f"There are {len(present)} conditions."
        findings.fault(cause, " ".join([fix, *slips]), place="option treatment")
        return reference, ""
    if reference and treatment == reference:
        fix = f"Set treatment to another condition: {listed(others, CHOICES)}."
        findings.fault("The treatment is the reference.", fix, place="option treatment")
        return reference, ""
    return reference, treatment


def _same(one: str, other: str) -> bool:
    """Whether two conditions differ only by case, outer spaces, or as 1 and 1.0 do."""
    return len({name.strip().casefold().removesuffix(".0") for name in (one, other)}) == 1


def _check_sizes(
    outline: Outline,
    options: Options,
    conditions: Column,
    compared: tuple[str, str],
    left_out: dict[str, str],
    findings: Findings,
) -> bool:
    """Whether both conditions have enough samples."""

    def size(samples: tuple[str, ...], condition: str) -> int:
        return sum(conditions[sample] == condition and sample not in left_out for sample in samples)

    for condition in compared:
        if (number := size(outline.samples, condition)) < options.min_values:
            lost = [f"{s} ({why})" for s, why in left_out.items() if conditions[s] == condition]
            findings.fault(
                f"The condition {quoted(condition)} has {counted(number, 'sample')} in the primary view"
                + (f", after leaving out {listed(lost)}." if lost else "."),
                "Each condition needs at least 2 samples (replicates), to estimate the noise."
                if number < 2
                else f"Lower min_values from {options.min_values} to {number} or less.",
            )
        findings.warnings += [
            f"The view {quoted(name)} has fewer than 2 samples of {quoted(condition)}, so it can help little."
            for name, samples in outline.auxiliary_samples.items()
            if size(samples, condition) < 2
        ]
    return all(size(outline.samples, condition) >= options.min_values for condition in compared)
