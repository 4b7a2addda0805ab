"""A small dataset as JSON, for a LIMS that has no files."""

from typing import Annotated, Any, TypeVar

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, StrictStr

from mvcars.inputs.limits import Limits
from mvcars.inputs.read import read_dataset
from mvcars.model.dataset import UNNAMED, Dataset
from mvcars.model.errors import Fault, InputError, LimitError
from mvcars.model.findings import EXAMPLES, Findings, counted, quoted
from mvcars.model.options import ReadOptions

# Objects become a table with a cell for every key in each. A larger one must have this share filled.
FREE_CELLS = 1_000_000
FILLED_SHARE = 0.1

T = TypeVar("T")
# Checking stops at the first item of a wrong type, since to describe a million of them takes minutes.
Items = Annotated[list[T], Field(fail_fast=True)]
Named = Annotated[dict[str, T], Field(fail_fast=True)]

Cell = StrictStr | StrictInt | StrictFloat | StrictBool | None
Records = Annotated[Items[Named[Cell]], Field(min_length=1)]
ParentMap = Named[str | None]

_SAMPLES = ["c1", "c2", "c3", "t1", "t2", "t3"]
EXAMPLE: dict[str, Any] = {
    "primary": {
        "features": ["AKT1_S473", "AKT1_T308", "MTOR_S2448"],
        "samples": _SAMPLES,
        "values": [
            [20.1, 20.4, 19.9, 22.3, 22.0, 22.6],
            [18.2, None, 18.5, 19.4, 19.1, 19.8],
            [21.7, 21.5, 21.9, 21.6, 21.8, 21.4],
        ],
    },
    "samples": [{"sample": s, "condition": "control" if s[0] == "c" else "treated"} for s in _SAMPLES],
    "auxiliary": {
        "features": ["AKT1", "MTOR"],
        "samples": _SAMPLES,
        "values": [[25.0, 25.2, 24.9, 25.3, 25.1, 25.4], [23.3, 23.1, 23.6, 23.2, 23.5, 23.0]],
    },
    "parents": {"AKT1_S473": "AKT1", "AKT1_T308": "AKT1", "MTOR_S2448": "MTOR"},
    "scale": "log",
    "auxiliary_scale": "log",
}


class MatrixPayload(BaseModel):
    """Features by samples."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    features: Items[str] = Field(min_length=1, description="The id of each row.")
    samples: Items[str] = Field(min_length=1, description="The id of each column.")
    values: Items[Items[StrictFloat | StrictStr | None]] = Field(
        description="One row for each feature. A missing value is null; text is read as a file's cell is."
    )


class DatasetPayload(ReadOptions):
    """The parts of an upload, as JSON."""

    model_config = ConfigDict(json_schema_extra={"examples": [EXAMPLE]})

    primary: MatrixPayload
    samples: Records = Field(description="One object for each sample: `sample`, and the sheet's columns.")
    auxiliary: MatrixPayload | Named[MatrixPayload] | None = Field(
        None, description="A second view, or several by name."
    )
    parents: ParentMap | Named[ParentMap] | None = Field(
        None, description="Feature to parent, or one such map for each named view."
    )
    feature_data: Records | None = Field(
        None, description="One object for each feature: `feature`, numbers, and `control`."
    )
    gene_sets: Named[Items[StrictStr | StrictInt]] | None = Field(None, description="Each set's genes.")


def read_payload(payload: DatasetPayload, limits: Limits | None = None) -> Dataset:
    """The dataset, checked as files are."""
    try:
        payload.model_dump_json()
    except ValueError:
        cause = "Some text has half of a surrogate pair (such as \\ud800), which is no character."
        raise InputError(Fault(cause, "Send valid Unicode.")) from None
    findings = Findings()
    views = (
        {UNNAMED: payload.auxiliary} if isinstance(payload.auxiliary, MatrixPayload) else payload.auxiliary
    )
    primary = _frame("primary", payload.primary, findings)
    auxiliary = {name: _frame(name, view, findings) for name, view in (views or {}).items()}
    findings.raise_faults()
    parents: dict[str, Any] = payload.parents or {}
    if parents and not isinstance(next(iter(parents.values())), dict):
        parents = {UNNAMED: parents}
    facts = None if payload.feature_data is None else _records("feature_data", payload.feature_data)
    return read_dataset(
        primary,
        _records("samples", payload.samples),
        auxiliary,
        parents,
        facts,
        payload,
        limits,
        payload.gene_sets,
    )


def _frame(role: str, matrix: MatrixPayload, findings: Findings) -> pd.DataFrame:
    features, samples, rows = matrix.features, matrix.samples, matrix.values
    faults = len(findings.faults)
    if len(rows) != len(features):
        cause = f"`values` has {counted(len(rows), 'row')} for {counted(len(features), 'feature')}."
        findings.fault(cause, "Give one row for each feature.", role)
    uneven = [(at, row) for at, row in enumerate(rows[: len(features)]) if len(row) != len(samples)]
    for at, row in uneven[:EXAMPLES]:
        cause = f"The row has {counted(len(row), 'value')} for {counted(len(samples), 'sample')}."
        findings.fault(
            cause, "Write null for a missing value.", role, f"row {at + 1} ({quoted(features[at])})"
        )
    if len(findings.faults) > faults:
        return pd.DataFrame()
    written = any(str in set(map(type, row)) for row in rows)
    return pd.DataFrame(rows, features, samples, dtype=object if written else float)


def _records(role: str, records: list[dict[str, Cell]]) -> pd.DataFrame:
    keys = set().union(*records)
    if len(records) * len(keys) > max(FREE_CELLS, sum(map(len, records)) / FILLED_SHARE):
        cause = f"The {len(records):,} objects have {len(keys):,} different keys, which is past the limit."
        raise LimitError(Fault(cause, "Give every object the same keys.", role))
    # As objects, so that a null does not turn its column's 7 into 7.0.
    return pd.DataFrame(records, dtype=object)
