"""The comparison form's fields as a job's options, and back."""

from typing import Any

from starlette.datastructures import ImmutableMultiDict

from mvcars.model.errors import Fault, InputError
from mvcars.model.options import Options
from mvcars.model.typed_comparisons import comparisons_from

VS_REFERENCE = "vs_reference"
# The comparisons that have a box to tick. Any other is a line of text.
TICKED = (VS_REFERENCE, "all_pairs", "any", "interaction")
DECIMALS = ("alpha", "min_log2_fold_change")
SINGLE = (
    *("slope", "subject", "pair", "rollup", "normalize"),
    *(*DECIMALS, "min_values", "min_set_size", "method", "hidden_factors", "calibrate"),
)
SEVERAL = ("batch", "adjust", "gene_set_library", "exclude_samples")


def to_options(form: ImmutableMultiDict[str, Any], earlier: Options) -> Options:
    """What the form asks for. The options that it has no field for stay as they were `earlier`."""
    values = earlier.model_dump(exclude=set(SINGLE))
    values |= {name: form[name] for name in SINGLE if form.get(name)}
    values |= {name: values[name].replace(",", ".") for name in DECIMALS if name in values}
    values |= {name: form.getlist(name) for name in SEVERAL}
    values |= _tests(form)
    if values["reference"] or values["comparisons"]:
        values["condition"] = _condition(form.getlist("condition"))
    elif not form.get("slope"):
        fix = "Choose a reference group, or another thing to test."
        raise InputError(Fault("Nothing is chosen to test.", fix, place="option reference"))
    elif earlier.reference or earlier.comparisons:
        del values["condition"]  # a slope alone goes through all the samples
    return Options.checked(**values)


def to_fields(options: Options) -> dict[str, Any]:
    asked = options.comparisons
    pairs = asked.items() if isinstance(asked, dict) else zip(asked, asked, strict=True)
    lines = [expression if name == expression else f"{name} = {expression}" for name, expression in pairs]
    if options.treatment or (not asked and (options.reference or not options.slope)):
        lines.append(VS_REFERENCE)
    return options.model_dump() | {
        "ticked": [line for line in lines if line in TICKED],
        "comparisons": "\n".join(line for line in lines if line not in TICKED),
    }


def _tests(form: ImmutableMultiDict[str, Any]) -> dict[str, Any]:
    """`reference`, `treatment` and `comparisons`, as a program would write them."""
    ticked = [name for name in form.getlist("ticked") if name != VS_REFERENCE]
    written, reference = form.get("comparisons", "").strip(), form.get("reference") or None
    against = VS_REFERENCE in form.getlist("ticked")
    treatment = (against and form.get("treatment")) or None
    if not (ticked or written or against):
        reference = None
    elif (ticked or written) and against and reference and not treatment:
        ticked.insert(0, VS_REFERENCE)  # beside other comparisons, a reference alone only turns the pairs
    comparisons = comparisons_from([*ticked, *filter(str.strip, written.splitlines())])
    return {"reference": reference, "treatment": treatment, "comparisons": comparisons}


def _condition(columns: list[str]) -> str | list[str]:
    if not columns:
        fix = "Tick the column that holds the conditions."
        raise InputError(Fault("The samples are not in groups.", fix, place="option condition"))
    return columns if len(columns) > 1 else columns[0]
