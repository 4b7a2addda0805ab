"""Writing a job's results into a file, in a capped process."""

from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from mvcars.inputs.storage import load_dataset
from mvcars.jobs.child import Context
from mvcars.jobs.models import JobRecord
from mvcars.jobs.records import dataset_file
from mvcars.jobs.store import disk_errors
from mvcars.model.errors import Fault, InputError
from mvcars.model.result import Comparison, Result
from mvcars.outputs import tables
from mvcars.outputs.report import render_report
from mvcars.outputs.stored_result import load_comparison, load_result


def render(context: Context, path: Path, writer: Any, job: JobRecord, *arguments: Any) -> Any:
    """Run one of the writers below into a file."""
    with disk_errors(), path.open("wb") as file:
        return writer(context, job, file, *arguments)


def write_results(
    context: Context,
    job: JobRecord,
    file: BinaryIO,
    extension: str,
    name: str | None,
    filters: dict[str, Any],
    rows: slice,
) -> int:
    """Returns how many rows pass the filters."""
    table = tables.select(_comparison(context, job, name).table, **filters)
    tables.write_table(table.iloc[rows], extension, file)
    return len(table)


def write_normalized(context: Context, job: JobRecord, file: BinaryIO, extension: str, view: str) -> None:
    result = _result(context, job)
    if view not in (views := result.diagnostics["offsets"]):
        raise InputError(Fault("The dataset has no such view.", f"Use {', '.join(views)}.", place="view"))
    tables.write_table(result.normalized(view), extension, file)


def write_ranks(context: Context, job: JobRecord, file: BinaryIO, name: str | None) -> None:
    tables.write_ranks(_comparison(context, job, name).table, file)


def write_report(context: Context, job: JobRecord, file: BinaryIO) -> None:
    file.write(render_report(_result(context, job)))


def _comparison(context: Context, job: JobRecord, name: str | None) -> Comparison:
    return context.store.read(job.file, partial(load_comparison, name=name))


def _result(context: Context, job: JobRecord) -> Result:
    dataset = context.store.read(dataset_file(job.dataset_id), load_dataset)
    return context.store.read(job.file, partial(load_result, dataset=dataset))
