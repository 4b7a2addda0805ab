"""Every setting of the service. Each is also an MVCARS_* variable; docs/operations.md lists them."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from mvcars.inputs.limits import Limits
from mvcars.jobs.home import Home, default_data_dir
from mvcars.model.errors import Fault, InputError

PREFIX = "MVCARS_"
# Keys are stored under a fast hash, which protects only those that are too long to guess.
MIN_KEY_LENGTH = 16

Hosts = Annotated[
    list[str],
    NoDecode,
    BeforeValidator(lambda text: text.lower().replace(",", " ").split() if isinstance(text, str) else text),
]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_ignore_empty=True,
        env_nested_delimiter="_",
        env_nested_max_split=1,
        frozen=True,
    )

    data_dir: Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())] = Field(
        default_factory=default_data_dir
    )
    redis_url: SecretStr | None = None
    store_url: SecretStr | None = None
    log_format: Literal["auto", "json", "text"] = "auto"
    shutdown_seconds: float = Field(20, ge=0)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65535)
    public_url: str | None = Field(None, pattern=r"^https?://[^/?#\s]+[^?#\s]*$")
    api_key: SecretStr | None = Field(None, min_length=MIN_KEY_LENGTH)
    webhook_hosts: Hosts = []
    analyze_seconds: PositiveFloat = 300
    request_seconds: PositiveFloat = 600
    request_memory_bytes: ByteSize = ByteSize(8_000_000_000)
    limits: Limits = Limits()
    max_json_bytes: ByteSize = ByteSize(10_000_000)
    min_free_bytes: ByteSize = ByteSize(200_000_000)
    requests_per_second: PositiveInt = 2000
    max_queued_jobs: PositiveInt = 10_000
    max_stored_bytes: ByteSize = ByteSize(100_000_000_000)

    workers: PositiveInt = Field(default_factory=lambda: min(_cores(), 4))
    lease_seconds: float = Field(15, ge=1)
    job_seconds: PositiveFloat = 3600
    job_memory_bytes: ByteSize = ByteSize(8_000_000_000)
    retention_days: PositiveFloat | None = None
    sweep_seconds: PositiveFloat = 3600

    @classmethod
    def load(cls, **flags: Any) -> Self:
        """The settings from the environment and the flags that were given. Errors quote no value."""
        try:
            return cls(**{name: value for name, value in flags.items() if value is not None})
        except ValidationError as error:
            faults = (
                Fault(
                    f"{each['msg']}.", "Correct it.", place=PREFIX + "_".join(map(str, each["loc"])).upper()
                )
                for each in error.errors()
            )
            raise InputError(*faults) from None

    @field_validator("redis_url")
    @classmethod
    def _usable_redis_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url:
            try:
                parts = urlsplit(url.get_secret_value())
                usable = parts.scheme in ("redis", "rediss", "unix") and parts.port != 0
            except ValueError:  # its message would quote a piece of the password
                usable = False
            if not usable or parts.fragment or "@" in parts.path + parts.query:
                raise ValueError("expected redis://, rediss:// or unix://, with the password percent-encoded")
        return url

    @property
    def home(self) -> Home:
        return Home(self.data_dir)

    @property
    def redis(self) -> str:
        """The Redis URL: the one that is set, or that of the `mvcars serve` running in the data folder."""
        if self.redis_url:
            return self.redis_url.get_secret_value()
        if self.home.redis_url_file.exists():
            return self.home.redis_url_file.read_text()
        cause = f"It is not set, and no `mvcars serve` is running in {self.data_dir}."
        raise InputError(Fault(cause, "Set it, or start the server.", place=f"{PREFIX}REDIS_URL"))

    @property
    def store(self) -> str:
        return self.store_url.get_secret_value() if self.store_url else str(self.data_dir / "store")

    def first_key(self) -> str:
        return self.api_key.get_secret_value() if self.api_key else self.home.first_key()
