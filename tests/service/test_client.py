"""`mvcars.Client` and `mvcars submit`."""

import socket
import socketserver
import threading

import pandas as pd
import pytest
from typer.testing import CliRunner

from mvcars.cli import app
from mvcars.client import Client, ServiceError


def submit(files, *words, **env):
    arguments = [files.primary, "--samples", files.samples, "--auxiliary", files.auxiliary, *words]
    return CliRunner().invoke(app, ["submit", *map(str, arguments)], env=env)


@pytest.fixture
def lossy(service):
    """A relay that passes every request on, and loses every other answer."""
    lose = False

    class Relay(socketserver.StreamRequestHandler):
        def handle(self):
            nonlocal lose
            head = b"".join(iter(self.rfile.readline, b"\r\n"))
            length = head.lower().partition(b"content-length:")[2].split()[:1]
            body = self.rfile.read(int(length[0])) if length else b""
            with socket.create_connection(("127.0.0.1", service.port)) as upstream:
                upstream.sendall(head.replace(b"keep-alive", b"close") + b"\r\n" + body)
                answer = b"".join(iter(lambda: upstream.recv(1 << 16), b""))
            lose = not lose
            self.wfile.write(answer[: len(answer) // 2] if lose else answer)

    with socketserver.TCPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
        yield f"127.0.0.1:{relay.server_address[1]}"
        relay.shutdown()


def test_lost_answers_make_nothing_twice(lab, lossy, files, tmp_path):
    with Client(lossy, lab.key) as client:
        dataset = client.upload(**vars(files))["id"]
        job = client.wait(client.submit(dataset, reference="control")["id"])["id"]
        client.download(job, tmp_path / "table.tsv")
        assert (lab.ids("/v1/datasets"), lab.ids("/v1/jobs")) == ([dataset], [job])
        assert (tmp_path / "table.tsv").read_bytes() == files.tsv(reference="control")
        client.delete_dataset(dataset)
    assert lab.ids("/v1/datasets") == []


def test_refusals_and_silence_are_errors_that_say_why(service):
    with Client(service.url, "wrong") as client, pytest.raises(ServiceError, match="valid key") as refusal:
        client.job("job_1")
    assert refusal.value.problem["status"] == 401
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        client = Client(f"127.0.0.1:{unheard.getsockname()[1]}", "key", retry_seconds=0.2)
        with client, pytest.raises(ServiceError, match="not answering"):
            client.job("job_1")


def test_submit_gives_what_run_gives(service, lab, files, tmp_path):
    env = {"MVCARS_URL": service.url, "MVCARS_API_KEY": lab.key}
    report = tmp_path / "report.html"
    done = submit(
        files, "--reference", "control", "--alpha", "0.1", "--tag", "cli", "--report", report, **env
    )
    assert done.stdout_bytes == files.tsv(reference="control", alpha=0.1)
    assert "treated (6 samples)" in done.stderr
    assert report.stat().st_size > 0
    refused = submit(files, "--reference", "placebo", "--output", tmp_path / "table.csv", **env)
    assert (refused.exit_code, "placebo" in refused.stderr) == (1, True)
    assert list(tmp_path.iterdir()) == [report]
    assert lab.ids("/v1/datasets") == lab.ids("/v1/datasets", tag="cli")


def test_submit_writes_each_comparison_and_all_side_by_side(service, lab, files, tmp_path):
    env = {"MVCARS_URL": service.url, "MVCARS_API_KEY": lab.key}
    asked = ["--comparisons", "up & away=treated - control", "--comparisons", "control - treated"]
    outputs = ["-o", tmp_path / "{comparison}.tsv", "--side-by-side", tmp_path / "all.tsv"]
    assert submit(files, *asked, *outputs, **env).exit_code == 0
    tables = {path.stem: pd.read_csv(path, sep="\t") for path in tmp_path.iterdir()}
    for stem, name in (("up_away", "up & away"), ("control_vs_treated", "control vs treated")):
        assert tables[stem]["log2_fold_change"].equals(tables["all"][f"{name}: log2_fold_change"])
