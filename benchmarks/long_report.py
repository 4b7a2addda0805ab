"""Time the reading of a long DIA-NN report, beside pyarrow's time to parse the same file.

    python benchmarks/long_report.py [--rows 10000000] [--further-columns 10] [--folder FOLDER]

Each reading runs in a process of its own, so that its peak memory is its own.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from mvcars.inputs.read import read_dataset
from mvcars.inputs.source import Source

RUNS = 100


def write(folder: Path, rows: int, further: int) -> None:
    """Each run finds five precursors of six, in its own order."""
    rng, size = np.random.default_rng(0), rows // RUNS
    precursors = size * 6 // 5
    letters = rng.choice(list(b"ACDEFGHIKLMNPQRSTVWY"), (precursors, 14)).astype(np.uint8)
    ids = pa.array([bytes(each).decode() + "2" for each in letters])
    proteins = pa.array([f"P{at // 12:05}" for at in range(precursors)])
    level = rng.normal(20, 2, precursors)

    def run(number: int) -> pa.Table:
        found = rng.permutation(precursors)[:size]
        columns = {"Run": [f"20240101_study_run_{number:03}"] * size, "Precursor.Id": ids.take(found)}
        columns |= dict.fromkeys(("Protein.Group", "Protein.Names", "Genes"), proteins.take(found))
        numbers = {"Precursor.Normalised": np.exp2(level[found] + rng.normal(0, 0.3, size))}
        for name in ("Q.Value", "Global.Q.Value", "PG.Q.Value", "Global.PG.Q.Value", "Lib.Q.Value"):
            numbers[name] = rng.exponential(0.002, size)
        numbers |= {f"Score.{at}": rng.random(size) for at in range(further)}
        return pa.table(columns | {name: values.astype(np.float32) for name, values in numbers.items()})

    schema, plain = run(0).schema, csv.WriteOptions(delimiter="\t", quoting_style="none")
    with (
        csv.CSVWriter(folder / "report.tsv", schema, write_options=plain) as text,
        parquet.ParquetWriter(folder / "report.parquet", schema) as packed,
    ):
        for table in map(run, range(RUNS)):
            text.write(table)
            packed.write(table)


def measure(path: Path, by_mvcars: bool) -> str:
    began, cpu = time.perf_counter(), time.process_time()
    if by_mvcars:
        read_dataset(Source(path.name, path), None)
    elif path.suffix == ".tsv":
        csv.read_csv(path, parse_options=csv.ParseOptions(delimiter="\t"))
    else:
        parquet.read_table(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"{time.perf_counter() - began:.1f} s ({time.process_time() - cpu:.1f} s of CPU), {peak:.1f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--further-columns", type=int, default=10, help="columns that are not read")
    parser.add_argument("--folder", type=Path, help="where to keep the files, or find them again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        if not (folder / "report.parquet").exists():
            write(folder, arguments.rows, arguments.further_columns)
        print("| file | mvcars | pyarrow |\n| --- | --- | --- |")
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            for path in (folder / "report.tsv", folder / "report.parquet"):
                ours, theirs = (pool.apply(measure, (path, by_mvcars)) for by_mvcars in (True, False))
                print(f"| {path.name}, {path.stat().st_size / 1e9:.1f} GB | {ours} | {theirs} |", flush=True)


if __name__ == "__main__":
    main()
