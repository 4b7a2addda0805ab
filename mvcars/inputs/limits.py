"""How much input is accepted."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from mvcars.model.errors import Fault, LimitError

Limit = Literal[
    "bytes_sent",
    "bytes_unpacked",
    "features",
    "samples",
    "cells",
    "report_rows",
    "seconds",
    "gene_sets",
    "gene_set_bytes",
]

# A file may unpack to this many bytes whatever its own size. Past that, real tables are 3 to 30 times their
# packed size, so that one of many more times is damaged or hostile.
FREE_BYTES = 32 * 2**20
EXPANSION = 200


class Limits(BaseModel):
    """The defaults leave room for 100 million values written with all their 17 digits."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    bytes_sent: int = Field(2 * 2**30, gt=0, description="bytes in one upload")
    bytes_unpacked: int = Field(2 * 2**30, gt=0, description="bytes in one file once unpacked")
    features: int = Field(2_000_000, gt=0, description="features (rows) in one table")
    samples: int = Field(10_000, gt=0, description="samples")
    cells: int = Field(120_000_000, gt=0, description="cells in one table")
    report_rows: int = Field(50_000_000, gt=0, description="rows in one long report")
    seconds: int = Field(600, gt=0, description="seconds for unpacking one file")
    gene_sets: int = Field(100_000, gt=0, description="gene sets in one file")
    gene_set_bytes: int = Field(64 * 2**20, gt=0, description="bytes of gene sets in one file once unpacked")

    def check(self, limit: Limit, amount: float, file: str) -> None:
        """Raise LimitError if `amount` is past the limit of that name."""
        most = getattr(self, limit)
        if amount > most:
            cause = f"This is past the limit of {most:,} {Limits.model_fields[limit].description}."
            raise LimitError(Fault(cause, f"Send less, or have the limit `{limit}` raised.", file))

    def check_shape(self, rows: int, columns: int, file: str) -> None:
        """Check a table's size, less its header and ids, before it is known which way round it lies."""
        if max(rows, columns) > self.samples:
            self.check("features", max(rows, columns), file)
        self.check("cells", rows * columns, file)


def check_expansion(unpacked: int, packed: int, file: str) -> None:
    if unpacked > max(FREE_BYTES, EXPANSION * packed):
        cause = f"This unpacks to over {EXPANSION} times its size, which is past the limit."
        raise LimitError(Fault(cause, "Check the file, or send it as plain text.", file))
