"""The samples that a table names, where there is no sheet."""

import pandas as pd

from mvcars.inputs.exports import recognise
from mvcars.inputs.limits import Limits
from mvcars.inputs.samples.columns import expected_matrix
from mvcars.inputs.source import Source
from mvcars.inputs.tables.files import open_table
from mvcars.model.options import ReadOptions


def implied_sheet(primary: Source, options: ReadOptions, limits: Limits) -> pd.DataFrame:
    table = open_table(primary, "primary", expected_matrix([]), limits)
    if export := recognise(table.header):
        sets = export.column_sets(table.header)
        columns = sets.get(options.quantity or "") or next(iter(sets.values()))
    else:
        columns = dict(list(enumerate(table.header))[1:])
    return pd.DataFrame(index=[name for at, name in columns.items() if not table.holds_words(at)])
