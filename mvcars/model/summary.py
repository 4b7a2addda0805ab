"""The shape of a result's summary and diagnostics. Both are plain JSON."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from mvcars.model.checks import Heatmap, ViewChecks
from mvcars.model.understood import Understood

# The statuses of a feature that was seen in one condition only.
ONE_SIDED = ("only_in_reference", "only_in_treatment")


class Samples(TypedDict):
    """The samples of the primary view by group, and those that other views lack or add."""

    groups: dict[str, list[str]]  # every group in the model
    # The two sides of the comparison. Both are empty for a slope or a test of several coefficients.
    reference: list[str]
    treatment: list[str]
    only_in_primary: dict[str, list[str]]
    only_in_auxiliary: dict[str, list[str]]
    left_out: dict[str, str]


class OneSided(TypedDict):
    """A feature that was seen in one condition only."""

    feature: str
    name: str  # its gene where the file gave one, and else its id
    status: str
    n_reference: int
    n_treatment: int
    mean_log2: float
    detection_p_value: float


class Calibration(TypedDict):
    """What random splits within each condition found, where there is nothing to find."""

    splits: int
    splits_with_discoveries: int
    bh_splits_with_discoveries: int
    mean_discoveries: float
    message: str


class Provenance(TypedDict):
    version: str
    options: dict[str, Any]
    input_sha256: dict[str, str]


class GeneSetSummary(TypedDict):
    """What one comparison found among the gene sets."""

    sets: int
    tested: int  # those with `min_set_size` genes or more
    discoveries: int
    distinct: int  # the discoveries that were not folded into another
    genes: int  # of any set, that were tested; `gene_ranks` run from 1 to this
    matched_by: str  # which of the features' names, such as "gene" or "id"
    strongest: list[str]  # the first five distinct discoveries


class ComparisonSummary(TypedDict):
    """What one comparison asked and found."""

    name: str
    # A `difference` of two groups, a written `contrast` and a `slope` each have one effect. A `joint` test
    # (any difference, or an interaction of several coefficients) has each group's level in its place.
    kind: Literal["difference", "contrast", "slope", "joint"]
    definition: str  # in words or as an expression, such as "KO - WT"
    groups: list[str]  # those that it involves
    reference: str | None  # the two groups of a difference
    treatment: str | None
    features: int
    tested: int
    discoveries: int
    up: int  # both are 0 for a joint test
    down: int
    bh_discoveries: int
    gained: int
    lost: int
    discoveries_without_auxiliary: int
    beyond_parent: int | None  # discoveries whose parent_adjusted_q_value is at most alpha
    with_parent: int | None  # discoveries that have such a q-value at all
    t_or_threshold: float | None
    fallback: str | None  # why the q-values are BH's, where they are
    status_counts: dict[str, int]
    strongest: list[str]  # the names of the first five discoveries
    one_condition_count: int  # features seen on one side of the comparison only
    one_condition_only: list[OneSided]  # the first 20 of them, by detection p-value and then by level
    gene_sets: NotRequired[GeneSetSummary]


class Summary(ComparisonSummary):
    """The whole job, with one comparison's fields at the top: the first's, or that comparison's own."""

    alpha: float
    method: str
    hidden_factors: int
    subject_correlation: float | None  # between the samples of one subject
    sample_weights: dict[str, float]  # the samples that were given a weight below 1
    samples: Samples
    inferred: Understood
    calibration: Calibration | None
    warnings: list[str]
    provenance: Provenance
    comparisons: dict[str, ComparisonSummary]


class Contribution(TypedDict):
    """What the ranking learnt from one auxiliary statistic, with the others at their average."""

    name: str  # a column of the table (R, S, U, U_NAME, V1, V2), or of feature_data
    strength: float  # the spread of the log odds of a change that it accounts for; 0 is none
    values: list[float]  # a grid of the statistic
    upper: list[float | None]  # at each, the T above which a feature is discovered
    lower: list[float | None]  # and the T below which it is


class Diagnostics(TypedDict):
    # For "primary" and each other view, the log2 taken off each sample in use.
    offsets: dict[str, dict[str, float]]
    group_of: dict[str, str]  # the group of each sample in use, in any view
    contributions: dict[str, list[Contribution]]  # by comparison
    # These are added last, by `with_sample_checks`.
    checks: NotRequired[dict[str, ViewChecks]]  # by view
    mismatches: NotRequired[list[str]]  # the warnings that say that the views' samples do not match
    heatmaps: NotRequired[dict[str, Heatmap | None]]  # by comparison
