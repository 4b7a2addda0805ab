"""The capped process by itself."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time

import psutil
import pytest
from pydantic import ByteSize

from benchmarks.service.stack import is_alive, until
from mvcars.jobs.child import Caps, Child, launcher
from mvcars.jobs.failures import PastCap
from mvcars.jobs.settings import Settings

# Forked, because a spawned process could not import this module.
pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


def test_a_call_past_its_memory_is_killed_with_the_programs_and_files_that_it_made(tmp_path):
    started = []

    async def call():
        caps = Caps("job", 90, ByteSize(psutil.Process().memory_info().rss + 100_000_000))
        child = Child(Settings(data_dir=tmp_path), launcher("fork"), caps, tmp_path / "temporary")
        await child.call(sprawl, progress=lambda name, pid: started.append((name, psutil.Process(pid))))

    with pytest.raises(PastCap, match="MVCARS_JOB_MEMORY_BYTES"):
        asyncio.run(call())
    ((name, program),) = started
    until(lambda: not is_alive(program))
    assert (name.startswith(str(tmp_path / "temporary")), list(tmp_path.iterdir())) == (True, [])


def test_an_answer_past_its_size_is_never_read(tmp_path):
    async def call():
        child = Child(
            Settings(data_dir=tmp_path), launcher("fork"), Caps("request", 90, ByteSize(10**11), 1000)
        )
        assert await child.call(zeros, 900) == bytes(900)
        await child.call(zeros, 1001)

    with pytest.raises(PastCap, match="limit of 1,000 bytes"):
        asyncio.run(call())


def zeros(context, count):
    return bytes(count)


def sprawl(context):
    program = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(200)"])
    context.progress(tempfile.mkstemp()[1], program.pid)
    time.sleep(0.2)
    ballast = b"x" * (psutil.Process(os.getppid()).memory_info().rss + 200_000_000)
    program.wait()
    return len(ballast)
