"""Formats whose libraries set memory aside as the file tells them to, and may crash on a damaged one.

Each converter is a script that turns one such file into plain ones. It runs in a process of its own, under a
cap on memory and time, and imports nothing of mvcars so that it starts at once.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mvcars.inputs.limits import Limits
from mvcars.inputs.source import Source
from mvcars.model.errors import Fault, InputError, LimitError

# The cap is this much, and more for each byte of the file. A cell of a workbook takes 3 bytes at the least,
# and about 120 while it is converted.
MEMORY = 200 * 2**20
MEMORY_PER_BYTE = 64

# Only Linux enforces the cap. It is set once the libraries are loaded, since they reserve address space.
_RUN = """
import json, runpy, sys
convert = runpy.run_path(sys.argv[1])["convert"]
memory, arguments = json.load(sys.stdin)
if sys.platform == "linux":
    import resource
    memory += int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    ceiling = resource.getrlimit(resource.RLIMIT_AS)[1]
    resource.setrlimit(resource.RLIMIT_AS, (memory if ceiling < 0 else min(memory, ceiling), ceiling))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
print(json.dumps(convert(*arguments)))
"""


@contextmanager
def converted(kind: str, source: Source, limits: Limits, *arguments: object) -> Iterator[tuple[Path, Any]]:
    """The folder that the converter of this kind wrote, and what it returned."""
    memory = MEMORY + MEMORY_PER_BYTE * source.path.stat().st_size
    command = [sys.executable, "-P", "-c", _RUN, str(Path(__file__).with_name(f"{kind}.py"))]
    with TemporaryDirectory(prefix="mvcars-") as folder:
        request = json.dumps([memory, [str(source.path), folder, *arguments]]).encode()
        try:
            ran = subprocess.run(command, input=request, capture_output=True, timeout=limits.seconds)
        except subprocess.TimeoutExpired:
            limits.check("seconds", limits.seconds + 1, source.name)
        if ran.returncode:
            raise _refusal(kind, source, ran.stderr.decode(errors="replace"), memory)
        yield Path(folder), json.loads(ran.stdout)


def _refusal(kind: str, source: Source, complaint: str, memory: int) -> InputError:
    if any(
        sign in complaint
        for sign in ("MemoryError", "memory allocation", "capacity overflow", "limit exceeded")
    ):
        cause = (
            f"Unpacking this is past the limit of {memory // 2**20:,} MB of memory for a file of its size."
        )
        fix = "Delete any stray cells far from the table, or send the table as text."
        return LimitError(Fault(cause, fix, source.name))
    reason = complaint.strip().rpartition("\n")[2].partition(": ")[2][:200]
    cause = f"The {'workbook' if kind == 'xlsx' else kind + ' file'} is damaged or not supported ({reason})."
    return InputError(Fault(cause, f"Save it again as {kind} with no password, or as CSV.", source.name))
