"""The command line: parse, call the API, print. The worker gives Slicer the same answers."""

import io
import os
import sys
from collections.abc import Sequence

from chondroid.cli.answering import answer
from chondroid.cli.bars import ProgressBars
from chondroid.contract.progress import listening
from chondroid.contract.requests import TypedRequest
from chondroid.storage.own_process import collect_seldom
from chondroid.storage.session import Session

_EXIT_INTERRUPTED = 130
_NO_TELEMETRY = {"HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
# Threads that spin while they wait make torch and numpy ten times slower as soon as another program takes a core.
# Our matrices are too small to gain from OpenBLAS's threads at all.
_CALM_THREADS = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_NUM_THREADS": "1"}


def main(arguments: Sequence[str] | None = None) -> int:
    configure_libraries()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows, redirected output has the local code page, which may lack a letter of a path.
        sys.stdout.reconfigure(errors="backslashreplace")
    bars = ProgressBars()
    try:
        with listening(bars.show):
            outcome = answer(TypedRequest(words=sys.argv[1:] if arguments is None else arguments), Session())
    except KeyboardInterrupt:
        print("\nchondroid: stopped. Run the same command again to resume.", file=sys.stderr)
        return _EXIT_INTERRUPTED
    finally:
        bars.close()
    outcome.show()
    return outcome.exit_code


def configure_libraries() -> None:
    """Only for a process that is our own. The libraries read these when they are first imported."""
    collect_seldom()
    os.environ.update(_NO_TELEMETRY)
    for variable, value in _CALM_THREADS.items():
        os.environ.setdefault(variable, value)
