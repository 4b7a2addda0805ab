"""The parameters that `mvcars run` and `mvcars submit` both take.

The options are derived from their models, so that a new one reaches the command line by itself.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from mvcars.cli.request import request_from
from mvcars.cli.terminal import exit_on_error
from mvcars.cli.wanted import Wanted
from mvcars.model.errors import Fault, InputError
from mvcars.model.options import Options, ReadOptions

PANELS: dict[type[BaseModel], str] = {Options: "What to compare", ReadOptions: "How to read the files"}
# What the help calls an option's value, where its type would say little.
METAVARS = {
    **dict.fromkeys(("reference", "treatment"), "GROUP"),
    **dict.fromkeys(("condition", "slope", "pair", "subject", "batch", "adjust", "rollup"), "COLUMN"),
    **dict.fromkeys(("method", "normalize", "gene_set_library", "quantity", "worksheet"), "NAME"),
    "comparisons": "[NAME=]TEST",
    "exclude_samples": "SAMPLE",
    "scale": "SCALE",
    "auxiliary_scale": "[NAME=]SCALE",
}


def takes_request(command: Callable[..., None]) -> Callable[..., None]:
    """Put the shared parameters in the place of a command's first two: a `Request` and a `Wanted`."""
    files = list(inspect.signature(request_from).parameters.values())[:-1]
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
            request = request_from(**values)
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


def _parameter(name: str, field: FieldInfo, panel: str) -> inspect.Parameter:
    """A model's field as an option. The model, not Typer, checks the value."""
    kind: Any = field.annotation
    default, text, metavar = field.default, field.description, METAVARS.get(name)
    if name == "auxiliary_scale":
        kind, default = list[str] | None, None
    elif any(get_origin(each) is tuple for each in (kind, *get_args(kind))):
        kind, default, text = list[str] | None, None, f"{text} Repeat it for several."
    flag = "--" + name.replace("_", "-")
    option = typer.Option(flag, help=text, metavar=metavar, rich_help_panel=panel, show_default=bool(default))
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
    )
