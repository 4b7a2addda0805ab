"""Redis and the store as an operator would set them up."""

import json
import os
import secrets
import shutil
from urllib.parse import quote

import fsspec
import httpx
import pytest
import trustme

from benchmarks.service.stack import until
from mvcars.cli.embedded import conda_forge_program
from mvcars.cli.processes import free_port
from mvcars.jobs.settings import Settings
from mvcars.model.errors import InputError

PASSWORD = "p@ss/w:rd#never-logged"
ACCESS_KEY = "tests"


def succeeds(stack, files):
    job = stack.client.wait(
        stack.client.submit(stack.client.upload(**vars(files))["id"], reference="control")["id"]
    )
    assert stack.http.get(job["links"]["results"]).content == files.tsv(reference="control")
    return job


def test_redis_itself_over_tls_with_a_password(stack, files, tmp_path):
    authority, port = trustme.CA(), free_port()
    trusted, other, certificate = (tmp_path / name for name in ("ca.pem", "other.pem", "server.pem"))
    authority.cert_pem.write_to_path(trusted)
    trustme.CA().cert_pem.write_to_path(other)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
    address = f"rediss://:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/3?ssl_ca_certs="
    stack.settings["redis_url"] = f"{address}{trusted}"
    options = {"bind": "127.0.0.1", "tls-port": port, "tls-auth-clients": "no", "requirepass": PASSWORD}
    options |= {"tls-cert-file": certificate, "tls-key-file": certificate}
    stack.start_redis(**options, package="redis-server")
    succeeds(stack.start(), files)

    stack.parts["redis"].end()
    until(lambda: "connect" in stack.log_text().lower())
    stack.revive()
    succeeds(stack, files)
    stack.start_worker("distrustful", redis_url=f"{address}{other}")
    until(lambda: "CERTIFICATE_VERIFY_FAILED" in stack.log_text())
    assert "never-logged" not in stack.log_text()


@pytest.fixture
def bucket(stack, monkeypatch):
    """A SeaweedFS S3 server on loopback."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    folder = stack.folder / "seaweed"
    folder.mkdir()
    credentials = [{"accessKey": ACCESS_KEY, "secretKey": PASSWORD}]
    identity = {"name": "tests", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("master", "volume", "filer", "s3")
    flags = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    flags |= {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false", "master.peers": "none"}
    flags |= {"dir": ".", "s3": "true", "s3.config": "s3.json", "s3.port.iceberg": 0, "volume.max": 50}
    flags |= {"filer.localSocket": "filer.sock", "s3.localSocket": "s3.sock", "master.volumeSizeLimitMB": 16}
    weed = str(conda_forge_program("seaweedfs", "weed"))
    stack.run("s3", [weed, "server", *(f"-{name}={value}" for name, value in flags.items())], cwd=folder)
    endpoint = f"http://127.0.0.1:{flags['s3.port']}"
    with httpx.Client() as probe:
        until(lambda: probe.get(f"{endpoint}/status").is_success)
    files = fsspec.filesystem(
        "s3", key=ACCESS_KEY, secret=PASSWORD, endpoint_url=endpoint, use_listings_cache=False
    )
    files.mkdir("facility")
    login = f"{ACCESS_KEY}:{quote(PASSWORD, safe='')}"
    stack.settings["store_url"] = f"s3://{login}@facility/mvcars?endpoint_url={endpoint}"
    return files


def test_two_workers_that_share_no_folder(stack, bucket, files):
    client = stack.start(workers=0).client
    for name in ("near", "far"):
        stack.start_worker(name, data_dir=stack.folder / name, api_key="")
    until(lambda: stack.readiness()["workers"] == 2)
    # While both are frozen, neither can finish one job and take the other, so each must get one.
    datasets = [client.upload(**vars(files))["id"] for _ in range(2)]
    frozen = [stack.computing_process(name) for name in ("near", "far")]
    for process in frozen:
        process.suspend()
    jobs = [client.submit(each, reference="control")["id"] for each in datasets]
    until(lambda: all(client.job(each)["state"] == "running" for each in jobs))
    for process in frozen:
        process.resume()
    for job in map(client.wait, jobs):
        assert stack.http.get(job["links"]["results"]).content == files.tsv(reference="control")
    assert stack.http.get(job["links"]["report"]).is_success
    assert not any((stack.folder / name).exists() for name in ("near", "far", "data/store"))

    for each in datasets:
        client.delete_dataset(each)
    assert [path.split("/")[2] for path in bucket.find("facility")] == ["installation"]
    stack.parts["s3"].end()
    assert stack.readiness().items() >= {"ready": False, "redis": True, "store": False, "workers": 2}.items()
    assert stack.http.post("/v1/datasets", files=files.form()).status_code == 503
    assert "never-logged" not in stack.log_text()


def test_the_sweep_removes_old_orphans_but_not_for_a_fresh_redis(stack, files):
    stack.settings["sweep_seconds"] = 0.1
    stack.start(workers=0)
    assert stack.http.get("/readyz").status_code == 503
    stack.start_worker()
    job, store = succeeds(stack, files), stack.folder / "data/store"
    named = stack.stored_files()
    young, *old = "dataset/dataset_young", f"dataset/dataset_{secrets.token_hex(12)}", f"job/{job['id']}.7"
    for name in (young, *old):
        (store / name).touch()
    for name in (*named, *old):
        os.utime(store / name, (1, 1))
    until(lambda: stack.stored_files() == {*named, young})

    stack.parts["redis"].end()
    shutil.rmtree(stack.folder / "data/redis/appendonlydir")
    stack.revive()
    stack.start_api()
    until(lambda: stack.readiness()["ready"] and "orphans_not_swept" in stack.log_text())
    assert stack.stored_files() == {*named, young}


@pytest.mark.parametrize(
    "url", ["redis://:never/logged@host", "http://:never-logged@host", "redis://:never#logged@host"]
)
def test_a_bad_redis_url_is_not_quoted(url):
    with pytest.raises(InputError, match="MVCARS_REDIS_URL") as refusal:
        Settings.load(redis_url=url)
    assert "never" not in str(refusal.value)
