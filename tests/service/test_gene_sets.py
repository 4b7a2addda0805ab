"""Gene sets through the service, from a file and from installed libraries, and the recipe for R."""

import io
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import mvcars
from mvcars.cli import app
from mvcars.client import JobFailed
from mvcars.inputs.payload import EXAMPLE
from mvcars.simulate.experiments import rna_seq

DOCS = Path(__file__).parents[2] / "docs"
OPTIONS = {"reference": "control", "batch": "day"}


def script(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))


def command(*words, env=None):
    return CliRunner().invoke(app, list(map(str, words)), env=env, catch_exceptions=False)


@pytest.fixture(scope="module")
def rna(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipe") / "rna"
    command("example", folder, "--kind", "rna-seq")
    return folder


@pytest.fixture(scope="module")
def expected():
    return mvcars.analyze(**rna_seq().arguments)


@pytest.fixture
def libraries(service):
    """Runs `mvcars libraries` on the shared service, which is left with none."""
    yield lambda *words: command("libraries", *words, "--data-dir", service.settings["data_dir"])
    shutil.rmtree(service.settings["data_dir"] / "store/library", ignore_errors=True)


def upload(lab, rna, **more):
    return lab.client.upload(rna / "primary.tsv", rna / "samples.tsv", scale="counts", **more)


def finished(lab, dataset, **options):
    job, file = lab.client.wait(lab.submit(dataset["id"], **OPTIONS, **options)), io.BytesIO()
    lab.client.download(job["id"], file, "gene-sets.parquet")
    return job, pd.read_parquet(file).set_index("set")


def test_a_file_gives_what_the_library_does(lab, rna, expected):
    dataset = upload(lab, rna, gene_sets=rna / "gene_sets.gmt")
    understood = {"sets": 60, "genes": 1200, "features_matched": 1200, "matched_by": "id"}
    assert dataset["understood"]["gene_sets"] == understood | {"file": "gene_sets.gmt"}
    job, found = finished(lab, dataset)
    assert sorted(job["summary"]["gene_sets"]["strongest"]) == ["pathway 1", "pathway 2", "pathway 3"]
    pd.testing.assert_frame_equal(found.iloc[:, :-2], expected.gene_sets.iloc[:, :-2])


def test_sets_in_json_are_checked_as_they_are_uploaded(lab):
    good, bad = (
        lab.http.post("/v1/datasets", json=EXAMPLE | {"gene_sets": {"a": [gene]}}) for gene in ("AKT1", 7)
    )
    assert good.json()["understood"]["gene_sets"]["features_matched"] == 2
    assert (bad.status_code, "genes such as '7'" in bad.json()["faults"][0]["cause"]) == (422, True)


def test_libraries_are_chosen_by_name(lab, rna, libraries, tmp_path):
    (tmp_path / "yeast.v2.gmt").write_text("a\tna\tYAL001C\tYAL002W\n")
    for file in (rna / "gene_sets.gmt", tmp_path / "yeast.v2.gmt"):
        assert libraries("add", file).exit_code == 0
    assert "cannot be called" in libraries("add", file, "--name", "../up").stderr
    listed = lab.client.gene_set_libraries()
    assert [(each["name"], each["sets"]) for each in listed] == [("gene_sets", 60), ("yeast.v2", 1)]

    dataset = upload(lab, rna, gene_sets=rna / "gene_sets.gmt")
    job, found = finished(lab, dataset, gene_set_library="gene_sets")
    assert found.loc["pathway 1 (gene_sets)", "folded_into"] == "pathway 1 (gene_sets.gmt)"
    assert job["summary"]["provenance"]["input_sha256"]["gene_set_library.gene_sets"] == listed[0]["sha256"]
    with pytest.raises(JobFailed, match=r"yeast\.v2.*match 0 of 2,000.*'YAL001C'.*'G0001'"):
        finished(lab, dataset, gene_set_library=["gene_sets", "yeast.v2"])

    assert libraries("remove", "gene_sets").exit_code == 0
    with pytest.raises(
        mvcars.InputError, match=r"No gene-set library 'gene_sets' is installed. Use 'yeast\.v2'"
    ):
        lab.submit(dataset["id"], gene_set_library="gene_sets")
    assert lab.http.get(f"/v1/jobs/{job['id']}/gene-sets.tsv").status_code == 200


def test_the_page_on_gene_sets(service, lab, libraries, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    env = service.environment(api_key=lab.key, url=service.url)
    for line in script("gene-sets.md", "sh").replace("\\\n", "").splitlines():
        if line.startswith("mvcars "):
            assert command(*shlex.split(line)[1:], env=env).exit_code == 0, line
        else:
            assert lab.http.get(line.partition("localhost:8000")[2]).json()["items"][0]["name"] == "pathways"
    here, there = (pd.read_csv(name, sep="\t") for name in ("sets.tsv", "library-sets.tsv"))
    pd.testing.assert_frame_equal(here.drop(columns="source"), there.drop(columns="source"))
    assert here["discovery"].any()


R_CHECKS = """
write.csv(results, "results.csv", row.names = FALSE)
cat("\\n", sapply(results[c("feature", "parent", "n_reference", "q_value", "S", "discovery")], class))
cat("", sapply(sets[c("set", "size", "q_value", "discovery", "folded_into")], class), sum(sets$discovery))
cat("\\n", tryCatch(mvcars(paste0(service, "/v1/analyze"), reference = "x"), error = conditionMessage))
"""


def test_the_recipe_for_r(service, lab, rna, expected):
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    (rna.parent / "recipe.R").write_text(script("recipes.md", "r") + R_CHECKS)
    env = service.environment(api_key=lab.key, url=service.url)
    done = subprocess.run(["Rscript", "recipe.R"], cwd=rna.parent, env=env, capture_output=True, text=True)
    if "there is no package called" in done.stderr:
        pytest.skip("R lacks curl or jsonlite")
    assert done.returncode == 0, done.stderr
    types = "character character integer numeric numeric logical character integer numeric logical character"
    assert f"\n {types} {expected.summary['gene_sets']['discoveries']}\n" in done.stdout
    assert "form part primary: It is missing" in done.stdout
    found = pd.read_csv(rna.parent / "results.csv", index_col=0)
    pd.testing.assert_series_equal(found["q_value"], expected.table["q_value"])
