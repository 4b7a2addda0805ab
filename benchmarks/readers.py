"""Time each reader on small and large inputs, beside pandas on the same file.

    python benchmarks/readers.py [--small] [--one-thread] [--colon FOLDER]

Times are the best of several runs. A reader's time is the whole of `read_dataset`: parsing, checks and
hashing. Text is parsed on all cores unless --one-thread is given.
"""

import argparse
import io
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from threadpoolctl import threadpool_limits

from mvcars.design.plan import plan
from mvcars.inputs.payload import DatasetPayload, read_payload
from mvcars.inputs.read import read_dataset
from mvcars.inputs.source import Source
from mvcars.inputs.storage import dump_dataset, load_dataset
from mvcars.model.options import Options, ReadOptions

SMALL, LARGE, HUGE = (5_000, 110), (100_000, 20), (1_000_000, 20)
# A case is run again until it has taken this long, and at least twice.
SECONDS_PER_CASE = 0.5

Work = Callable[[], object]
Case = tuple[str, Work, Work | None]  # what is timed, by mvcars and by pandas


def milliseconds(work: Work) -> float:
    times: list[float] = []
    while len(times) < 2 or sum(times) < SECONDS_PER_CASE:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def study(features: int, samples: int, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"P{row:07}" for row in rng.permutation(features)], name="feature")
    names = pd.Index([f"s{column:03}" for column in range(samples)], name="sample")
    values = rng.normal(22, 2, (features, 1)) + rng.normal(0, 0.4, (features, samples))
    sheet = pd.DataFrame({"condition": np.resize(["control", "treated"], samples)}, names)
    return pd.DataFrame(values.round(4), ids, names), sheet


def frame_cases(shape: tuple[int, int]) -> Iterator[Case]:
    matrix, sheet = study(*shape)
    shuffled, _ = study(*shape, seed=1)
    aligned = shuffled.set_axis(matrix.index)
    yield "DataFrames, two views", lambda: read_dataset(matrix, sheet, {"rna": aligned}), None
    yield "the same, rows in two orders", lambda: read_dataset(matrix, sheet, {"rna": shuffled}), None
    dataset, stored = read_dataset(matrix, sheet, {"rna": aligned}), io.BytesIO()
    dump_dataset(dataset, stored)
    yield "load a stored dataset", lambda: load_dataset(io.BytesIO(stored.getvalue())), None
    yield "check the options", lambda: plan(dataset.outline, Options(reference="control")), None


def file_cases(shape: tuple[int, int], folder: Path) -> Iterator[Case]:
    matrix, sheet = study(*shape)

    def delimited(label: str, frame: pd.DataFrame, name: str, scale: str = "auto", **style: str) -> Case:
        frame.to_csv(folder / name, **style)
        return case(label, name, partial(pd.read_csv, index_col=0, **style), scale)

    def case(label: str, name: str, by_pandas: Callable[[Path], object], scale: str = "auto") -> Case:
        source, options = Source(name, folder / name), ReadOptions(scale=scale)
        return label, lambda: read_dataset(source, sheet, options=options), lambda: by_pandas(source.path)

    linear = np.exp2(matrix).round()
    export = linear.add_prefix("LFQ intensity ").join(linear.add_prefix("iBAQ ")).rename_axis("Protein IDs")
    yield delimited("TSV", matrix, "plain.tsv", sep="\t")
    yield delimited("TSV, gzip", matrix, "plain.tsv.gz", sep="\t")
    yield delimited("CSV, decimal commas", matrix, "commas.csv", sep=";", decimal=",")
    yield delimited("TSV, UTF-16", matrix, "excel.txt", sep="\t", encoding="utf-16")
    yield delimited("TSV, samples in rows", matrix.T, "turned.tsv", sep="\t")
    yield delimited("counts", (linear // 1e4).astype(int), "counts.tsv", "counts", sep="\t")
    yield delimited("MaxQuant", export.assign(Reverse=""), "proteinGroups.txt", sep="\t")
    matrix.to_parquet(folder / "values.parquet")
    yield case("Parquet", "values.parquet", pd.read_parquet)
    matrix.to_excel(folder / "values.xlsx", engine="xlsxwriter")
    yield case("xlsx", "values.xlsx", partial(pd.read_excel, index_col=0, engine="calamine"))
    primary = {"features": list(matrix.index), "samples": list(matrix), "values": matrix.to_numpy().tolist()}
    body = DatasetPayload(primary=primary, samples=sheet.reset_index().to_dict("records")).model_dump_json()
    yield "JSON", lambda: read_payload(DatasetPayload.model_validate_json(body)), None


def colon_cases(folder: Path) -> Iterator[Case]:
    def job(label: str, *names: str) -> Case:
        primary, sheet, *rest = (Source(name, folder / name) for name in names)
        ours = partial(read_dataset, primary, sheet, *({"other": source} for source in rest))
        return label, ours, lambda: [pd.read_csv(folder / name, sep="\t") for name in names]

    yield job("proteins and RNA", "proteins.tsv.gz", "samples.tsv", "rna.tsv.gz")
    files = "phosphosites.tsv.gz", "samples.tsv", "proteins.tsv.gz", "phosphosite_parents.tsv.gz"
    yield job("phosphosites and proteins", *files)


def report(size: str, cases: Iterator[Case]) -> None:
    for label, ours, theirs in cases:
        beside = f"{milliseconds(theirs):,.1f}" if theirs else ""
        print(f"| {label} | {size} | {milliseconds(ours):,.1f} | {beside} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--small", action="store_true", help="leave out the large inputs")
    parser.add_argument("--colon", type=Path, help="the folder of the CPTAC colon files")
    parser.add_argument("--one-thread", action="store_true", help="parse text on one thread")
    arguments = parser.parse_args()
    if arguments.one_thread:
        pa.set_cpu_count(1)
    print("| input | features x samples | mvcars, ms | pandas, ms |\n| --- | --- | --- | --- |")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        for shape in (SMALL,) if arguments.small else (SMALL, LARGE, HUGE):
            size = "{:,} x {}".format(*shape)
            report(size, frame_cases(shape))
            if shape != HUGE:
                report(size, file_cases(shape, Path(folder)))
        if arguments.colon:
            report("colon", colon_cases(arguments.colon))


if __name__ == "__main__":
    main()
