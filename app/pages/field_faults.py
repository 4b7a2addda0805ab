"""Faults as a page's script takes them: with the field to stand beside, and in the page's words."""

import re
from collections.abc import Iterable

from mvcars.model.errors import Fault

FIELD_PLACE = re.compile(r"(?:option|form part) (\w+)(?:, (.*))?")
# What the pages call those options whose names would mean nothing there.
LABELS = {
    "auxiliary_scale": "Scale of the second view",
    "feature_data": "Facts about the features",
    "normalize": "Normalisation",
    "exclude_samples": "Samples to leave out",
    "min_log2_fold_change": "Least log2 fold change",
    "min_values": "Values needed in each group",
    "min_set_size": "Genes needed in a gene set",
    "rollup": "Combine rows by",
    "hidden_factors": "Adjust for hidden factors",
    "all_pairs": "All pairs",
}
# A user's own text is in quotes, and stays as it is.
QUOTED_OR_OPTION = re.compile(rf"""(?<!\w)'[^']*'|"[^"]*"|\b({"|".join(LABELS)})\b""")


def for_fields(faults: Iterable[Fault]) -> list[dict[str, str | None]]:
    placed = []
    for fault in faults:
        match = FIELD_PLACE.fullmatch(fault.place or "")
        field, where = match.groups() if match else (None, fault.place)
        text = QUOTED_OR_OPTION.sub(_labelled, f"{fault.cause} {fault.fix}")
        placed.append({"field": field, "file": fault.file, "where": where, "text": text})
    return placed


def _labelled(match: re.Match[str]) -> str:
    return f"“{LABELS[match[1]]}”" if match[1] else match[0]
