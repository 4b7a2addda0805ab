"""`mvcars serve`, `key` and `demo`."""

import os
import re
import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path

import psutil

from benchmarks.service.stack import is_alive, until

MVCARS = str(Path(sys.executable).with_name("mvcars"))


def mvcars(stack, *words, cwd=None, **outside):
    env = stack.environment() | outside
    return subprocess.run([MVCARS, *words], env=env, cwd=cwd, capture_output=True, text=True, timeout=120)


def test_serve_from_first_start_to_restart(stack, files, tmp_path):
    folder = tmp_path / ("données 100% " + "long" * 30)
    stack.settings |= {"data_dir": folder, "api_key": "", "workers": 1}
    for name in ("app.py", "worker.py", "pandas.py"):
        (tmp_path / name).write_text("raise SystemExit('the wrong module')")
    stack.run("serve", [MVCARS, "serve"], cwd=tmp_path)
    until(lambda: stack.readiness()["ready"])

    modes = [stat.S_IMODE(path.stat().st_mode) for path in (folder, folder / "api-key")]
    assert modes == [0o700, 0o600]
    sockets = [each for process in stack.family("serve") for each in process.net_connections()]
    assert {each.laddr for each in sockets if not each.raddr} == {("127.0.0.1", stack.port)}
    assert "Another server is using" in mvcars(stack, "serve").stderr
    assert "first key" in mvcars(stack, "keys", "list").stdout
    link = until(lambda: re.search(r"(\S+ticket=\S+)\n", stack.log_text()))[1]
    assert "Sign out" in stack.http_as("none").get(link, follow_redirects=True).text
    http = stack.http_as(mvcars(stack, "key").stdout.strip())
    first = http.post("/v1/analyze", files=files.form(), data={"reference": "control"})
    assert first.status_code == 200

    orphans = stack.family("serve")[1:]
    for child in stack.family("serve")[0].children():
        child.kill()
    until(lambda: not any(map(is_alive, orphans)) and stack.readiness()["ready"])
    assert (
        http.post("/v1/analyze", files=files.form(), data={"reference": "control"}).content == first.content
    )

    family = stack.family("serve")
    assert stack.stop("serve") == 0
    until(lambda: not any(map(is_alive, family)), seconds=5)
    stack.serve()
    assert http.get(f"{first.headers['Location']}/results.tsv").content == first.content
    assert "the wrong module" not in stack.log_text()
    assert "Traceback" not in stack.log_text()

    if sys.platform == "linux":
        family = stack.family("serve")
        os.kill(stack.parts["serve"].pid, signal.SIGKILL)
        until(lambda: not any(map(is_alive, family)), seconds=10)


def test_a_port_in_use_is_explained(stack):
    with socket.create_server(("127.0.0.1", stack.port)):
        refused = mvcars(stack, "serve")
    assert (refused.returncode, "Choose another --port" in refused.stderr) == (1, True)


def test_the_parts_alone_ask_for_redis(stack):
    for part in ("api", "worker"):
        refused = mvcars(stack, part)
        assert (refused.returncode, "MVCARS_REDIS_URL" in refused.stderr) == (1, True)


def test_help_and_key_import_nothing_heavy(stack):
    for word in ("--help", "key"):
        imports = mvcars(stack, word, PYTHONPROFILEIMPORTTIME="1").stderr
        loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
        assert "typer" in loaded
        assert not loaded & {"numpy", "pydantic_settings", "redis", "httpx", "asyncio"}


def test_the_demo_leaves_its_results_and_no_process(stack, tmp_path):
    stack.settings["redis_url"] = f"unix://{tmp_path}/not-for-the-demo"
    demo = mvcars(stack, "demo", cwd=tmp_path)
    assert demo.returncode == 0, demo.stderr
    assert "treated (10 samples)" in demo.stderr
    assert len((tmp_path / "demo/results.tsv").read_text().splitlines()) == 5001
    assert (tmp_path / "demo/report.html").stat().st_size > 0
    assert not [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(tmp_path)]
