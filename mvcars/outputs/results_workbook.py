"""The workbook for a person: a sheet for each comparison, the gene sets, and a sheet that explains them."""

from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from mvcars.model.result import Comparison, best_first
from mvcars.outputs import wording
from mvcars.outputs.frames import to_arrow
from mvcars.outputs.glossary import EFFECT, FEATURE_COLUMNS, SET_COLUMNS, Entry, explain
from mvcars.outputs.worksheets import Book

ABOUT = "About"
# These list every member of every set, in megabytes.
FOR_PROGRAMS = ["genes", "gene_ranks"]
# In characters.
LABEL_WIDTH = 34
TEXT_WIDTH = 110
WARNING_COLOUR = "#B34700"


def write_workbook(comparisons: Mapping[str, Comparison], file: BinaryIO) -> None:
    """The first sheet is the first comparison's, which is the one that a program reads by default."""
    sheets, columns, set_columns = {}, dict[str, Entry](), dict[str, Entry]()
    with Book(file, reserved=(ABOUT,)) as book:
        for name, each in comparisons.items():
            table, explained = _arranged(each.table.iloc[best_first(each.table)], FEATURE_COLUMNS)
            # A slope's size depends on its unit, so that no number of decimals suits them all.
            unrounded = EFFECT if each.summary["kind"] == "slope" else None
            sheets[name] = book.add_table(name, table, _styles(explained, unrounded))
            columns |= explained
        if sets := [
            each.gene_sets.drop(columns=FOR_PROGRAMS).assign(comparison=name)
            for name, each in comparisons.items()
            if each.gene_sets is not None
        ]:
            table, set_columns = _arranged(pd.concat(sets), SET_COLUMNS)
            book.add_table("Gene sets", table, _styles(set_columns))
        about = _About(book)
        about.results(comparisons, sheets)
        about.columns("The columns", explain(columns, FEATURE_COLUMNS))
        about.columns("The columns of the gene sets", set_columns)
        about.provenance(next(iter(comparisons.values())))
        if len(comparisons) > 1:
            about.sheet.activate()


def _arranged(frame: pd.DataFrame, glossary: dict[str, Entry]) -> tuple[pa.Table, dict[str, Entry]]:
    """The table in the glossary's order with its empty columns last, and the meaning of the others."""
    table = to_arrow(frame)
    filled = [name for name in table.column_names if table[name].null_count < max(table.num_rows, 1)]
    explained = explain(filled, glossary)
    order = dict.fromkeys([table.column_names[0], *explained, *table.column_names])
    return table.select(list(order)), explained


def _styles(explained: dict[str, Entry], unrounded: str | None = None) -> dict[str, str]:
    return {
        name: entry.style for name, entry in explained.items() if entry.style and entry.style != unrounded
    }


class _About:
    """Two columns, of labels and text, written from the top."""

    def __init__(self, book: Book) -> None:
        self.sheet = book.workbook.add_worksheet(ABOUT)
        self._row = 0

        def style(**settings: Any) -> Any:
            return book.workbook.add_format({"valign": "top", "text_wrap": True, **settings})

        self._heading = style(bold=True, font_size=14, text_wrap=False)
        self._warning = style(bold=True, font_color=WARNING_COLOUR)
        self._link = style(font_color="#0072B2", underline=True)
        self.sheet.set_column(0, 0, LABEL_WIDTH, style(bold=True))
        self.sheet.set_column(1, 1, TEXT_WIDTH, style())
        self.sheet.hide_gridlines(2)

    def results(self, comparisons: Mapping[str, Comparison], sheets: dict[str, str]) -> None:
        summaries = [each.summary for each in comparisons.values()]
        if cautions := dict.fromkeys(caution for each in summaries for caution in wording.cautions(each)):
            self.sheet.set_tab_color(WARNING_COLOUR)
            self._begin("Read before you use these results")
            for caution in cautions:
                self._line("Warning", caution, self._warning)
        self._begin("What was found")
        for name, summary in zip(comparisons, summaries, strict=True):
            tellings = wording.answer, wording.against_bh, wording.beyond_parent, wording.gene_sets
            found = " ".join(filter(None, (tell(summary) for tell in tellings)))
            self.sheet.write_url(self._row, 0, f"internal:'{sheets[name]}'!A1", self._link, sheets[name])
            self._line(None, f"{wording.question(summary)}. {found}")
        self._line("The sheets", "Each has the strongest features first, and the untested ones last.")
        for note in wording.model_notes(summaries[0]):
            self._line("The model", note)

    def columns(self, title: str, explained: dict[str, Entry]) -> None:
        if explained:
            self._begin(title)
        for name, entry in explained.items():
            self._line(name, entry.meaning)

    def provenance(self, comparison: Comparison) -> None:
        self._begin("How it was made")
        for label, text in _provenance(comparison):
            self._line(label, text)

    def _begin(self, title: str) -> None:
        self._row += self._row > 0
        self.sheet.write_string(self._row, 0, title, self._heading)
        self._row += 1

    def _line(self, label: str | None, text: str, style: Any = None) -> None:
        if label:
            self.sheet.write_string(self._row, 0, label, style)
        self.sheet.write_string(self._row, 1, text)
        self._row += 1


def _provenance(comparison: Comparison) -> Iterator[tuple[str, str]]:
    summary = comparison.summary
    yield "Version", f"mvcars {summary['provenance']['version']}"
    for view in (summary["inferred"]["primary"], *summary["inferred"]["auxiliaries"].values()):
        yield "Read", wording.reading(view)
    for group, samples in summary["samples"]["groups"].items():
        yield f"Samples of {group}", ", ".join(samples)
    yield "Options", wording.settings(summary)
    for name, digest in summary["provenance"]["input_sha256"].items():
        yield f"SHA-256 of {name}", digest
