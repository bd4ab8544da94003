"""The jobs that speed.py times inside a process of their own: python speed_jobs.py JOB WORK_FOLDER REPEATS

The last line printed is JSON: the seconds of each repeat, by the clock and of the CPU, by what was timed.
"""

import json
import os
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from chondroid.cli import configure_libraries

seconds = defaultdict(list)


@contextmanager
def timing(name):
    start, cpu_start = time.perf_counter(), time.process_time()
    yield
    seconds[name].append([time.perf_counter() - start, time.process_time() - cpu_start])


def grade_warm(work, repeats):
    """Libraries and model are loaded. Nothing of the case is remembered, in memory or on disk."""
    configure_libraries()  # as the worker does
    from speed_inputs import SESSION, chondroid, pair_arguments

    def grade(*options):
        result = chondroid(*arguments, *options).data["result"]
        assert result["status"] == "graded", result["reasons"]
        assert result["registration"]["t2fs"]["used"]

    arguments = pair_arguments(work)
    grade()
    for _ in range(repeats):
        for name, options in (("no stability", ["--no-stability"]), ("grade", [])):
            SESSION.forget("scans")
            with tempfile.TemporaryDirectory() as os.environ["CHONDROID_CACHE"], timing(name):
                grade(*options, "--set", "age=59")
        with timing("again"):
            grade("--set", "age=60", "--set", "pain=yes")


def grade_in_slicer(work, repeats):
    """On the bench, with the panel's options, after the work ahead. Its CPU time is both processes'."""
    import psutil
    from speed_inputs import pair_as_files, pair_mask, throwaway_model

    _install_bench(work)
    os.environ["CHONDROID_PYTHON"] = sys.executable
    from ChondroidGradingLib.actions.ahead import work_ahead
    from ChondroidGradingLib.engine.tasks import Task
    from ChondroidGradingLib.logic import Logic
    from support import scenes

    logic = Logic()
    logic.workers.warm_up()
    worker = logic.workers.warm
    process = psutil.Process(worker.process.pid)
    volumes = {series: scenes.load_volume(path, series) for series, path in pair_as_files(work).items()}
    outline = scenes.load_segmentation(pair_mask(work))
    lesion = logic.add_lesion(volumes, outline, model=throwaway_model(work, "default"))
    with timing("handing over"):
        Task(work_ahead(worker, lesion, feature_table=True, stability=True)).wait()
    while worker.works_ahead:
        time.sleep(0.1)
    for repeat in range(repeats):
        lesion.fields = {"age": str(59 + repeat)}
        start = sum(process.cpu_times()[:2])
        with timing("grade"):
            assert logic.grade(lesion, feature_table=True)["stability"]
        seconds["grade"][-1][1] += sum(process.cpu_times()[:2]) - start
    logic.close()


def script_warm(work, repeats):
    import plain_script
    from speed_inputs import pair, pair_mask

    for _ in range(repeats):
        with timing("script"):
            assert len(plain_script.case_features(pair(work), pair_mask(work), [])) == 2


def script_loop(work, _repeats):
    import pandas as pd
    import plain_script

    for case in pd.read_csv(work / "t1.csv").itertuples():
        assert plain_script.case_features({"t1": case.t1}, case.mask, ["roi", "volume"])


def compare_ours(work, _repeats):
    configure_libraries()
    from compare_speed import ours

    ours(work / "compare")


def compare_baseline(work, _repeats):
    from compare_speed import baseline

    baseline(work / "compare", defaults=True)


def _install_bench(work):
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from host.application import install

    install(work / "settings")


def import_module(work, _repeats):
    """On the bench, whose stand-in has loaded what Slicer has by then."""
    import numpy  # noqa: F401

    _install_bench(work)
    with timing("import"):
        import ChondroidGrading  # noqa: F401


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]), int(sys.argv[3]))
    print(json.dumps(seconds))
