"""A child process by the clock, and the CPU seconds and peak memory of its whole family. Not on Windows."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass

import psutil

CHONDROID = [sys.executable, "-m", "chondroid"]
# From before a command of ours adds its settings, which a baseline must not get.
_USERS_ENVIRONMENT = dict(os.environ)


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_gb: float
    printed: str


def family(process):
    with contextlib.suppress(psutil.Error):
        return [process, *process.children(recursive=True)]
    return []


def family_gb(process):
    total = 0
    for member in family(process):
        with contextlib.suppress(psutil.Error):
            total += member.memory_info().rss
    return total / 2**30


def _ended_children_cpu_seconds():
    used = os.times()
    return used.children_user + used.children_system


def timed(command):
    """With an empty cache, so that nothing is remembered from an earlier run."""
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+") as printed:
        environment = {**_USERS_ENVIRONMENT, "CHONDROID_CACHE": cache}
        start, cpu_start, peak_gb = time.perf_counter(), _ended_children_cpu_seconds(), 0.0
        process = subprocess.Popen(
            [*map(str, command)], env=environment, stdout=printed, stderr=subprocess.STDOUT
        )
        watched = psutil.Process(process.pid)
        waiting = threading.Thread(target=process.wait)
        waiting.start()
        while waiting.is_alive():
            peak_gb = max(peak_gb, family_gb(watched))
            waiting.join(0.2)
        seconds = time.perf_counter() - start
        printed.seek(0)
        run = Run(seconds, _ended_children_cpu_seconds() - cpu_start, peak_gb, printed.read())
    if process.returncode:
        sys.exit(f"{command} failed:\n{run.printed[-3000:]}")
    return run
