"""Random histories of uploads, jobs, cancels, deletes, key changes and crashes, checked against a model.

python -m benchmarks.service.histories [--rounds 600] [--crashes 30] [--seed 0]

A round sends a few calls at once, and may SIGKILL a part of the service in their midst. Then some order of
those calls must take the model to just what the service now shows. In that order an acknowledged call has
its whole effect, a refused one has none, and one whose answer was lost has either.
"""

import argparse
import os
import random
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import permutations
from pathlib import Path

import httpx
from redis.exceptions import RedisError

from benchmarks.service.stack import Stack, until
from benchmarks.service.studies import Files, write_study

PROJECTS = ("north", "south")
WEIGHTS = {"upload": 3, "bad_upload": 1, "submit": 7, "bad_submit": 1, "cancel": 2, "share": 2}
WEIGHTS |= {"delete_job": 1, "delete_dataset": 2, "revoke": 1}
LOST = 0  # the status of a call whose answer was lost, or was a 503


@dataclass
class Call:
    kind: str
    project: str
    key: str
    name: str  # the tag of what it makes, or the name of its link
    target: str  # the tag of a dataset or a job, of either project and perhaps deleted; or a key
    status: int = LOST


@dataclass
class World:
    """The model. Datasets and jobs go by their tags, which are known even when an answer is lost."""

    keys: set[str] = field(default_factory=set)
    datasets: dict[str, str] = field(default_factory=dict)  # to the project
    jobs: dict[str, tuple[str, str]] = field(default_factory=dict)  # to the dataset; open, ended or canceled
    links: dict[str, tuple[str, str]] = field(default_factory=dict, compare=False)  # to the job and the key
    just_deleted: set[str] = field(default_factory=set, compare=False)  # in this round

    def apply(self, call: Call, working: bool) -> Iterator[tuple[int, "World"]]:
        """Each status that the call may get, with the world that it then leaves."""
        if call.kind != "revoke" and call.key not in self.keys:
            yield 401, self
            return
        yield self._decide(call)
        if (
            call.kind.startswith("delete") and call.target in self.just_deleted
        ):  # two at once may both succeed
            yield 204, self
        concerned = [
            job for job, (on, state) in self.jobs.items() if state == "open" and call.target in (job, on)
        ]
        if working and concerned:  # they may have ended first
            later = deepcopy(self)
            later.jobs |= {job: (self.jobs[job][0], "ended") for job in concerned}
            yield later._decide(call)

    def _decide(self, call: Call) -> tuple[int, "World"]:
        new, target = deepcopy(self), call.target
        dataset, state = self.jobs.get(target, (target, ""))
        match call.kind:
            case "revoke":
                new.keys.discard(target)
                return 200, new
            case "upload":
                new.datasets[call.name] = call.project
                return 201, new
            case "bad_upload":
                return 422, self
            case _ if self.datasets.get(dataset) != call.project:
                return 404, self
            case "bad_submit":
                return 422, self
            case "submit":
                new.jobs[call.name] = (dataset, "open")
                return 202, new
            case "cancel" if state != "ended":
                new.jobs[target] = (dataset, "canceled")
                return 200, new
            case "share" if state == "ended":
                new.links[call.name] = (target, call.key)
                return 200, new
            case "delete_job":
                del new.jobs[target]
                new.just_deleted.add(target)
                return 204, new
            case "delete_dataset" if (dataset, "open") not in self.jobs.values():
                del new.datasets[dataset]
                new.jobs = {job: facts for job, facts in self.jobs.items() if facts[0] != dataset}
                new.just_deleted |= {dataset, *self.jobs.keys() - new.jobs.keys()}
                return 204, new
        return 409, self

    def explanations(self, calls: tuple[Call, ...], working: bool) -> Iterator["World"]:
        if not calls:
            yield self
            return
        call, rest = calls[0], calls[1:]
        worlds = [world for status, world in self.apply(call, working) if call.status in (status, LOST)]
        for world in [*worlds, *[self] * (call.status == LOST)]:
            yield from world.explanations(rest, working)

    def may_show(self, seen: "World", working: bool) -> bool:
        ended = {job: (on, "ended") for job, (on, state) in self.jobs.items() if working and state == "open"}
        jobs = self.jobs | {job: facts for job, facts in ended.items() if seen.jobs.get(job) == facts}
        return World(self.keys, self.datasets, jobs) == seen


class History:
    def __init__(self, stack: Stack, files: Files, seed: int) -> None:
        self.stack, self.files, self.chance = stack, files, random.Random(seed)
        self.world, self.working, self.tally = World(), True, Counter[str]()
        self.ids: dict[str, str] = {}  # of every tag and key that there has been
        self.links: dict[str, str] = {}
        self.project_of: dict[str, str] = {}  # of each key
        self.observers = {project: self.stack.keys("create", project)[0] for project in PROJECTS}
        self.made = 0
        self.unanswered_uploads = False

    def round(self, victim: str | None) -> None:
        chance = self.chance
        for project in PROJECTS:
            while sum(self.project_of[key] == project for key in self.world.keys) < 2:
                secret, record = self.stack.keys("create", project)
                self.ids[secret], self.project_of[secret] = record.id, project
                self.world.keys.add(secret)
        if victim or chance.random() < 0.2:
            self.set_working(victim is not None or not self.working)
        # Calls on one dataset and its jobs are those that can conflict.
        focus = chance.choice([*self.world.datasets][-3:] or ["dataset0"])
        calls = [self.choose(focus) for _ in range(4 if victim else chance.randint(1, 4))]
        with ThreadPoolExecutor(len(calls)) as threads:
            sent = threads.map(self.send, calls)
            if victim:
                time.sleep(chance.uniform(0, 0.06))
                self.stack.parts[victim].end()
            list(sent)
        self.stack.revive()
        seen, stored = until(self.observe)
        explained = (
            world
            for order in permutations(calls)
            for world in self.world.explanations(order, self.working)
            if world.may_show(seen, self.working)
        )
        world = next(explained, None)
        assert world, f"no order of {calls} leads from {self.world} to {seen}"
        seen.links, self.world = world.links, seen
        self.tally.update(
            "lost" if not call.status else "refused" if call.status > 400 else "done" for call in calls
        )
        self.unanswered_uploads |= any(call.kind == "upload" and call.status == LOST for call in calls)
        assert stored <= self.stack.stored_files(), "a record has lost its file"

    def set_working(self, working: bool) -> None:
        """A frozen worker leaves jobs as they are, so that the model knows just what must be refused."""
        if working != self.working:
            os.killpg(self.stack.parts["worker"].pid, signal.SIGCONT if working else signal.SIGSTOP)
            self.working = working
            self.world.jobs = until(self.observe)[0].jobs if not working else self.world.jobs

    def choose(self, focus: str) -> Call:
        chance, world = self.chance, self.world
        self.made += 1
        (kind,) = chance.choices(list(WEIGHTS), list(WEIGHTS.values()))
        rightful = [
            key
            for key in self.project_of
            if key in world.keys and self.project_of[key] == world.datasets.get(focus)
        ]
        key = chance.choice(rightful if rightful and chance.random() < 0.85 else list(self.project_of))
        jobs = [job for job, (dataset, _) in world.jobs.items() if dataset == focus]
        target = chance.choice(jobs or ["job0"]) if kind in ("cancel", "share", "delete_job") else focus
        return Call(
            kind, self.project_of[key], key, f"{kind}{self.made}", key if kind == "revoke" else target
        )

    def send(self, call: Call) -> None:
        target, form = self.ids.get(call.target, "absent"), self.files.form()
        job = {"dataset_id": target, "tags": [call.name]}
        requests = {
            "upload": ("POST", "datasets", {"files": form, "data": {"tags": call.name}}),
            "bad_upload": (
                "POST",
                "datasets",
                {"files": form | {"primary": b"a\tb\n"}, "data": {"tags": call.name}},
            ),
            "submit": ("POST", "jobs", {"json": job | {"comparisons": ["all_pairs", "any"]}}),
            "bad_submit": ("POST", "jobs", {"json": job | {"reference": "placebo"}}),
            "cancel": ("POST", f"jobs/{target}/cancel", {}),
            "share": ("POST", f"jobs/{target}/report-link", {}),
            "delete_job": ("DELETE", f"jobs/{target}", {}),
            "delete_dataset": ("DELETE", f"datasets/{target}", {}),
        }
        try:
            if call.kind == "revoke":
                self.stack.keys("revoke", target)
                call.status = 200
                return
            method, path, body = requests[call.kind]
            answer = self.stack.http.request(method, f"/v1/{path}", headers=_as(call.key), **body)
        except (httpx.TransportError, RedisError):
            return
        call.status = LOST if answer.status_code == 503 else answer.status_code
        if call.kind == "share" and answer.is_success:
            self.links[call.name] = answer.json()["url"]

    def observe(self) -> tuple[World, set[str]] | None:
        """What the service shows, and the files that this needs. None while it cannot say."""
        seen, stored = World(), set()
        try:
            active = {each.id for each in self.stack.keys("list") if not each.revoked}
            seen.keys = {key for key in self.project_of if self.ids[key] in active}
            for project, observer in self.observers.items():
                tag_of = {}
                for dataset in self._all("datasets", observer):
                    (tag,) = dataset["tags"]
                    self.ids[tag], tag_of[dataset["id"]], seen.datasets[tag] = dataset["id"], tag, project
                    stored.add(f"dataset/{dataset['id']}")
                for job in self._all("jobs", observer):
                    (tag,) = job["tags"]
                    assert job["state"] != "failed", job["error"]
                    state = {"succeeded": "ended", "canceled": "canceled"}.get(job["state"], "open")
                    self.ids[tag], seen.jobs[tag] = job["id"], (tag_of[job["dataset_id"]], state)
                    stored |= {f"job/{job['id']}.{job['attempts']}"} if state == "ended" else set()
        except (httpx.HTTPStatusError, RedisError):
            return None
        return seen, stored

    def _all(self, kind: str, key: str) -> Iterator[dict]:
        address = f"/v1/{kind}?limit=200"
        while address:
            page = self.stack.http.get(address, headers=_as(key)).raise_for_status().json()
            yield from page["items"]
            address = page["next"]

    def settle(self) -> None:
        """Let every job end. Then the files and the links must be just those of the model."""
        self.set_working(True)
        until(lambda: all(state != "open" for _, state in until(self.observe)[0].jobs.values()))
        seen, stored = until(self.observe)
        assert self.world.may_show(seen, working=True)
        if self.unanswered_uploads:  # a crash can fall between file and record; the sweep then waits an hour
            for name in self.stack.stored_files() - stored:
                if name.startswith("dataset/"):
                    os.utime(self.stack.folder / "data/store" / name, (1, 1))
        until(lambda: self.stack.stored_files() == stored and not self.stack.scratch_files())
        for name, url in self.links.items():
            job, key = self.world.links[name]
            expected = 404 if job not in seen.jobs else 200 if key in seen.keys else 403
            assert self.stack.http.get(url).status_code == expected
        self.world.jobs, self.unanswered_uploads = seen.jobs, False
        self.links.clear()


def _as(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"}


def check_history(stack: Stack, files: Files, rounds: int, crashes: int, seed: int = 0) -> Counter[str]:
    """How many calls were done, refused and left unanswered."""
    stack.settings |= {"lease_seconds": 3, "sweep_seconds": 0.5}
    history = History(stack.start(), files, seed)
    victims = dict(
        zip(
            history.chance.sample(range(5, rounds), crashes),
            ("api", "redis", "worker") * crashes,
            strict=False,
        )
    )
    for number in range(rounds):
        history.round(victims.get(number))
        if number % 50 == 49:
            history.settle()
    history.settle()
    return history.tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"rounds": 600, "crashes": 30, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack:
        files = write_study(Path(folder), features=200, per_condition=3, conditions=3)
        tally = check_history(stack, files, **vars(parser.parse_args()))
    print(f"the model explains every round: {dict(tally)}")


if __name__ == "__main__":
    main()
