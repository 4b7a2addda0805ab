"""The Compose file, as Compose itself resolves it. No container is started."""

import json
import shutil
import subprocess
from pathlib import Path

from mvcars.cli.embedded import conda_forge_program


def resolved(folder, **settings):
    shutil.copy(Path(__file__).parents[2] / "docker-compose.yml", folder)
    lines = (f"{name}={value}\n" for name, value in {"REDIS_PASSWORD": "f00d", **settings}.items())
    (folder / ".env").write_text("".join(lines))
    command = [conda_forge_program("docker-compose", "docker-compose"), "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, cwd=folder, env={"HOME": folder}))["services"]
    (port,) = services["api"]["ports"]
    assert services["worker"]["command"] == ["worker"]
    return services["worker"]["environment"], (port["host_ip"], int(port["published"]), port["target"])


def test_the_defaults_are_its_own_redis_and_one_job_for_each_worker(tmp_path):
    environment, port = resolved(tmp_path)
    assert environment["MVCARS_REDIS_URL"] == "redis://:f00d@redis:6379/0"
    assert (environment["MVCARS_WORKERS"], port) == ("1", ("127.0.0.1", 8000, 8000))


def test_the_settings_in_env_hold(tmp_path):
    settings = {"MVCARS_WORKERS": "3", "MVCARS_PORT": "9000", "MVCARS_REDIS_URL": "rediss://lab.example/2"}
    environment, port = resolved(tmp_path, **settings, MVCARS_RETENTION_DAYS=30)
    assert environment.items() >= {**settings, "MVCARS_RETENTION_DAYS": "30"}.items()
    assert port == ("127.0.0.1", 9000, 9000)
