"""Differential analysis that borrows strength from a second view of the same samples."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mvcars.model.errors import Fault, InputError, LimitError, MvcarsError
from mvcars.version import __version__

if TYPE_CHECKING:
    from mvcars.analysis import analyze
    from mvcars.client import Client
    from mvcars.model.options import Options
    from mvcars.model.result import Result

__all__ = [
    "Client",
    "Fault",
    "InputError",
    "LimitError",
    "MvcarsError",
    "Options",
    "Result",
    "__version__",
    "analyze",
]

# Loaded on first use, so that `mvcars --help` does not wait for NumPy, nor the library for httpx.
_HOMES = {"analyze": "analysis", "Client": "client", "Options": "model.options", "Result": "model.result"}


def __getattr__(name: str) -> Any:
    if name == "simulate":
        return import_module("mvcars.simulate")
    if name not in _HOMES:
        raise AttributeError(f"module 'mvcars' has no attribute {name!r}")
    return getattr(import_module(f"mvcars.{_HOMES[name]}"), name)
