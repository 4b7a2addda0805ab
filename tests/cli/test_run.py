import io
import json
import os
import pty
import shlex
import subprocess
import sys
from contextlib import chdir, suppress
from pathlib import Path

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

import mvcars
from mvcars.cli.example import example
from mvcars.cli.run import run
from mvcars.model.options import Options, ReadOptions

MVCARS = str(Path(sys.executable).with_name("mvcars"))
BASE = "run primary.tsv --samples samples.tsv --reference control"
INPUTS = {"primary.tsv", "auxiliary.tsv", "samples.tsv", "truth.tsv"}

app = typer.Typer()
app.command()(run)
app.command()(example)


def invoke(command):
    return CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)


def read(source):
    return pd.read_csv(source, sep="\t", index_col=0)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    assert invoke(f"example {folder}").exit_code == 0
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(autouse=True)
def folder(inputs, tmp_path):
    for name, content in inputs.items():
        (tmp_path / name).write_bytes(content)
    with chdir(tmp_path):
        yield tmp_path


def new_files():
    return {path.name for path in Path().iterdir()} - INPUTS


def test_the_table_goes_to_standard_output_and_is_the_librarys():
    done = invoke(f"{BASE} --auxiliary auxiliary.tsv")
    expected = mvcars.analyze(
        read("primary.tsv"), read("samples.tsv"), read("auxiliary.tsv"), reference="control"
    )
    pd.testing.assert_frame_equal(read(io.StringIO(done.stdout)), expected.table, check_dtype=False)
    assert f"{expected.summary['discoveries']} discoveries" in done.stderr
    assert f"gained {expected.summary['gained']} and lost {expected.summary['lost']}" in done.stderr
    assert f"The strongest: {expected.discoveries().index[0]}, " in done.stderr
    assert "\x1b" not in done.stderr


def test_every_output_at_once():
    done = invoke(f"{BASE} -o t.parquet --report r.html --normalized n.csv --ranks r.rnk --summary s.json")
    assert (done.exit_code, done.stdout) == (0, "")
    assert new_files() == {"t.parquet", "r.html", "n.csv", "r.rnk", "s.json"}
    summary = json.loads(Path("s.json").read_text())
    assert pd.read_parquet("t.parquet")["discovery"].sum() == summary["discoveries"]
    assert pd.read_csv("n.csv", index_col=0).shape == read("primary.tsv").shape
    assert len(Path("r.rnk").read_text().splitlines()) == summary["tested"]
    assert f"{summary['discoveries']} discoveries" in Path("r.html").read_text("utf-8")


@pytest.fixture
def four_groups():
    read("primary.tsv")[:400].to_csv("primary.tsv", sep="\t")
    read("samples.tsv").assign(sex=["F", "M"] * 10).to_csv("samples.tsv", sep="\t")
    return (
        "run primary.tsv --samples samples.tsv --condition sex --condition condition --comparisons any "
        "--comparisons 'F:treated - F:control' --comparisons 'in males=M:treated - M:control'"
    )


def test_several_comparisons_are_all_printed_and_none_is_lost_in_silence(four_groups):
    done = invoke(f"{four_groups} --side-by-side all.tsv --ranks r.rnk")
    whole, lines = read("all.tsv"), done.stderr.splitlines()
    assert read(io.StringIO(done.stdout))["q_value"].equals(whole["any: q_value"])
    for name in ("any", "F:treated vs F:control", "in males"):
        tested, found = next(line for line in lines if line.startswith(name)).removeprefix(name).split()[:2]
        assert (int(tested), int(found)) == (
            whole[f"{name}: q_value"].count(),
            whole[f"{name}: discovery"].sum(),
        )
    assert (
        "Only 'any' is in r.rnk, standard output, and not 'F:treated vs F:control', 'in males'" in lines[-1]
    )
    assert "format: matrix; scale: log2 (" in lines[0]


def test_a_comparison_can_be_picked_or_each_given_a_file(four_groups):
    done = invoke(f"{four_groups} -o {{comparison}}.tsv")
    assert new_files() == {"any.tsv", "F_treated_vs_F_control.tsv", "in_males.tsv"}
    picked = invoke(f"{four_groups} --comparison 'in males'")
    assert picked.stdout == Path("in_males.tsv").read_text()
    assert "Only" not in done.stderr + picked.stderr
    unknown = invoke(f"{four_groups} --comparison males")
    assert (unknown.exit_code, unknown.stdout, "'in males'" in unknown.stderr) == (1, "", True)


def test_every_option_has_a_flag():
    flags = {
        flag for parameter in typer.main.get_command(app).commands["run"].params for flag in parameter.opts
    }
    assert {
        "--" + name.replace("_", "-") for name in Options.model_fields | ReadOptions.model_fields
    } <= flags


def test_options_and_named_views_reach_the_analysis():
    Path("day=2.tsv").write_bytes(Path("auxiliary.tsv").read_bytes())
    features = read("primary.tsv").index
    pd.DataFrame({"parent": features[::-1]}, features).to_csv("parents.tsv", sep="\t")
    done = invoke(
        f"{BASE} --auxiliary day=2.tsv --auxiliary rna=auxiliary.tsv --parents rna=parents.tsv "
        "--auxiliary-scale rna=log --alpha 0.1 --exclude-samples S01 --exclude-samples S20 --calibrate "
        "--min-values 3 --summary s.json"
    )
    table = read(io.StringIO(done.stdout))
    assert table["parent_rna"].tolist() == features[::-1].tolist()
    assert table["U"].notna().any()
    options = json.loads(Path("s.json").read_text())["provenance"]["options"]
    assert (options["alpha"], options["min_values"], options["exclude_samples"]) == (0.1, 3, ["S01", "S20"])
    assert "Calibration check" in done.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run primary.tsv --samples samples.tsv", "treated"),
        ("run absent.tsv --samples samples.tsv --reference control", "absent.tsv: There is no such file"),
        ("run . --samples samples.tsv --reference control", "folder"),
        (f"{BASE} --alpha 2", "option alpha"),
        (f"{BASE} --auxiliary auxiliary.tsv --auxiliary primary.tsv", "twice"),
        (f"{BASE} --auxiliary auxiliary.tsv --auxiliary-scale huge", "auxiliary_scale"),
        (f"{BASE} --normalized n.pdf", ".parquet"),
        (f"{BASE} --report nowhere/r.html", "folder does not exist"),
        (f"{BASE} --gene-set-results sets.tsv", "no gene sets"),
        (f"{BASE} --comparisons a=any --comparisons a=all_pairs", "Two comparisons have the name 'a'"),
        (f"{BASE} --report .", "This is a folder"),
        (f"{BASE} --report ./out.tsv", "Two outputs"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(command, message):
    done = invoke(f"{command} --output out.tsv")
    assert (done.exit_code, done.stdout, new_files()) == (1, "", set())
    assert message in done.stderr


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_input_is_not_overwritten_under_another_name(link, inputs):
    link(Path("alias.tsv"), "samples.tsv")
    done = invoke(f"{BASE} --output alias.tsv")
    assert done.exit_code == 1
    assert "one of the input files" in done.stderr
    assert Path("samples.tsv").read_bytes() == inputs["samples.tsv"]


def test_a_failed_write_leaves_earlier_results_as_they_were():
    Path("out.tsv").write_text("earlier")
    # The table fits under this limit on a file's size, and the report, which is written next, does not.
    limited = f"ulimit -f 3500; exec {MVCARS} {BASE} -o out.tsv --report r.html"
    done = subprocess.run(["sh", "-c", limited], capture_output=True, text=True)
    assert done.returncode == 1
    assert "r.html: It could not be written" in done.stderr
    assert (new_files(), Path("out.tsv").read_text()) == ({"out.tsv"}, "earlier")


def test_a_replaced_file_stays_private():
    Path("out.tsv").touch(mode=0o600)
    invoke(f"{BASE} -o out.tsv")
    assert Path("out.tsv").stat().st_mode & 0o777 == 0o600
    assert len(read("out.tsv")) == len(read("primary.tsv"))


def test_control_characters_in_a_file_do_not_reach_the_terminal():
    Path("samples.tsv").write_text(Path("samples.tsv").read_text().replace("treated", "\x1b[2Jtreated"))
    assert r"\x1b[2Jtreated (10 samples)" in invoke(BASE).stderr


def test_a_terminal_sees_progress_and_then_the_summary():
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [MVCARS, *BASE.split(), "-o", "out.tsv"], stderr=terminal, env=environment
    ) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how Linux reports the end of a terminal
            while chunk := os.read(screen, 65536):
                shown += chunk
    os.close(screen)
    assert process.returncode == 0
    assert shown.index(b"reading") < shown.index(b"writing") < shown.index(b"discoveries")


def test_a_reader_that_stops_early_causes_no_traceback():
    done = subprocess.run(f"{MVCARS} {BASE} | head -n 1", shell=True, capture_output=True, text=True)
    assert done.stdout.startswith("feature\tparent\tstatus")
    assert "Error" not in done.stderr


def test_help_loads_nothing_heavy():
    code = "import sys, mvcars.cli.run, mvcars.cli.example; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pandas", "pyarrow", "scipy", "jinja2"} & set(loaded.split())


def test_a_plain_run_loads_nothing_that_only_an_option_needs():
    code = "import atexit, sys, mvcars.cli; atexit.register(lambda: print(*sys.modules)); mvcars.cli.main()"
    command = [sys.executable, "-c", code, *BASE.split(), "--output", "results.tsv"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "scipy.special" in loaded
    code = "import sys, scipy.special; print(*sys.modules)"  # in older releases, this loads scipy.sparse
    loaded -= set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"scipy.sparse", "scipy.ndimage", "scipy.stats", "scipy.optimize", "pyarrow.parquet"}
    assert not loaded & {"h5py", "xlsxwriter", "jinja2", "rich", "httpx", "redis", "fsspec"}


def test_the_example_suggests_a_command_that_works():
    suggested = invoke("example 'new folder'").stderr.splitlines()[-1]
    assert invoke(suggested.strip().removeprefix("mvcars")).exit_code == 0
    found = read("results.tsv").query("discovery").index
    assert read("new folder/truth.tsv").loc[found, "changed"].mean() > 0.85


def test_the_example_may_be_repeated_but_replaces_nobodys_files():
    assert invoke("example .").exit_code == 0
    Path("samples.tsv").write_text("mine")
    done = invoke("example .")
    assert (done.exit_code, Path("samples.tsv").read_text()) == (1, "mine")
    assert "samples.tsv" in done.stderr
