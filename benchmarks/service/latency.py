"""What the service adds to the library's time, and how fast it starts.

python -m benchmarks.service.latency COLON_FOLDER

The folder holds the CPTAC colon cohort as proteins.tsv.gz, rna.tsv.gz and samples.tsv.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

import mvcars
from benchmarks.service.stack import Stack, is_alive, median_ms, medians_ms, until
from benchmarks.service.studies import Files, write_study

REPEATS = 15
# Enough for a job to take over a second.
LONG_JOB_FEATURES = 500_000
LONG_JOBS = 12


def colon(stack: Stack, files: Files) -> None:
    def read() -> list[pd.DataFrame]:
        return [pd.read_csv(path, sep="\t", index_col=0) for path in vars(files).values()]

    def whole() -> None:
        stack.http.post("/v1/analyze", files=form, data={"reference": "MSS"}).raise_for_status()

    def stored() -> str:
        job = stack.http.post("/v1/jobs", json={"dataset_id": dataset, "reference": "MSS"}).json()
        assert stack.http.get(job["links"]["self"], headers={"Prefer": "wait=60"}).json()["summary"]
        return job["links"]["self"]

    frames, form = read(), files.form()
    dataset = stack.client.upload(**vars(files))["id"]
    reading, analysis, over_http, again = medians_ms(
        [read, lambda: mvcars.analyze(*frames, reference="MSS"), whole, stored], REPEATS
    )
    print(f"pandas reads the files in {reading:.0f} ms, and analyze takes {analysis:.0f} ms")
    print(
        f"files to table by HTTP: {over_http:.0f} ms, {over_http / (reading + analysis):.2f} times their sum"
    )
    print(f"a job on the stored dataset: {again:.0f} ms, {again - analysis:+.0f} ms against analyze")
    job = stored()
    for name in ("discoveries?alpha=0.1", "t_or", "results.tsv", "results.xlsx", "report.html"):
        taken = median_ms(lambda name=name: stack.http.get(f"{job}/{name}").raise_for_status(), REPEATS)
        print(f"GET {name}: {taken:.1f} ms")


def starts(stack: Stack) -> None:
    program = Path(sys.executable).with_name("mvcars")
    env = os.environ | {"MVCARS_DATA_DIR": str(stack.settings["data_dir"])}
    for word in ("--help", "key"):
        taken = median_ms(
            lambda word=word: subprocess.run([program, word], env=env, capture_output=True), REPEATS
        )
        print(f"mvcars {word}: {taken:.0f} ms")
    times = []
    for _ in range(5):
        stack.stop("serve")
        started = time.perf_counter()
        stack.serve()
        times.append(time.perf_counter() - started)
    print(f"mvcars serve, warm start to ready: {sorted(times)[len(times) // 2]:.2f} s")


def scaling(stack: Stack, files: Files) -> None:
    client, rates = stack.client, []
    dataset = client.upload(**vars(files))["id"]
    for workers in (1, 2):
        stack.stop("serve")
        stack.serve("--workers", str(workers))
        started = time.perf_counter()
        for job in [client.submit(dataset, reference="control") for _ in range(LONG_JOBS)]:
            client.wait(job["id"])
        rates.append(60 * LONG_JOBS / (time.perf_counter() - started))
    print(f"jobs a minute, 1 and 2 workers: {rates[0]:.1f}, {rates[1]:.1f}; {rates[1] / rates[0]:.2f} times")


def cancelling(stack: Stack, files: Files) -> None:
    job = stack.client.submit(stack.client.upload(**vars(files))["id"], reference="control", calibrate=True)[
        "id"
    ]
    until(lambda: stack.client.job(job)["progress"]["stage"] == "calibrating")
    computing = max(stack.family("serve"), key=lambda process: process.cpu_percent(0.1))
    started = time.perf_counter()
    stack.client.cancel(job)
    until(lambda: not is_alive(computing))
    print(f"cancel, until the job's process is gone: {1000 * (time.perf_counter() - started):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colon", type=Path)
    data = parser.parse_args().colon
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack, threadpool_limits(1):
        colon(stack.serve(), Files(data / "proteins.tsv.gz", data / "samples.tsv", data / "rna.tsv.gz"))
        starts(stack)
        large = write_study(Path(folder), LONG_JOB_FEATURES, per_condition=10)
        scaling(stack, large)
        cancelling(stack, large)


if __name__ == "__main__":
    main()
