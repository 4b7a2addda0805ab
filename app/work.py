"""What the API's helper processes run. Their inputs and outputs are files, so little crosses the pipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import ValidationError
from pydantic_core import to_json

from app.problems import validation_fault
from app.schemas import DatasetRequest
from mvcars.inputs.contrast import plan
from mvcars.inputs.payload import read_payload
from mvcars.inputs.read import read_dataset
from mvcars.inputs.source import Source
from mvcars.inputs.storage import dump_dataset, dump_outline, load_dataset
from mvcars.jobs.child import Context
from mvcars.jobs.models import DatasetRecord, JobRecord
from mvcars.jobs.records import StoredDataset, dataset_file
from mvcars.jobs.store import disk_errors
from mvcars.model.dataset import Dataset
from mvcars.model.errors import Fault, InputError
from mvcars.model.options import Options, ReadOptions
from mvcars.model.result import Result
from mvcars.outputs import tables
from mvcars.outputs.report import render_report
from mvcars.outputs.stored_result import load_comparison, load_result

# A matrix of the wrong type is wrong in every cell; this many show it.
MAX_FAULTS = 50


@dataclass(frozen=True)
class Files:
    primary: Source
    samples: Source
    auxiliary: dict[str, Source]
    parents: dict[str, Source]
    feature_data: Source | None
    options: ReadOptions


def store_files(
    context: Context, files: Files, options: Options | None, faults: list[Fault]
) -> StoredDataset:
    """Read and store the files, unless they, the options or the form around them (`faults`) are wrong."""
    try:
        with disk_errors():
            dataset = read_dataset(**vars(files), limits=context.settings.limits)
        if options:
            plan(dataset.outline, options)
    except InputError as error:
        raise type(error)(*faults, *error.faults) from None
    if faults:
        raise InputError(*faults)
    return _store(context, dataset)


def store_json(context: Context, path: Path) -> tuple[StoredDataset, Sequence[str]]:
    try:
        request = DatasetRequest.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(*map(validation_fault, error.errors(include_input=False)[:MAX_FAULTS])) from None
    return _store(context, read_payload(request, context.settings.limits)), request.tags


def _store(context: Context, dataset: Dataset) -> StoredDataset:
    dataset_id, outline = DatasetRecord.new_id(), dump_outline(dataset.outline)
    size = context.store.write(dataset_file(dataset_id), partial(dump_dataset, dataset))
    return StoredDataset(dataset_id, size, to_json(dataset.understood, inf_nan_mode="null").decode(), outline)


def render(context: Context, path: Path, writer: Any, job: JobRecord, *arguments: Any) -> Any:
    """Run one of the writers below into a file."""
    with disk_errors(), path.open("wb") as file:
        return writer(context, job, file, *arguments)


def write_results(
    context: Context, job: JobRecord, file: BinaryIO, extension: str, filters: dict[str, Any], rows: slice
) -> int:
    """Returns how many rows pass the filters."""
    table = tables.select(context.store.read(job.file, load_comparison).table, **filters)
    tables.write_table(table.iloc[rows], extension, file)
    return len(table)


def write_normalized(context: Context, job: JobRecord, file: BinaryIO, extension: str, view: str) -> None:
    result = _result(context, job)
    if view not in (views := result.diagnostics["offsets"]):
        raise InputError(Fault("The dataset has no such view.", f"Use {', '.join(views)}.", place="view"))
    tables.write_table(result.normalized(view), extension, file)


def write_ranks(context: Context, job: JobRecord, file: BinaryIO) -> None:
    tables.write_ranks(context.store.read(job.file, load_comparison).table, file)


def write_report(context: Context, job: JobRecord, file: BinaryIO) -> None:
    file.write(render_report(_result(context, job)))


def _result(context: Context, job: JobRecord) -> Result:
    dataset = context.store.read(dataset_file(job.dataset_id), load_dataset)
    return context.store.read(job.file, partial(load_result, dataset=dataset))
