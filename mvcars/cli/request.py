"""The analysis that a command line asks for: its files, and its options once they are checked."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from mvcars.model.errors import Fault, InputError
from mvcars.model.options import Options, ReadOptions
from mvcars.model.typed_comparisons import comparisons_from

# `rna=counts.tsv` names a view, while `runs/day=2/counts.tsv` is a path.
NAMED = re.compile(r"([^=/\\]+)=(.+)", re.DOTALL)
FILES_PANEL = "Input files"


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


def _file_option(text: str, metavar: str = "FILE") -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=FILES_PANEL, show_default=False)


def request_from(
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
        given["comparisons"] = comparisons_from(given["comparisons"])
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
