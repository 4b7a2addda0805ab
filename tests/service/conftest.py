import secrets
from dataclasses import dataclass

import httpx
import pytest

from benchmarks.service.receiver import receiving
from benchmarks.service.stack import BoundedClient, Stack
from benchmarks.service.studies import write_study
from mvcars.client import Client

Stack.preloading = True


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"), features=1500)


@pytest.fixture(scope="session")
def three_groups(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("groups"), features=300, per_condition=4, conditions=3)


@pytest.fixture(scope="session")
def hooks():
    """The one receiver that the shared service may call."""
    with receiving() as receiver:
        yield receiver


@pytest.fixture(scope="session")
def service(tmp_path_factory, hooks):
    """One service for the tests that do it no harm. Each has a project of its own in it."""
    with Stack(tmp_path_factory.mktemp("service"), webhook_hosts=hooks.host) as stack:
        yield stack.start()


@pytest.fixture
def stack(tmp_path):
    """A service for one test alone, not yet started."""
    with Stack(tmp_path / "stack") as stack:
        yield stack


@dataclass
class Project:
    key: str
    http: httpx.Client
    client: Client

    def upload(self, files, **fields):
        return self.client.upload(**vars(files), **fields)["id"]

    def submit(self, dataset, **options):
        return self.client.submit(dataset, **{"reference": "control", **options})["id"]

    def ids(self, path, **query):
        return [item["id"] for item in self.http.get(path, params=query).json()["items"]]


@pytest.fixture(scope="session")
def new_project():
    clients = []

    def make(stack):
        key, _ = stack.keys("create", secrets.token_hex(4))
        clients.append(BoundedClient(stack.url, key))
        return Project(key, stack.http_as(key), clients[-1])

    yield make
    for client in clients:
        client.close()


@pytest.fixture
def lab(service, new_project):
    return new_project(service)


@pytest.fixture
def dataset(lab, files):
    return lab.upload(files)


@pytest.fixture
def job(lab, dataset):
    return lab.client.wait(lab.submit(dataset))
