"""Where a command's results go: whole or not at all, and never over an input."""

import json
import os
import secrets
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from mvcars.model.errors import Fault, InputError
from mvcars.outputs.formats import FORMATS

Writer = Callable[[BinaryIO], object]


def table_format(path: Path) -> str:
    """The format that a file's extension asks for. With none, or with .txt, it is TSV."""
    extension = path.suffix.lower().removeprefix(".")
    if extension in ("", "txt"):
        return "tsv"
    if extension not in FORMATS:
        endings = ", ".join(f".{name}" for name in FORMATS)
        raise InputError(Fault("The name does not say which format to write.", f"Use {endings}.", str(path)))
    return extension


def check_destinations(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, what could not be written or would destroy something."""
    sources = list(inputs)
    faults, taken = [], set()
    for path in outputs:
        target = path.resolve()
        if target.exists() and any(target.samefile(source) for source in sources):
            faults.append(Fault("This is one of the input files.", "Write to another name.", str(path)))
        elif target in taken:
            faults.append(Fault("Two outputs have this name.", "Give each its own.", str(path)))
        elif target.is_dir():
            faults.append(Fault("This is a folder.", "Give the name of a file.", str(path)))
        elif not target.parent.is_dir():
            faults.append(Fault("Its folder does not exist.", "Make the folder first.", str(path)))
        elif not os.access(path if path.exists() else target.parent, os.W_OK):
            faults.append(Fault("It, or its folder, is read-only.", "Write elsewhere.", str(path)))
        taken.add(target)
    if faults:
        raise InputError(*faults)


def write_json(content: object, file: BinaryIO) -> None:
    file.write(f"{json.dumps(content, indent=2)}\n".encode())


def write_files(writers: Mapping[Path, Writer]) -> None:
    """Write each file under a passing name, and move them into place once all are complete."""
    with ExitStack() as cleanup:
        drafts = {}
        for path, write in writers.items():
            draft = path  # a device or a pipe is written to, not replaced
            if path.is_file() or not path.exists():
                draft = path.resolve().with_name(f".mvcars-{secrets.token_hex(8)}.part")
                cleanup.callback(draft.unlink, missing_ok=True)
                drafts[draft] = path.resolve()
            try:
                with draft.open("wb") as file:
                    write(file)
            except OSError as error:
                cause = f"It could not be written: {error.strerror or error}."
                raise InputError(Fault(cause, "Mend that, or write elsewhere.", str(path))) from error
        for draft, target in drafts.items():
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
