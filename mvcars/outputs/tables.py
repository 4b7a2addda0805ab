"""A table of features as TSV, CSV, JSON, Parquet or xlsx, and the filters that go before it."""

from collections.abc import Callable, Iterable, Mapping
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pydantic_core import to_json

from mvcars.model.result import Comparison
from mvcars.outputs.frames import batches, to_arrow
from mvcars.outputs.text_formats import write_csv, write_tsv


def write_table(frame: pd.DataFrame, extension: str, file: BinaryIO) -> None:
    """Write a frame that is indexed by feature or by set, in one of `formats.FORMATS`."""
    _WRITERS[extension](to_arrow(frame), file)


def write_results(comparisons: Mapping[str, Comparison], extension: str, file: BinaryIO) -> None:
    """Write the workbook of all these comparisons or, in a format that holds one table, the first's."""
    if extension == "xlsx":
        from mvcars.outputs.results_workbook import write_workbook  # slow to import

        write_workbook(comparisons, file)
    else:
        write_table(next(iter(comparisons.values())).table, extension, file)


def write_ranks(table: pd.DataFrame, file: BinaryIO) -> None:
    """Write GSEA's .rnk: the name and T of each feature that has one, from the highest T to the lowest.

    Gene sets name genes, each once. So a feature goes by its (first) gene where the table has one, and
    features that share a name give their median, which unlike their extreme does not grow with their number.
    """
    tested = np.isfinite(table["T"].to_numpy())
    names = pd.Series(table.index[tested], dtype="str")
    if "gene" in table:
        genes = table["gene"][tested].astype("str").str.replace(r";.*", "", regex=True).reset_index(drop=True)
        names = genes.mask(genes == "").fillna(names)
    ranks = pd.Series(table["T"].to_numpy()[tested]).groupby(names).median()
    write_tsv(to_arrow(ranks.sort_values(ascending=False, kind="stable").to_frame()), file, header=False)


def select(
    table: pd.DataFrame,
    status: str | Iterable[str] | None = None,
    max_q_value: float | None = None,
    min_abs_log2_fold_change: float | None = None,
) -> pd.DataFrame:
    """The rows that pass every filter that is given. A missing number passes none."""
    keep = np.ones(len(table), dtype=bool)
    if status:
        keep &= table["status"].isin([status] if isinstance(status, str) else status).to_numpy()
    if max_q_value is not None:
        keep &= table["q_value"].to_numpy() <= max_q_value
    if min_abs_log2_fold_change is not None:
        keep &= change_sizes(table) >= min_abs_log2_fold_change
    return table if keep.all() else table[keep]


def change_sizes(table: pd.DataFrame) -> NDArray[np.float64]:
    """Each row's absolute log2 fold change or, in a joint test, the range of its groups' levels."""
    if "log2_fold_change" in table:
        return np.abs(table["log2_fold_change"].to_numpy())
    levels = table.filter(regex="^level_").select_dtypes("number")
    return (levels.max(axis=1) - levels.min(axis=1)).to_numpy()


def _write_json(table: pa.Table, file: BinaryIO) -> None:
    file.write(b"[")
    for number, batch in enumerate(batches(table)):
        file.write(b"," * (number > 0) + to_json(batch.to_pylist(), inf_nan_mode="null")[1:-1])
    file.write(b"]\n")


def _write_parquet(table: pa.Table, file: BinaryIO) -> None:
    from pyarrow import parquet  # slow to import, and seldom asked for

    # Measurements do not repeat, so a dictionary of them costs time and saves nothing.
    repeating = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    parquet.write_table(table, file, use_dictionary=repeating)


def _write_xlsx(table: pa.Table, file: BinaryIO) -> None:
    from mvcars.outputs.worksheets import write_xlsx  # likewise

    write_xlsx(table, file)


_WRITERS: dict[str, Callable[[pa.Table, BinaryIO], None]] = {
    "tsv": write_tsv,
    "csv": write_csv,
    "json": _write_json,
    "parquet": _write_parquet,
    "xlsx": _write_xlsx,
}
