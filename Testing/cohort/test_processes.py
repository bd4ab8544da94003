import operator
import subprocess
import sys
import time
from functools import partial

import pytest

from chondroid.cohort.processes import Compute, run_locally
from chondroid.contract.errors import InputError
from support import jobs


def test_joblib_is_loaded_before_any_thread_starts_a_process():
    script = (
        "import sys; from chondroid.cohort.processes import CaseProcess as P; P(1); sys.modules['joblib']"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_each_kind_of_failure_costs_only_its_own_case(tmp_path):
    work = {
        "crash": jobs.crash,
        "refusal": jobs.refuse,
        "bug": partial(operator.truediv, 1, 0),
        "memory": partial(jobs.hoard, 700),
        "no memory": partial(bytearray, 2**60),
        "disk": (tmp_path / "absent" / "file").touch,
        "sound": partial(operator.add, 1, 2),
    }
    ended = dict(run_locally(jobs.without_session(work), Compute(1, 0.5, 5)))
    assert ended.pop("sound") == 3
    expected = [
        "crashed",
        "outline is empty",
        "ZeroDivisionError",
        "over 0.5 GB",
        "out of memory",
        "free space",
    ]
    for name, words in zip(work, expected, strict=False):
        assert words in ended[name].reason


def test_a_case_is_said_to_start_only_when_a_process_is_free():
    started = []
    ended = run_locally(dict.fromkeys("abc", id), Compute(1, 1, 5), started.append)
    assert [(name, "".join(started)) for name, _value in ended] == [("a", "ab"), ("b", "abc"), ("c", "abc")]


def test_a_case_that_hangs_is_stopped():
    ended = dict(run_locally(jobs.without_session({"hang": partial(time.sleep, 600)}), Compute(1, 1, 0.01)))
    assert "stopped after 0.01 minutes" in ended["hang"].reason


def test_a_case_too_large_for_its_share_of_memory_runs_again_alone():
    work = {"large": partial(jobs.hoard, 600), "small": partial(jobs.hoard, 1)}
    assert dict(run_locally(jobs.without_session(work), Compute(2, 1, 5))) == {"large": 600, "small": 1}


def test_the_memory_budget_sets_the_number_of_jobs():
    assert Compute(memory_gb=3).at_a_time() == 1
    with pytest.raises(InputError, match="must be above 0"):
        Compute(memory_gb=0)
