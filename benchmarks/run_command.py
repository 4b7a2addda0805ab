"""The wall time of `mvcars run`, from its start to its exit.

python -m benchmarks.run_command COLON_FOLDER

The folder holds the CPTAC colon cohort as proteins.tsv.gz, rna.tsv.gz and samples.tsv.
"""

import argparse
import compileall
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import mvcars

REPEATS = 11


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("colon", type=Path)
    data = parser.parse_args().colon.resolve()
    compileall.compile_dir(Path(mvcars.__file__).parent, quiet=1)  # as pip does when it installs
    run = [Path(sys.executable).with_name("mvcars"), "run", data / "proteins.tsv.gz", "--reference", "MSS"]
    run += ["--samples", data / "samples.tsv", "--auxiliary", data / "rna.tsv.gz"]
    commands = {
        "the table, on standard output": run,
        "the workbook and the report": [*run, "--output", "results.xlsx", "--report", "report.html"],
        "importing pandas and scipy.special, and no more": [
            sys.executable,
            "-c",
            "import pandas, scipy.special",
        ],
    }
    times: dict[str, list[float]] = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(REPEATS):  # in turns, so that a busy spell slows them all alike
            for name, command in commands.items():
                start = time.perf_counter()
                subprocess.run(command, cwd=folder, capture_output=True, check=True)
                times[name].append(time.perf_counter() - start)
    for name, seconds in times.items():
        print(f"{name}: median {median(seconds):.2f} s, best {min(seconds):.2f} s")


if __name__ == "__main__":
    main()
