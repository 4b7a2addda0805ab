"""`mvcars run`: the analysis with no server."""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mvcars.cli import terminal
from mvcars.cli.arguments import Request, takes_request
from mvcars.cli.destinations import Writer, check_destinations, table_format, write_files
from mvcars.cli.libraries import libraries_at

if TYPE_CHECKING:
    from mvcars.model.result import Result

# The part of the progress bar at which reading ends, and at which writing starts.
READ_SHARE = 0.3
ANALYSED_SHARE = 0.85


def _output(text: str, *flags: str) -> Any:
    return typer.Option(*flags, help=text, metavar="FILE", rich_help_panel="What to write")


@takes_request
def run(
    request: Request,
    output: Annotated[
        Path | None,
        _output(
            "The table: .tsv, .csv, .json, .parquet or .xlsx. Without it, TSV goes to standard output.",
            "--output",
            "-o",
        ),
    ] = None,
    report: Annotated[Path | None, _output("The HTML report.")] = None,
    normalized: Annotated[
        Path | None, _output("The normalised matrix, in any of the table's formats.")
    ] = None,
    ranks: Annotated[Path | None, _output("The ranked list for GSEA (.rnk).")] = None,
    summary: Annotated[Path | None, _output("The full summary, as JSON.")] = None,
) -> None:
    """Analyse files here, with no server."""
    output = None if output == Path("-") else output
    check_destinations(filter(None, (output, report, normalized, ranks, summary)), request.paths)
    formats = {path: table_format(path) for path in (output, normalized) if path}

    with terminal.progress() as advance:
        result = _analyze(request, advance)
        advance("writing", ANALYSED_SHARE)
        from mvcars.outputs.tables import write_ranks, write_table

        writers: dict[Path, Writer] = {}
        if output:
            writers[output] = partial(write_table, result.table, formats[output])
        if report:
            from mvcars.outputs.report import render_report

            writers[report] = lambda file: file.write(render_report(result))
        if normalized:
            writers[normalized] = partial(write_table, result.normalized(), formats[normalized])
        if ranks:
            writers[ranks] = partial(write_ranks, result.table)
        if summary:
            writers[summary] = lambda file: file.write(f"{json.dumps(result.summary, indent=2)}\n".encode())
        write_files(writers)

    if not output:
        write_table(result.table, "tsv", sys.stdout.buffer)
        sys.stdout.buffer.flush()
    terminal.print_summary(result.summary)
    if writers:
        terminal.say(f"Wrote {', '.join(map(str, writers))}.")


def _analyze(request: Request, advance: Callable[[str, float], None]) -> "Result":
    advance("reading", 0)
    from mvcars.analysis import analyze_dataset
    from mvcars.inputs.read import read_dataset
    from mvcars.inputs.source import Source

    def source(path: Path) -> Source:
        # The report shows these names and is passed around, so folders appear only to tell two files apart.
        ambiguous = any(other.name == path.name and other != path for other in request.paths)
        return Source(str(path) if ambiguous else path.name, path)

    dataset = read_dataset(
        source(request.primary),
        source(request.samples),
        {name: source(path) for name, path in request.auxiliary.items()},
        {name: source(path) for name, path in request.parents.items()},
        source(request.feature_data) if request.feature_data else None,
        request.reading,
        gene_sets=source(request.gene_sets) if request.gene_sets else None,
    )
    if request.options.gene_set_library:
        dataset = libraries_at(None).added_to(dataset, request.options)
    span = ANALYSED_SHARE - READ_SHARE
    return analyze_dataset(
        dataset, request.options, lambda stage, share: advance(stage, READ_SHARE + span * share)
    )
