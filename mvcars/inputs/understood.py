"""What reading the inputs made of them: the answer to an upload."""

from typing_extensions import TypedDict


class ViewUnderstood(TypedDict):
    format: str
    scale: str
    features: int
    samples: int
    share_missing: float


class Understood(TypedDict):
    primary: ViewUnderstood
    auxiliaries: dict[str, ViewUnderstood]
    warnings: list[str]
