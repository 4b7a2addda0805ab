"""Time `mvcars.analyze` beside limma plus IHW on the same data, on one thread each.

python -m benchmarks.speed [peers] [growth] [designs] [--seed N]
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import argparse
import pickle
import subprocess
import sys
import tempfile
import timeit
from dataclasses import replace
from math import inf
from pathlib import Path

import pyarrow

import mvcars
from mvcars import simulate
from mvcars.simulate import Setting, Study

COHORT = Setting("sparse", features=5000, sizes=(50, 60), changed=0.04, variance_df=inf)
# A new process, so that its peak holds only the interpreter, the inputs and one analysis.
PEAK = """
import pickle, sys, mvcars
mvcars.analyze(**pickle.load(open(sys.argv[1], "rb")))
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def shape(setting: Setting) -> str:
    return f"{setting.features:,} features, {setting.sizes[0]}v{setting.sizes[1]}"


def repeats(study: Study) -> int:
    return max(2, min(9, 10_000_000 // study.primary.size))


def seconds(study: Study) -> float:
    return min(timeit.repeat(lambda: mvcars.analyze(**study.arguments), number=1, repeat=repeats(study)))


def peak_megabytes(study: Study) -> float:
    with tempfile.NamedTemporaryFile() as file:
        pickle.dump(study.arguments, file, protocol=5)
        file.flush()
        return int(subprocess.check_output([sys.executable, "-c", PEAK, file.name])) * 1024 / 1e6


def peer_seconds(study: Study, setting: Setting) -> dict[str, float]:
    with tempfile.NamedTemporaryFile() as file:
        study.primary.to_numpy().tofile(file.name)
        counts = map(str, (*setting.sizes, repeats(study) // 2))
        printed = subprocess.check_output(
            ["Rscript", Path(__file__).with_name("peers.R"), file.name, *counts]
        )
    return {name: float(value) for name, value in map(str.split, printed.decode().splitlines())}


def peers(seed: int) -> None:
    for setting in (COHORT, Setting(features=100_000), Setting(features=1_000_000)):
        study = simulate.draw(setting, seed)
        ours, theirs = seconds(study), peer_seconds(study, setting)
        listed = ", ".join(f"{name} {value:.3f} s" for name, value in theirs.items())
        ratio = (theirs["limma"] + theirs["IHW"]) / ours
        print(f"{shape(setting)}: mvcars {ours:.3f} s; {listed}; {ratio:.1f} times as fast as limma plus IHW")


def growth(seed: int) -> None:
    by_features = [Setting(features=count) for count in (10_000, 100_000, 1_000_000)]
    for setting in by_features + [Setting(features=10_000, sizes=(count, count)) for count in (100, 1000)]:
        study = simulate.draw(setting, seed)
        allowed = 4 * 8 * (study.primary.size + study.auxiliary.size) / 1e6 + 300
        print(
            f"{shape(setting)}: {seconds(study):.3f} s, peak {peak_megabytes(study):.0f} MB of {allowed:.0f}"
        )


def designs(seed: int) -> None:
    for setting in (Setting(features=5000, sizes=(50, 50)), Setting(features=100_000)):
        study = simulate.draw(setting, seed)
        cases = {
            "missing values": simulate.with_missing(study, seed),
            "pairs": simulate.with_pairs(study, seed),
            "batches": simulate.with_batches(study, seed),
            "pairs and missing values": simulate.with_missing(simulate.with_pairs(study, seed), seed),
            "batches and missing values": simulate.with_missing(simulate.with_batches(study, seed), seed),
            "counts": simulate.draw(replace(setting, counts="primary"), seed),
            "hidden factors": study.with_options(hidden_factors=True),
            "kernel": study.with_options(method="kernel"),
            "calibrate": study.with_options(calibrate=True),
        }
        plain = seconds(study)
        print(f"{shape(setting)}: {plain:.3f} s")
        for name, case in cases.items():
            print(f"  {name}: {seconds(case) / plain:.1f} times that")


if __name__ == "__main__":
    parts = {"peers": peers, "growth": growth, "designs": designs}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    pyarrow.set_cpu_count(1)
    for part in arguments.parts:
        parts[part](arguments.seed)
