"""The files and options that `mvcars run` and `mvcars submit` both take.

The options are derived from their models, so that a new one reaches the command line by itself.
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from mvcars.cli.terminal import exit_on_error
from mvcars.cli.wanted import Wanted
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import quoted
from mvcars.model.options import Options, ReadOptions

# `rna=counts.tsv` names a view, while `runs/day=2/counts.tsv` is a path.
NAMED = re.compile(r"([^=/\\]+)=(.+)", re.DOTALL)
# In `gain=KO - WT` the name is gain, while in "`dose=5` - none" the sign is part of a group's name.
NAMED_COMPARISON = re.compile(r"\s*([^=`]*[^=`\s])\s*=(.+)", re.DOTALL)
FILES_PANEL = "Input files"
PANELS: dict[type[BaseModel], str] = {Options: "What to compare", ReadOptions: "How to read the files"}


@dataclass(frozen=True)
class Request:
    """An analysis as the command line asks for it. Views are keyed by name."""

    primary: Path
    samples: Path | None
    auxiliary: dict[str, Path]
    parents: dict[str, Path]
    feature_data: Path | None
    gene_sets: Path | None
    reading: ReadOptions
    options: Options

    @property
    def paths(self) -> list[Path]:
        further = filter(None, (self.samples, self.feature_data, self.gene_sets))
        return [self.primary, *self.auxiliary.values(), *self.parents.values(), *further]


def takes_request(command: Callable[..., None]) -> Callable[..., None]:
    """Put the shared parameters in the place of a command's first two: a `Request` and a `Wanted`."""
    files = list(inspect.signature(_request).parameters.values())[:-1]
    options = [
        _parameter(name, field, panel)
        for model, panel in PANELS.items()
        for name, field in model.model_fields.items()
    ]
    outputs = list(inspect.signature(Wanted).parameters.values())
    own = list(inspect.signature(command).parameters.values())[2:]
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*files, *options, *outputs, *own)]

    @wraps(command)
    def with_request(**values: Any) -> None:
        own_values = {each.name: values.pop(each.name) for each in own}
        wanted = Wanted(**{each.name: values.pop(each.name) for each in outputs})
        with exit_on_error():
            request = _request(**values)
            wanted.check(request.paths)
            if wanted.gene_set_results and not (request.gene_sets or request.options.gene_set_library):
                fix = "Give some with --gene-sets or --gene-set-library."
                raise InputError(
                    Fault("There are no gene sets to test.", fix, place="option gene-set-results")
                )
            command(request, wanted, **own_values)

    with_request.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_request.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_request


def _file_option(text: str, metavar: str = "FILE") -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=FILES_PANEL, show_default=False)


def _request(
    primary: Annotated[Path, typer.Argument(help="The matrix or export to test.", show_default=False)],
    samples: Annotated[
        Path | None, _file_option("The sample sheet, unless the table holds the conditions.")
    ] = None,
    auxiliary: Annotated[
        list[str] | None, _file_option("A second view. Repeat it, with names, for several.", "[NAME=]FILE")
    ] = None,
    parents: Annotated[
        list[str] | None, _file_option("Each feature's parent in the view of that name.", "[NAME=]FILE")
    ] = None,
    feature_data: Annotated[Path | None, _file_option("Facts about each feature.")] = None,
    gene_sets: Annotated[Path | None, _file_option("Gene sets to test, as a GMT file.")] = None,
    **options: Any,
) -> Request:
    given = {name: value for name, value in options.items() if value is not None}
    if "auxiliary_scale" in given:
        scales = given["auxiliary_scale"]
        for_all = len(scales) == 1 and not NAMED.fullmatch(scales[0])
        given["auxiliary_scale"] = scales[0] if for_all else _by_view("auxiliary-scale", scales)
    if len(given.get("condition", ())) == 1:
        given["condition"] = given["condition"][0]
    if "comparisons" in given:
        given["comparisons"] = _comparisons(given["comparisons"])
    reading = {name: given.pop(name) for name in ReadOptions.model_fields if name in given}
    request = Request(
        primary,
        samples,
        {name: Path(path).expanduser() for name, path in _by_view("auxiliary", auxiliary or []).items()},
        {name: Path(path).expanduser() for name, path in _by_view("parents", parents or []).items()},
        feature_data,
        gene_sets,
        ReadOptions.checked(**reading),
        Options.checked(**given),
    )
    if absent := [path for path in request.paths if not path.is_file()]:
        raise InputError(*map(_not_a_file, absent))
    return request


def _not_a_file(path: Path) -> Fault:
    if path.exists():
        return Fault("This is a folder or a pipe.", "Give the path of a saved file.", str(path))
    return Fault("There is no such file.", "Check the path.", str(path))


def _by_view(option: str, values: list[str]) -> dict[str, str]:
    from mvcars.model.dataset import UNNAMED  # loads pandas, which `--help` does not need

    by_name: dict[str, str] = {}
    for value in values:
        named = None if Path(value).is_file() else NAMED.fullmatch(value)
        name, rest = named.groups() if named else (UNNAMED, value)
        if name in by_name:
            cause = f"The view {name} is given twice." if named else "It is given twice with no name."
            fix = f"Give each view its own name, as in --{option} rna={rest}."
            raise InputError(Fault(cause, fix, place=f"option {option}"))
        by_name[name] = rest
    return by_name


def _comparisons(values: list[str]) -> list[str] | dict[str, str]:
    """A list or, where any has a name, a mapping in which the others stand for their own names."""
    named = [NAMED_COMPARISON.fullmatch(value) for value in values]
    if not any(named):
        return values
    by_name: dict[str, str] = {}
    for value, found in zip(values, named, strict=True):
        name, expression = (part.strip() for part in (found.groups() if found else (value, value)))
        if name in by_name:
            cause = f"Two comparisons have the name {quoted(name)}."
            raise InputError(Fault(cause, "Give each its own.", place="option comparisons"))
        by_name[name] = expression
    return by_name


def _parameter(name: str, field: FieldInfo, panel: str) -> inspect.Parameter:
    """A model's field as an option. The model, not Typer, checks the value."""
    kind: Any = field.annotation
    default, text, metavar = field.default, field.description, None
    if name == "auxiliary_scale":
        kind, default, metavar = list[str] | None, None, "[NAME=]SCALE"
    elif any(get_origin(each) is tuple for each in (kind, *get_args(kind))):
        kind, default, text = list[str] | None, None, f"{text} Repeat it for several."
        metavar = "[NAME=]EXPRESSION" if name == "comparisons" else None
    flag = "--" + name.replace("_", "-")
    option = typer.Option(flag, help=text, metavar=metavar, rich_help_panel=panel, show_default=bool(default))
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
    )
