"""Writing a job's results into a file, in a capped process."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
from pydantic_core import to_json

from mvcars.inputs.storage import load_dataset
from mvcars.jobs import scores
from mvcars.jobs.child import Context
from mvcars.jobs.models import JobRecord
from mvcars.jobs.records import dataset_file
from mvcars.jobs.store import disk_errors
from mvcars.model.errors import Fault, InputError
from mvcars.model.result import Comparison, Result, chosen_name
from mvcars.model.side_by_side import side_by_side
from mvcars.outputs import tables
from mvcars.outputs.report import render_report
from mvcars.outputs.stored_result import load_comparison, load_comparisons, load_result


@dataclass(frozen=True)
class Sources:
    """What is stored of a job, each part read only if a writer asks for it."""

    context: Context
    job: JobRecord
    asked: str | None  # the comparison that the caller named

    @property
    def name(self) -> str:
        return chosen_name(self.job.summary["comparisons"], self.asked)

    def comparison(self) -> Comparison:
        return self.context.store.read(self.job.file, partial(load_comparison, name=self.name))

    def comparisons(self) -> dict[str, Comparison]:
        """All of them, unless one was named."""
        if self.asked is None:
            return self.context.store.read(self.job.file, load_comparisons)
        return {self.name: self.comparison()}

    def result(self) -> Result:
        dataset = self.context.store.read(dataset_file(self.job.dataset_id), load_dataset)
        return self.context.store.read(self.job.file, partial(load_result, dataset=dataset))

    def scores(self) -> bytes:
        position = list(self.job.summary["comparisons"]).index(self.name)
        return self.context.ask(scores.get_scores, self.job, position)


def render(
    context: Context,
    path: Path,
    job: JobRecord,
    asked: str | None,
    writer: Callable[..., Any],
    *arguments: Any,
) -> dict[str, str]:
    """Run one of the writers below into a file, and return the answer's headers."""
    chosen_name(job.summary["comparisons"], asked)
    with disk_errors(), path.open("wb") as file:
        headers = writer(Sources(context, job, asked), file, *arguments) or {}
    return headers | {"X-Warning-Count": str(len(job.summary["warnings"]))}


def write_results(
    sources: Sources, file: BinaryIO, extension: str, filters: dict[str, Any], rows: slice
) -> dict[str, str]:
    """A workbook has room for every comparison. The count is of the first one's rows that pass."""
    chosen = sources.comparisons() if extension == "xlsx" else {sources.name: sources.comparison()}
    passing = {name: tables.select(each.table, **filters) for name, each in chosen.items()}
    pages = {name: replace(each, table=passing[name].iloc[rows]) for name, each in chosen.items()}
    tables.write_results(pages, extension, file)
    return {"X-Total-Count": str(len(passing[sources.name]))}


def write_side_by_side(sources: Sources, file: BinaryIO, extension: str) -> None:
    whole = side_by_side({name: each.table for name, each in sources.comparisons().items()})
    tables.write_table(whole, extension, file)


def write_gene_sets(sources: Sources, file: BinaryIO, extension: str) -> None:
    if (sets := sources.comparison().gene_sets) is None:
        fix = "Upload the files again with a GMT file as the part `gene_sets`."
        raise InputError(Fault("This job tested no gene sets.", fix))
    tables.write_table(sets, extension, file)


def write_normalized(sources: Sources, file: BinaryIO, extension: str, view: str) -> None:
    result = sources.result()
    if view not in (views := result.diagnostics["offsets"]):
        raise InputError(Fault("The dataset has no such view.", f"Use {', '.join(views)}.", place="view"))
    tables.write_table(result.normalized(view), extension, file)


def write_ranks(sources: Sources, file: BinaryIO) -> None:
    tables.write_ranks(sources.comparison().table, file)


def write_report(sources: Sources, file: BinaryIO) -> None:
    file.write(render_report(sources.result(), sources.asked))


def write_t_or(sources: Sources, file: BinaryIO) -> None:
    table = scores.in_input_order(sources.scores())
    file.write(to_json(_lists(table, features="feature", t_or="t_or"), inf_nan_mode="null"))


def write_discoveries(sources: Sources, file: BinaryIO, alpha: float | None) -> None:
    alpha = alpha or sources.job.options["alpha"]
    found = scores.discoveries(sources.scores(), alpha)
    lists = _lists(found, discoveries="feature", q_values="q_value", t_or="t_or")
    file.write(to_json({"alpha": alpha, "count": len(found), **lists}, inf_nan_mode="null"))


def _lists(table: pa.Table, **columns: str) -> dict[str, list[Any]]:
    return {name: table[column].to_pylist() for name, column in columns.items()}


def write_warnings(sources: Sources, file: BinaryIO) -> None:
    file.write(to_json({"warnings": sources.job.summary["warnings"]}))
