"""Excel workbooks (xlsx)."""

import zipfile
import zlib
from dataclasses import replace
from functools import partial

from mvcars.inputs.limits import Limits, check_expansion
from mvcars.inputs.source import Source
from mvcars.inputs.tables.cells import Expected, Table
from mvcars.inputs.tables.converters import converted
from mvcars.inputs.tables.layout import no_table
from mvcars.inputs.tables.separated import read_delimited
from mvcars.inputs.tables.unpacking import PIECE_BYTES
from mvcars.model.errors import Fault, InputError, LimitError
from mvcars.model.findings import counted, listed, quoted


def read_workbook(source: Source, expected: Expected, limits: Limits) -> Table:
    """The worksheet that was asked for, or else the first of those that fit best."""
    errors = _check_archive(source, limits)
    whole = replace(expected, is_long=lambda header: False)  # no stream may outlive the folder
    best: tuple[float, str, Table | None] = -1, "", None
    refusals = []
    with converted("xlsx", source, limits, expected.worksheet, not expected.matrix) as (folder, listing):
        names = [entry["name"] for entry in listing]
        for entry in filter(lambda entry: entry["file"], listing):
            name = f"{source.name}, worksheet {quoted(entry['name'])}" if len(names) > 1 else source.name
            try:
                table = read_delimited(Source(name, folder / entry["file"]), whole, limits, "\t")
            except LimitError:
                raise
            except InputError as refusal:
                refusals.append(refusal)
                continue
            if (fit := expected.fit(table) if len(names) > 1 else 1) > best[0]:
                best = fit, entry["name"], table
            if fit >= 1:
                break
    fit, chosen, found = best
    if found is None or (refusals and not fit):
        raise refusals[0] if refusals else no_table(source.name)
    others = [name for name in names if name != chosen]
    if others and chosen.casefold() != (expected.worksheet or "").casefold():
        found.notes.append(f"{source.name}: the worksheet {quoted(chosen)} was read, not {listed(others)}.")
    if errors:
        cells = counted(errors, "cell")
        found.notes.append(f"{source.name} has an error such as #N/A or #DIV/0! in {cells}: read as missing.")
    return replace(found, worksheets=(chosen, *others))


def _check_archive(source: Source, limits: Limits) -> int:
    """Hold the archive's sizes to the limits, and count the cells with errors, which are read as empty."""
    try:
        with zipfile.ZipFile(source.path) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                fix = "Unzip it, or save it as xlsx or CSV. Of archives, only gzip is read."
                raise InputError(Fault("This is a zip archive, but no xlsx workbook.", fix, source.name))
            size = sum(part.file_size for part in archive.infolist())
            limits.check("bytes_unpacked", size, source.name)
            check_expansion(size, source.path.stat().st_size, source.name)
            errors = 0
            for part in filter(lambda name: name.startswith("xl/worksheets/"), archive.namelist()):
                with archive.open(part) as xml:
                    errors += sum(
                        piece.count(b' t="e"') for piece in iter(partial(xml.read, PIECE_BYTES), b"")
                    )
            return errors
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, UnicodeError) as error:
        fix = "Save it again as xlsx with no password, or as CSV."
        raise InputError(Fault(f"The workbook is damaged ({error}).", fix, source.name)) from None
