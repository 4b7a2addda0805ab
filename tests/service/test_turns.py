"""No project stalls another: at the API's processes, at the workers and at webhooks."""

import asyncio
import socket
import time
from contextlib import ExitStack

from app.http.pace import BURST_BYTES, SHARED_RATE, Pace
from app.work.turns import Turns
from benchmarks.service.stack import is_alive, until


def test_a_backlog_leaves_a_place_free_and_freed_places_go_round():
    served = []

    async def visit(turns, project, leave):
        async with turns.turn(project):
            served.append(project)
            await leave.wait()

    async def crowd():
        turns, leave = Turns(3), asyncio.Event()
        visits = [asyncio.create_task(visit(turns, project, leave)) for project in "aaaaaabbcc"]
        await asyncio.sleep(0)
        assert served == ["a", "a", "b"]
        visits.pop(2).cancel()  # a waiter that gives up takes no place with it
        leave.set()
        await asyncio.gather(*visits)
        await asyncio.gather(*(visit(turns, project, leave) for project in "xyz"))

    asyncio.run(crowd())
    assert served[3] == "c"
    assert "".join(sorted(served)) == "aaaaabbccxyz"


def test_a_project_waits_for_what_it_has_used_and_nobody_else_does():
    async def crowd():
        pace = Pace()
        await pace.begin("greedy")
        pace.charge("greedy", 10**12)
        backlog = asyncio.create_task(pace.begin("greedy"))
        for _ in range(20):
            await pace.begin("modest")
        assert backlog.cancel()

    asyncio.run(crowd())


def test_large_records_are_read_one_at_a_time_and_small_ones_together():
    async def most_at_once(size):
        pace, reading, counts = Pace(), set(), []

        async def ask():
            reading.add(asyncio.current_task())
            await asyncio.sleep(0)
            counts.append(len(reading))
            reading.remove(asyncio.current_task())
            return size

        await pace.read("lab", ask, int)
        await asyncio.gather(*(pace.read("lab", ask, int) for _ in range(5)))
        return max(counts)

    assert [asyncio.run(most_at_once(size)) for size in (1000, BURST_BYTES)] == [5, 1]


def test_a_shared_api_takes_an_upload_no_faster_than_its_rate(service, new_project, lab):
    new_project(service).ids("/v1/jobs")
    size, started = 50 * BURST_BYTES, time.monotonic()
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    assert lab.http.post("/v1/datasets", content=bytes(size), headers=headers).status_code == 400
    assert time.monotonic() - started > (size - 2 * BURST_BYTES) / SHARED_RATE


def test_hung_downloads_hold_up_no_other_project_and_stop_when_their_callers_go(service, new_project, files):
    busy, modest = new_project(service), new_project(service)
    hung, healthy = (each.client.wait(each.submit(each.upload(files))) for each in (busy, modest))
    head = f"Host: x\r\nAuthorization: Bearer {busy.key}\r\n"
    request = f"GET /v1/jobs/{hung['id']}/report.html HTTP/1.1\r\n{head}\r\n"
    with service.stalling(hung["dataset_id"]):
        with ExitStack() as callers:
            for _ in range(6):
                callers.enter_context(socket.create_connection(("127.0.0.1", service.port))).sendall(
                    request.encode()
                )
            until(lambda: len(service.scratch_files()) == 2)
            assert modest.http.get(healthy["links"]["results"]).is_success
            assert busy.client.discoveries(hung["id"])
            processes = [
                each
                for each in service.family("api")
                if any("scratch" in file.path for file in each.open_files())
            ]
        assert len(processes) == 2
        until(lambda: not any(map(is_alive, processes)) and not service.scratch_files())
        assert busy.http.get(hung["links"]["results"]).is_success


def test_a_small_job_runs_while_another_project_fills_every_slot(service, new_project, files):
    busy, modest = new_project(service), new_project(service)
    plenty = busy.upload(files)
    with service.stalling(plenty):
        blocker, waiting = busy.submit(plenty), busy.submit(plenty)
        until(lambda: busy.client.job(blocker)["state"] == "running")
        modest.client.wait(modest.submit(modest.upload(files)))
        assert [busy.client.job(job)["state"] for job in (blocker, waiting)] == ["running", "queued"]
        for job in (waiting, blocker):
            busy.client.cancel(job)


def test_a_silent_receiver_delays_no_other_project(service, new_project, files, hooks):
    busy, modest = new_project(service), new_project(service)
    plenty, single = busy.upload(files), modest.upload(files)
    with hooks.holding() as slow:
        with service.stalling(plenty):
            many = [busy.submit(plenty, webhook=slow) for _ in range(70)]
            for job in reversed(many):
                busy.client.cancel(job)
        until(lambda: hooks.held)
        job = modest.submit(single, webhook=hooks.url)
        until(lambda: hooks.calls_for(job))
        backlog = [each["webhook"] for each in busy.http.get("/v1/jobs?limit=70").json()["items"]]
    assert any(delivery["attempts"] == 0 for delivery in backlog)
    busy.client.delete_dataset(plenty)


def test_the_api_works_on_when_all_its_processes_are_killed(service, lab, files):
    family = service.family("api")[1:]
    for process in family:
        process.kill()
    until(lambda: not any(map(is_alive, family)))
    assert lab.client.wait(lab.submit(lab.upload(files)))
