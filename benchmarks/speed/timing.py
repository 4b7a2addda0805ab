"""The time and the memory of one analysis, and the time of R's packages on the same data."""

import pickle
import subprocess
import sys
import timeit
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

import mvcars
from benchmarks.speed.cases import Arguments

# A new process, so that its peak holds only the interpreter, the inputs and one analysis.
PEAK = """
import pickle, sys, mvcars
mvcars.analyze(**pickle.load(open(sys.argv[1], "rb")))
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def seconds(arguments: Arguments) -> float:
    """The best of two runs or, where they are short, of as many as fit in two seconds."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < 2:
        times.append(timeit.timeit(lambda: mvcars.analyze(**arguments), number=1))
    return min(times)


def peak_megabytes(arguments: Arguments) -> float:
    with NamedTemporaryFile() as file:
        pickle.dump(arguments, file, protocol=5)
        file.flush()
        return int(subprocess.check_output([sys.executable, "-c", PEAK, file.name])) * 1024 / 1e6


def peer_seconds(arguments: Arguments, peers: list[str]) -> dict[str, float]:
    """The peers take the primary view alone. Each gets the best of two runs."""
    with TemporaryDirectory() as folder:
        values, sheet = Path(folder, "values"), Path(folder, "sheet")
        arguments["primary"].to_numpy(float).tofile(values)
        arguments["samples"].to_csv(sheet, sep="\t")
        command = ["Rscript", str(Path(__file__).with_name("peers.R")), str(values), str(sheet), "2", *peers]
        printed = subprocess.check_output(command, text=True)
    return {name: float(value) for name, value in map(str.split, printed.splitlines())}
