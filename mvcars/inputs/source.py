"""An input file."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Source:
    """A file on disk, and the name that the user knows it by. Its content decides its format."""

    name: str
    path: Path
