"""The data folder. `mvcars key` imports nothing else, so this keeps to the standard library."""

import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


def default_data_dir() -> Path:
    """One place for each user, so that `mvcars key` finds the key from any working directory."""
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser() / "mvcars"


def new_key() -> str:
    return f"mvc_{secrets.token_hex(24)}"


@dataclass(frozen=True)
class Home:
    path: Path

    @property
    def key_file(self) -> Path:
        return self.path / "api-key"

    @property
    def redis_url_file(self) -> Path:
        """Where a running `mvcars serve` says how to reach its embedded Redis."""
        return self.path / "redis-url"

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)

    def first_key(self) -> str:
        """The key in the folder, made if there is none. Of two that race to make it, both get the same."""
        if not self.key_file.exists():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=self.path) as draft, suppress(FileExistsError):
                print(new_key(), file=draft, flush=True)
                os.fsync(draft.fileno())
                os.link(draft.name, self.key_file)
        return self.key_file.read_text().strip()
