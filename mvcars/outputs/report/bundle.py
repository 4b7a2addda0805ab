"""The page's own script, its styles and Plotly, as text to put in the page."""

import gzip
import re
from base64 import b64encode
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from hashlib import sha256
from importlib.resources import files

ASSETS = files("mvcars.outputs.report") / "assets"
IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.-]+)";\n', re.MULTILINE)
EXPORT = re.compile(r"^export ", re.MULTILINE)
# Higher levels take several times as long to save a tenth.
GZIP_LEVEL = 3
# A hint to Chromium, to compile Plotly in the background. It halves the time that the page is frozen.
COMPILE_AT_ONCE = b"//# allFunctionsCalledOnLoad\n"


@dataclass(frozen=True)
class Bundle:
    style: str
    script: str
    script_hash: str
    plotly: str


@cache
def bundle() -> Bundle:
    script = _joined_modules()
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    digest = b64encode(sha256(script.encode()).digest()).decode()
    return Bundle(
        (ASSETS / "report.css").read_text("utf-8"), script, digest, packed(COMPILE_AT_ONCE + plotly)
    )


def packed(content: bytes) -> str:
    return b64encode(gzip.compress(content, GZIP_LEVEL, mtime=0)).decode()


def _joined_modules() -> str:
    """One module, as a single file cannot import. So a top-level name must be unique among them all."""
    sources = {each.name: each.read_text("utf-8") for each in ASSETS.iterdir() if each.name.endswith(".js")}
    order = TopologicalSorter(
        {name: IMPORT.findall(sources[name]) for name in sorted(sources)}
    ).static_order()
    return "\n".join(EXPORT.sub("", IMPORT.sub("", sources[name])) for name in order)
