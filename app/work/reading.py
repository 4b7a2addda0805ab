"""Reading an upload into the store, in a capped process."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import to_json

from app.http.documents import DatasetRequest
from app.http.problems import validation_fault
from app.work.multipart import Part
from mvcars.design.plan import plan
from mvcars.inputs.payload import read_payload
from mvcars.inputs.read import read_dataset
from mvcars.inputs.source import Source
from mvcars.inputs.storage import dump_dataset, dump_outline
from mvcars.jobs.child import Context
from mvcars.jobs.database import CHUNK_BYTES
from mvcars.jobs.libraries import Libraries
from mvcars.jobs.models import MAX_DATASET_BYTES, check_size
from mvcars.jobs.records import StoredDataset, dataset_file
from mvcars.jobs.store import disk_errors
from mvcars.model.dataset import Dataset
from mvcars.model.errors import Fault, InputError
from mvcars.model.options import Options, ReadOptions


@dataclass(frozen=True)
class UploadedFiles:
    primary: Source
    samples: Source
    auxiliary: dict[str, Source]
    parents: dict[str, Source]
    feature_data: Source | None
    options: ReadOptions
    gene_sets: Source | None = None


def store_files(
    context: Context, dataset_id: str, files: UploadedFiles, options: Options | None, faults: list[Fault]
) -> StoredDataset:
    """Read and store the files, unless they, the options or the form around them (`faults`) are wrong."""
    try:
        with disk_errors():
            dataset = read_dataset(**vars(files), limits=context.settings.limits)
        if options:
            plan(dataset.outline, options)
            Libraries(context.store).check(options.gene_set_library)
    except InputError as error:
        raise type(error)(*faults, *error.faults) from None
    if faults:
        raise InputError(*faults)
    return store_dataset(context, dataset_id, dataset)


def digest(context: Context, path: Path) -> str:
    return Part("body", "", path).digest()


def store_json(context: Context, dataset_id: str, path: Path) -> tuple[StoredDataset, Sequence[str]]:
    try:
        request = DatasetRequest.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(*map(validation_fault, error.errors(include_input=False))) from None
    return store_dataset(context, dataset_id, read_payload(request, context.settings.limits)), request.tags


def store_dataset(context: Context, dataset_id: str, dataset: Dataset) -> StoredDataset:
    understood = to_json(dataset.understood, inf_nan_mode="null")
    described = len(understood) + len(to_json(dataset.sheet.index.tolist()))
    check_size("The description of the dataset and its samples", described, MAX_DATASET_BYTES)
    outline = dump_outline(dataset.outline)
    size = context.store.write(dataset_file(dataset_id), partial(dump_dataset, dataset))
    return StoredDataset(
        dataset_id, size, understood.decode(), outline if len(outline) <= CHUNK_BYTES else b""
    )
