"""What reading the inputs made of them: the answer to an upload. It is plain JSON."""

from typing import NotRequired

from typing_extensions import TypedDict


class ViewUnderstood(TypedDict):
    file: str
    format: str  # "matrix", "GCT", or the program that wrote the export
    quantity: str | None  # the set of columns that was read, where the file names it
    other_quantities: list[str]
    scale: str  # of the file: "log" (base 2), "log10", "ln", "linear" or "counts"
    scale_reason: str
    samples_in_rows: bool
    id_column: str
    features: int
    repeated_ids: int  # ids that name more than one row
    set_aside: dict[str, int]  # rows by status: decoys, contaminants and the like
    samples: int
    samples_by_condition: dict[str, int]  # empty if the sheet has no `condition` or `group` column
    share_missing: float
    matched_columns: dict[str, str]  # column to sample, where the two are spelt differently
    columns_left_out: list[str]
    absent_samples: list[str]  # in the sheet, with no values in this view
    # Datasets of format 1 lack these.
    rows: NotRequired[str]  # what a row is, where the format says: "precursors", "sites"; else "features"
    worksheet: NotRequired[str | None]
    other_worksheets: NotRequired[list[str]]
    repeated_samples: NotRequired[list[str]]  # left out, since several columns have the name


class AuxiliaryUnderstood(ViewUnderstood):
    parents_from: str  # what was matched to what
    parents_matched: int  # primary features whose parent is measured
    only_in_primary: list[str]
    only_in_auxiliary: list[str]
    swapped_samples: list[list[str]]  # pairs that each match the other's profile best


class SheetUnderstood(TypedDict):
    file: str
    id_column: str
    columns: list[str]
    samples: int
    condition_column: str | None
    without_condition: list[str]


class FeatureDataUnderstood(TypedDict):
    file: str
    columns: list[str]
    columns_left_out: list[str]
    features_matched: int
    controls: int


class GeneSetsUnderstood(TypedDict):
    file: str
    sets: int
    genes: int
    features_matched: int
    matched_by: str  # which of the features' names, such as "gene" or "id"


class Understood(TypedDict):
    primary: ViewUnderstood
    auxiliaries: dict[str, AuxiliaryUnderstood]
    sheet: SheetUnderstood
    feature_data: FeatureDataUnderstood | None
    gene_sets: NotRequired[GeneSetsUnderstood]
    warnings: list[str]
