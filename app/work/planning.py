"""Checking a job's request against its dataset, in a capped process."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import ValidationError

from app.http.documents import JobRequest
from app.http.problems import validation_fault
from mvcars.design.plan import plan
from mvcars.inputs.storage import load_dataset, load_outline
from mvcars.jobs.child import Context
from mvcars.jobs.failures import MissingFile
from mvcars.jobs.libraries import Libraries
from mvcars.jobs.records import Retry, dataset_file, stored_outline
from mvcars.model.errors import Fault, InputError
from mvcars.model.options import Options

T = TypeVar("T")


@dataclass(frozen=True)
class Submission:
    dataset_id: str
    options: Options
    tags: Sequence[str]
    webhook: str | None
    retry: Retry | None


def read_job(context: Context, body: bytes, idempotency_key: str | None) -> Submission:
    try:
        request = JobRequest.model_validate(json.loads(body))
    except ValidationError as error:
        raise InputError(
            *(validation_fault(each, "body") for each in error.errors(include_input=False))
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            Fault(f"The body is not valid JSON: {error}.", "Check its quotes and commas.")
        ) from None
    retry = Retry.of(idempotency_key, request.model_dump(exclude_defaults=True))
    return Submission(request.dataset_id, request.options, request.tags, request.webhook, retry)


def with_outline(context: Context, dataset_id: str, function: Callable[..., T], *arguments: Any) -> T:
    if stored := context.ask(stored_outline, dataset_id):
        return function(load_outline(stored), *arguments)
    try:
        dataset = context.store.read(dataset_file(dataset_id), load_dataset)
    except MissingFile:
        context.ask(stored_outline, dataset_id)  # not found, if it was just deleted
        raise
    return function(dataset.outline, *arguments)


def check_options(context: Context, dataset_id: str, options: Options, other_faults: list[Fault]) -> None:
    try:
        with_outline(context, dataset_id, plan, options)
        Libraries(context.store).check(options.gene_set_library)
    except InputError as error:
        raise type(error)(*error.faults, *other_faults) from None
    if other_faults:
        raise InputError(*other_faults)
