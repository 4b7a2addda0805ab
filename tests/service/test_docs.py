"""The commands in the manual, run as they are written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from app.http.problems import KINDS
from mvcars.cli.embedded import conda_forge_program
from mvcars.jobs.settings import Settings
from mvcars.model.options import Options, ReadOptions

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)


def shell(script, folder, env):
    tools = [
        shutil.which(name) or conda_forge_program(name, name) for name in ("curl", "jq") if name in script
    ]
    path = [*(str(Path(tool).parent) for tool in (sys.executable, *tools)), env["PATH"]]
    env = env | {"PATH": os.pathsep.join(path)}
    run = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script], cwd=folder, env=env, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr


def test_the_one_call_examples(service, lab, tmp_path):
    script = "".join(blocks("api.md", "sh")).replace("localhost:8000", service.url)
    shell(script, tmp_path, service.environment(api_key=lab.key))
    assert (tmp_path / "results.tsv").read_text().startswith("feature\t")
    assert (tmp_path / "report.html").read_text().lower().startswith("<!doctype html>")


def test_the_readme_and_the_commands_page(service, lab, tmp_path):
    examples = [each for each in blocks("../README.md", "sh") if "study/" in each]
    script = "".join(examples).replace("localhost:8000", service.url)
    shell(script, tmp_path, service.environment(api_key=lab.key))
    table = (tmp_path / "results.tsv").read_text()
    assert table.startswith("feature\t")
    assert all((tmp_path / name).stat().st_size for name in ("results.xlsx", "report.html"))
    shell("".join(blocks("commands.md", "sh")), tmp_path, service.environment())
    assert "U_rna" in (tmp_path / "results.tsv").read_text().partition("\n")[0]


@pytest.mark.parametrize("page", ["library.md", "kernel.md"])
def test_the_library_examples_find_something(page, capsys):
    for block in blocks(page, "python"):
        exec(block, {})
        assert int(capsys.readouterr().out.split()[0]) > 0


def test_the_lims_walk_through(service, lab, hooks, tmp_path, monkeypatch):
    env = service.environment(api_key=lab.key, url=service.url) | {"LIMS_HOOK": hooks.url}
    earlier = len(hooks.calls)
    shell("".join(blocks("lims.md", "sh")), tmp_path, env)
    assert (len(lab.ids("/v1/datasets")), lab.ids("/v1/datasets", tag="order:1042")) == (2, [])

    monkeypatch.chdir(tmp_path)
    for name in ("MVCARS_URL", "MVCARS_API_KEY"):
        monkeypatch.setenv(name, env[name])
    names = {}
    exec("".join(blocks("lims.md", "python")), names)
    ((headers, body),) = hooks.calls[earlier:]
    assert names["job_from"](body, headers)["tags"] == ["order:1042"]
    assert all((tmp_path / f"results.{kind}").stat().st_size for kind in ("xlsx", "csv", "parquet"))


def test_backup_and_restore(stack, files, tmp_path):
    stack.settings["workers"] = 1
    client = stack.serve().client
    dataset = client.upload(**vars(files))["id"]
    job = client.wait(client.submit(dataset, reference="control")["id"])
    addresses = [*job["links"].values(), client.report_link(job["id"])]
    before = [stack.http.get(address).raise_for_status().content for address in addresses]
    stack.stop("serve")
    shell(
        "".join(each for each in blocks("operations.md", "sh") if "tar " in each),
        tmp_path,
        stack.environment(),
    )
    shutil.rmtree(stack.settings["data_dir"])
    stack.serve("--data-dir", str(tmp_path / "restored"))
    assert [stack.http.get(address).content for address in addresses] == before
    assert client.wait(client.submit(dataset, reference="control")["id"])["summary"] == job["summary"]


def test_every_option_is_documented():
    page = (DOCS / "library.md").read_text()
    assert [
        name for name in Options.model_fields | ReadOptions.model_fields if f"| `{name}` |" not in page
    ] == []


def test_every_setting_and_error_is_documented():
    operations, api = ((DOCS / page).read_text() for page in ("operations.md", "api.md"))
    assert [name for name in Settings.model_fields if f"`{name.upper()}" not in operations] == []
    assert [code for code in KINDS if f"`{code}`" not in api] == []
