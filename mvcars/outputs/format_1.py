"""Results that release 0.1.0 stored, read in today's shape. Their tables and numbers stay as they were.

Such a file is one comparison of two groups: an Arrow IPC file, with the rest in its metadata.
"""

import json
from typing import Any, BinaryIO, cast

import pyarrow as pa

from mvcars.analysis.sample_checks import with_sample_checks
from mvcars.model.dataset import Dataset
from mvcars.model.result import Comparison, Result
from mvcars.model.summary import ONE_SIDED, ComparisonSummary, Diagnostics, Summary

MAGIC = b"ARROW1"


def holds(file: BinaryIO) -> bool:
    start = file.read(len(MAGIC))
    file.seek(0)
    return start == MAGIC


def upgrade_summary(summary: dict[str, Any]) -> Summary:
    """A summary of either format, in today's."""
    if "comparisons" in summary:
        return cast(Summary, summary)
    reference, treatment, samples = summary["reference"], summary["treatment"], summary["samples"]
    whole: dict[str, Any] = summary | {
        "name": f"{treatment} vs {reference}",
        "kind": "difference",
        "definition": f"{treatment} - {reference}",
        "groups": [reference, treatment],
        "beyond_parent": None,
        "with_parent": None,
        "one_condition_count": sum(summary["status_counts"].get(status, 0) for status in ONE_SIDED),
        "subject_correlation": None,
        "sample_weights": {},
        "samples": samples | {"groups": {reference: samples["reference"], treatment: samples["treatment"]}},
    }
    own = {field: whole[field] for field in ComparisonSummary.__annotations__ if field in whole}
    return cast(Summary, whole | {"comparisons": {own["name"]: own}})


def load_comparison(file: BinaryIO) -> Comparison:
    return _load(file)[0]


def load_result(file: BinaryIO, dataset: Dataset) -> Result:
    comparison, stored = _load(file)
    summary, treated = comparison.summary, set(stored["treated"])
    reference, treatment = summary["groups"]
    samples = sorted({sample for offsets in stored["offsets"].values() for sample in offsets})
    diagnostics = Diagnostics(
        offsets=stored["offsets"],
        group_of={sample: treatment if sample in treated else reference for sample in samples},
        contributions={summary["name"]: stored["contributions"]},
    )
    return with_sample_checks(Result({summary["name"]: comparison}, diagnostics, dataset))


def _load(file: BinaryIO) -> tuple[Comparison, dict[str, Any]]:
    stored = pa.ipc.open_file(pa.py_buffer(file.read())).read_all()
    summary, diagnostics = (json.loads(stored.schema.metadata[name]) for name in (b"summary", b"diagnostics"))
    table = stored.to_pandas(use_threads=False).set_index("feature")
    return Comparison(table, upgrade_summary(summary)), diagnostics
