"""`mvcars run`: the analysis with no server."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from mvcars.cli import terminal
from mvcars.cli.arguments import takes_request
from mvcars.cli.destinations import write_files, write_json
from mvcars.cli.installing import libraries_at
from mvcars.cli.request import Request
from mvcars.cli.wanted import Product, Wanted

if TYPE_CHECKING:
    from mvcars.model.result import Result

# The part of the progress bar at which reading ends, and at which writing starts.
READ_SHARE = 0.3
ANALYSED_SHARE = 0.85


@takes_request
def run(request: Request, wanted: Wanted) -> None:
    """Analyse files here, with no server."""
    with terminal.progress() as advance:
        result = _analyze(request, advance)
        advance("writing", ANALYSED_SHARE)
        files = wanted.files(result.comparisons, request.paths)
        write_files({path: partial(_write, result, product) for path, product in files.items()})
    if wanted.prints_table:
        _write(result, Product("results", "tsv", wanted.comparison), sys.stdout.buffer)
        sys.stdout.buffer.flush()
    terminal.print_summary(result.summary)
    terminal.print_written(files, wanted.omissions(result.comparisons, files))


def _write(result: "Result", product: Product, file: BinaryIO) -> None:
    from mvcars.outputs.tables import write_ranks, write_results, write_table

    name = product.comparison
    comparison = result.first if name is None else result.comparisons[name]
    match product.stem:
        case "results":
            write_results(result.comparisons if name is None else {name: comparison}, product.extension, file)
        case "comparisons":
            write_table(result.side_by_side(), product.extension, file)
        case "gene-sets":
            assert comparison.gene_sets is not None, "the arguments were checked for gene sets"
            write_table(comparison.gene_sets, product.extension, file)
        case "normalized":
            write_table(result.normalized(), product.extension, file)
        case "ranks":
            write_ranks(comparison.table, file)
        case "summary":
            write_json(result.summary, file)
        case "report":
            from mvcars.outputs.report import render_report

            file.write(render_report(result, name))


def _analyze(request: Request, advance: Callable[[str, float], None]) -> "Result":
    advance("reading", 0)
    from mvcars.inputs.read import read_dataset
    from mvcars.inputs.source import Source

    # Unpacking and parsing leave the interpreter free, so the statistics are imported meanwhile.
    importing = ThreadPoolExecutor(1).submit(import_module, "mvcars.analysis")

    def source(path: Path) -> Source:
        # The report shows these names and is passed around, so folders appear only to tell two files apart.
        ambiguous = any(other.name == path.name and other != path for other in request.paths)
        return Source(str(path) if ambiguous else path.name, path)

    dataset = read_dataset(
        source(request.primary),
        source(request.samples) if request.samples else None,
        {name: source(path) for name, path in request.auxiliary.items()},
        {name: source(path) for name, path in request.parents.items()},
        source(request.feature_data) if request.feature_data else None,
        request.reading,
        gene_sets=source(request.gene_sets) if request.gene_sets else None,
    )
    if request.options.gene_set_library:
        dataset = libraries_at(None).added_to(dataset, request.options)
    span = ANALYSED_SHARE - READ_SHARE
    importing.result()
    from mvcars.analysis import analyze_dataset

    return analyze_dataset(
        dataset, request.options, lambda stage, share: advance(stage, READ_SHARE + span * share)
    )
