import re
import subprocess
import sys
from pathlib import Path

import pytest


def test_the_manual_needs_no_network(service):
    addresses = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", service.http.get("/docs").text)
    assert len(addresses) >= 3
    assert all("//" not in address and service.http.get(address).is_success for address in addresses)


@pytest.mark.parametrize("methods", [["--exclude-method", "DELETE"], ["--include-method", "DELETE"]])
def test_schemathesis_finds_no_crash_and_no_mismatch(service, lab, dataset, job, methods, tmp_path):
    """Real ids take it past the 404s. Deleting goes apart, or the other calls would find nothing."""
    ids = {"path.job_id": job["id"], "path.dataset_id": dataset, "body.dataset_id": dataset}
    ids["body.reference"] = "control"
    lines = ["[parameters]", *(f'"{name}" = "{value}"' for name, value in ids.items())]
    (tmp_path / "schemathesis.toml").write_text("\n".join(lines))
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json", *methods]
    command += ["--header", f"Authorization: Bearer {lab.key}", "--seed", "0", "--max-examples", "6"]
    # No schema can say which files and options make a valid study, so refusing "valid" data is allowed.
    command += ["--checks", "all", "--exclude-checks", "positive_data_acceptance"]
    command += ["--phases", "examples,coverage,fuzzing"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Unresolvable" not in run.stdout
