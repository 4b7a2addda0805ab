"""A result as one stored file.

Format 2 is a zip archive without compression, so that one comparison is read without the others:

    result.json           the format's version, and the summaries
    diagnostics.json
    N/table.arrow         the Nth comparison's table, in Arrow's IPC format
    N/gene_sets.arrow     its gene sets, where it has any
    dataset               after a rollup, the combined rows. The uploaded dataset is stored once for all jobs
"""

import json
from typing import Any, BinaryIO, cast
from zipfile import ZipFile

import pandas as pd
import pyarrow as pa

from mvcars.inputs.storage import dump_dataset, load_dataset
from mvcars.model.dataset import Dataset
from mvcars.model.errors import MvcarsError
from mvcars.model.result import Comparison, Result, chosen_name
from mvcars.model.summary import Summary
from mvcars.outputs import format_1
from mvcars.outputs.frames import to_arrow

FORMAT_VERSION = 2


def dump_result(result: Result, file: BinaryIO) -> None:
    shared: dict[str, Any] = dict(result.summary)
    # Every summary repeats the whole job's, so each keeps only the fields in which it differs.
    own = {
        name: {field: value for field, value in each.summary.items() if value != shared[field]}
        for name, each in result.comparisons.items()
    }
    with ZipFile(file, "w") as archive:
        contents = {"format_version": FORMAT_VERSION, "summary": shared, "comparisons": own}
        archive.writestr("result.json", json.dumps(contents))
        archive.writestr("diagnostics.json", json.dumps(result.diagnostics))
        for number, comparison in enumerate(result.comparisons.values()):
            _dump_frame(comparison.table, archive, f"{number}/table.arrow")
            if comparison.gene_sets is not None:
                _dump_frame(comparison.gene_sets, archive, f"{number}/gene_sets.arrow")
        if result.summary["provenance"]["options"].get("rollup"):
            with archive.open("dataset", "w", force_zip64=True) as member:
                dump_dataset(result.dataset, cast(BinaryIO, member))


def load_result(file: BinaryIO, dataset: Dataset) -> Result:
    """The whole result of a job that was run on `dataset`."""
    if format_1.holds(file):
        return format_1.load_result(file, dataset)
    comparisons = load_comparisons(file)
    with ZipFile(file) as archive:
        if "dataset" in archive.namelist():
            with archive.open("dataset") as member:
                dataset = load_dataset(cast(BinaryIO, member))
        return Result(comparisons, json.loads(archive.read("diagnostics.json")), dataset)


def load_comparison(file: BinaryIO, name: str | None = None) -> Comparison:
    """One comparison, by default the first. Raises InputError if there is none of that name."""
    return next(iter(_load(file, name, every=False).values()))


def load_comparisons(file: BinaryIO) -> dict[str, Comparison]:
    return _load(file, None, every=True)


def _load(file: BinaryIO, name: str | None, every: bool) -> dict[str, Comparison]:
    if format_1.holds(file):
        only = format_1.load_comparison(file)
        return {chosen_name([only.summary["name"]], name): only}
    with ZipFile(file) as archive:
        summaries = _summaries(archive)
        wanted, members = chosen_name(summaries, name), set(archive.namelist())

        def frame(member: str) -> pd.DataFrame:
            table = pa.ipc.open_file(pa.py_buffer(archive.read(member))).read_all()
            loaded: pd.DataFrame = table.to_pandas(use_threads=False).set_index(table.column_names[0])
            return loaded

        return {
            each: Comparison(
                frame(f"{number}/table.arrow"),
                summary,
                frame(sets) if (sets := f"{number}/gene_sets.arrow") in members else None,
            )
            for number, (each, summary) in enumerate(summaries.items())
            if every or each == wanted
        }


def _summaries(archive: ZipFile) -> dict[str, Summary]:
    contents = json.loads(archive.read("result.json"))
    if contents["format_version"] > FORMAT_VERSION:
        raise MvcarsError(
            f"The result is stored in format {contents['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade mvcars."
        )
    return {name: contents["summary"] | own for name, own in contents["comparisons"].items()}


def _dump_frame(frame: pd.DataFrame, archive: ZipFile, name: str) -> None:
    table = to_arrow(frame)
    with archive.open(name, "w", force_zip64=True) as member, pa.ipc.new_file(member, table.schema) as writer:
        writer.write_table(table)
