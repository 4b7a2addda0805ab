"""How much input is accepted."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from mvcars.model.errors import Fault, LimitError

Limit = Literal["bytes_sent", "bytes_unpacked", "features", "samples", "cells", "gene_sets", "gene_set_bytes"]


class Limits(BaseModel):
    """The defaults leave room for 100 million values written with all their 17 digits."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    bytes_sent: int = Field(2 * 2**30, gt=0, description="bytes in one upload")
    bytes_unpacked: int = Field(2 * 2**30, gt=0, description="bytes in one file once unpacked")
    features: int = Field(2_000_000, gt=0, description="features (rows) in one table")
    samples: int = Field(10_000, gt=0, description="samples")
    cells: int = Field(120_000_000, gt=0, description="cells in one table")
    gene_sets: int = Field(100_000, gt=0, description="gene sets in one file")
    gene_set_bytes: int = Field(64 * 2**20, gt=0, description="bytes of gene sets in one file once unpacked")

    def check(self, limit: Limit, amount: int, file: str) -> None:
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
