"""Every comparison of a job in one table."""

import re
from collections.abc import Mapping

import pandas as pd

# What a comparison found. Its workings (R, S, U and the like) are in its own table.
FINDINGS = re.compile(
    r"status|log2_fold_change|ci_low|ci_high|is_bound|level_.*|T|t_or|q_value|discovery|p_value|bh_q_value"
    r"|parent_(log2_fold_change|adjusted_log2_fold_change|adjusted_q_value).*",
    re.DOTALL,
)


def side_by_side(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The features' annotations once, and then each comparison's findings, as `NAME: q_value` and so on."""
    first = next(iter(tables.values()))
    text = [name for name, column in first.items() if name != "status" and column.dtype.kind == "O"]
    has_parents = first["parent"].notna().any()
    columns = {name: first[name].array for name in text if name != "parent" or has_parents}
    for comparison, table in tables.items():
        columns |= {
            f"{comparison}: {name}": table[name].array
            for name in table.columns
            if FINDINGS.fullmatch(name)
            and name not in text
            and (has_parents or not name.startswith("parent"))
        }
    return pd.DataFrame(columns, first.index)
