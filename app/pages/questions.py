"""The comparison form's fields as a job's options, and back."""

import re
from collections.abc import Mapping
from typing import Any

from starlette.datastructures import ImmutableMultiDict

from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import quoted
from mvcars.model.options import Options

# The comparisons that have a box to tick. Any other is a line of text.
TICKED = ("all_pairs", "any", "interaction")
NAMED_LINE = re.compile(r"(?P<name>[^=`]+)=(?P<expression>.*)")
DECIMALS = ("alpha", "min_log2_fold_change")
SINGLE = (
    *("reference", "treatment", "slope", "subject", "pair", "rollup", "normalize"),
    *(*DECIMALS, "min_values", "method", "hidden_factors", "calibrate"),
)
SEVERAL = ("batch", "adjust", "exclude_samples")


def to_options(form: ImmutableMultiDict[str, Any], earlier: Mapping[str, Any]) -> Options:
    """What the form asks for. The options that it has no field for stay as an `earlier` job had them."""
    values = {name: value for name, value in earlier.items() if name not in (*SINGLE, "condition")}
    values |= {name: form[name] for name in SINGLE if form.get(name)}
    values |= {name: values[name].replace(",", ".") for name in DECIMALS if name in values}
    values |= {name: form.getlist(name) for name in SEVERAL}
    values["comparisons"] = _comparisons(form.getlist("ticked"), form.get("comparisons", ""))
    if columns := form.getlist("condition"):
        values["condition"] = columns if len(columns) > 1 else columns[0]
    if not any(values.get(name) for name in ("reference", "comparisons", "slope")):
        fix = "Choose a reference group, or another thing to test."
        raise InputError(Fault("Nothing is chosen to test.", fix, place="option reference"))
    return Options.checked(**values)


def to_fields(options: Options) -> dict[str, Any]:
    asked = options.comparisons
    pairs = asked.items() if isinstance(asked, dict) else zip(asked, asked, strict=True)
    lines = [expression if name == expression else f"{name} = {expression}" for name, expression in pairs]
    return options.model_dump() | {
        "ticked": [line for line in lines if line in TICKED],
        "comparisons": "\n".join(line for line in lines if line not in TICKED),
    }


def _comparisons(ticked: list[str], written: str) -> list[str] | dict[str, str]:
    named = dict(zip(ticked, ticked, strict=True))
    for line in filter(None, map(str.strip, written.splitlines())):
        match = NAMED_LINE.fullmatch(line)
        name, expression = map(str.strip, match.groups() if match else (line, line))
        if named.setdefault(name, expression) != expression:
            cause = f"Two comparisons are called {quoted(name)}."
            raise InputError(Fault(cause, "Give each its own name.", place="option comparisons"))
    return list(named) if list(named) == list(named.values()) else named
