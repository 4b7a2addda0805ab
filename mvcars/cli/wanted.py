"""What `mvcars run` and `mvcars submit` are asked to write, and which comparison goes into which file."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from mvcars.cli.destinations import check_destinations, table_format
from mvcars.model.findings import listed, quoted

# In a file's name, this asks for a file for each comparison.
EACH = "{comparison}"
BY_COMPARISON = ("results", "ranks", "gene-sets")
NAME_LENGTH = 100


@dataclass(frozen=True)
class Product:
    """One of a job's files, named as the service names it: `results.tsv`, `ranks.rnk` and so on."""

    stem: str
    extension: str
    comparison: str | None = None

    @property
    def holds_one(self) -> bool:
        """Whether it has room for one comparison only."""
        return self.stem in BY_COMPARISON and (self.stem, self.extension) != ("results", "xlsx")


def _option(text: str, *flags: str, metavar: str = "FILE") -> Any:
    return typer.Option(*flags, help=text, metavar=metavar, rich_help_panel="What to write")


@dataclass(frozen=True)
class Wanted:
    """Each field is an option of both commands."""

    output: Annotated[
        Path | None,
        _option(
            "The table: .tsv, .csv, .json or .parquet; or an .xlsx workbook, which holds every comparison. "
            "Without it, TSV goes to standard output.",
            "--output",
            "-o",
        ),
    ] = None
    comparison: Annotated[
        str | None,
        _option(
            f"The comparison whose table, ranks and gene sets are written. Put {EACH} in a file's name to "
            "get a file for each.",
            metavar="NAME",
        ),
    ] = None
    side_by_side: Annotated[Path | None, _option("Every comparison in one table.")] = None
    gene_set_results: Annotated[Path | None, _option("The table of gene sets.")] = None
    report: Annotated[Path | None, _option("The HTML report, which covers every comparison.")] = None
    normalized: Annotated[Path | None, _option("The normalised matrix, as a table.")] = None
    ranks: Annotated[Path | None, _option("The ranked list for GSEA (.rnk).")] = None
    summary: Annotated[Path | None, _option("The full summary, as JSON.")] = None

    @property
    def prints_table(self) -> bool:
        return self.output in (None, Path("-"))

    def check(self, inputs: list[Path]) -> None:
        """Refuse what could not be written, as far as that is known before the comparisons are."""
        check_destinations([path for path, _, _ in self._asked()], inputs)

    def files(self, names: Collection[str], inputs: list[Path]) -> dict[Path, Product]:
        """What goes where, for a job whose comparisons have these names."""
        from mvcars.model.result import chosen_name  # loads pandas, which `--help` does not need

        chosen_name(names, self.comparison)
        files = []
        for path, stem, extension in self._asked():
            if EACH in path.name and stem in BY_COMPARISON:
                files += [
                    (path.with_name(path.name.replace(EACH, part)), Product(stem, extension, name))
                    for name, part in _file_names(names).items()
                    if self.comparison in (None, name)
                ]
            else:
                chosen = self.comparison if stem in (*BY_COMPARISON, "report") else None
                files.append((path, Product(stem, extension, chosen)))
        check_destinations([path for path, _ in files], inputs)
        return dict(files)

    def omissions(self, names: Collection[str], files: dict[Path, Product]) -> str:
        """A note for a user who picked no comparison, and has outputs that hold only the first."""
        partial = [str(path) for path, each in files.items() if each.holds_one and each.comparison is None]
        partial += ["standard output"] * self.prints_table
        if len(names) == 1 or self.comparison is not None or not partial:
            return ""
        first, *others = names
        return (
            f"Only {quoted(first)} is in {', '.join(partial)}, and not {listed(others)}. For them all, use "
            f"--output with .xlsx, --side-by-side, or {EACH} in a file's name; or pick one with --comparison."
        )

    def _asked(self) -> Iterator[tuple[Path, str, str]]:
        for path, stem, extension in (
            (None if self.prints_table else self.output, "results", None),
            (self.side_by_side, "comparisons", None),
            (self.gene_set_results, "gene-sets", None),
            (self.report, "report", "html"),
            (self.normalized, "normalized", None),
            (self.ranks, "ranks", "rnk"),
            (self.summary, "summary", "json"),
        ):
            if path:
                yield path, stem, extension or table_format(path)


def _file_names(names: Collection[str]) -> dict[str, str]:
    """Each comparison's name as part of a file's. They are numbered if some would differ only by case."""
    parts = [re.sub(r"[^\w+-]+", "_", name)[:NAME_LENGTH] for name in names]
    if len({part.casefold() for part in parts}) < len(parts):
        parts = [f"{number}_{part}" for number, part in enumerate(parts, start=1)]
    return dict(zip(names, parts, strict=True))
