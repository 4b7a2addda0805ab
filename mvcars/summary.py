"""The shape of a result's summary and diagnostics. Both are plain JSON."""

from typing import Any

from typing_extensions import TypedDict

from mvcars.inputs.understood import Understood

# The statuses of a feature that was seen in one condition only.
ONE_SIDED = ("only_in_reference", "only_in_treatment")


class Samples(TypedDict):
    """The samples of the primary view by condition, and those that other views lack or add."""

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


class Summary(TypedDict):
    reference: str
    treatment: str
    alpha: float
    method: str
    features: int
    tested: int
    discoveries: int
    up: int
    down: int
    bh_discoveries: int
    gained: int
    lost: int
    discoveries_without_auxiliary: int
    t_or_threshold: float | None
    fallback: str | None  # why the q-values are BH's, where they are
    hidden_factors: int
    status_counts: dict[str, int]
    strongest: list[str]  # the names of the first five discoveries
    one_condition_only: list[OneSided]  # the first 20, by detection p-value and then by level
    samples: Samples
    inferred: Understood
    calibration: Calibration | None
    warnings: list[str]
    provenance: Provenance


class Contribution(TypedDict):
    """What the ranking learnt from one auxiliary statistic, with the others at their average."""

    name: str  # a column of the table (R, S, U, U_NAME), or of feature_data
    strength: float  # the spread of the log odds of a change that it accounts for; 0 is none
    values: list[float]  # a grid of the statistic
    upper: list[float | None]  # at each, the T above which a feature is discovered
    lower: list[float | None]  # and the T below which it is


class Diagnostics(TypedDict):
    offsets: dict[
        str, dict[str, float]
    ]  # view ("primary" or a name) to the log2 taken off each sample in use
    treated: list[str]  # the treatment's samples, in any view
    contributions: list[Contribution]
