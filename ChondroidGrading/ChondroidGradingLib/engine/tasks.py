"""Long work as a generator, which a timer or a loop drives. Python's threads stall in Slicer's event loop."""

import functools
import time
from collections.abc import Callable, Generator
from typing import Any, TypeAlias, TypeVar

import slicer

from chondroid.contract.errors import ChondroidError, StepError
from chondroid.contract.progress import Listener, Progress

Value = TypeVar("Value")
# Yields progress, or None while it waits. Cancelling closes it, so its `finally` blocks tidy up.
Steps: TypeAlias = Generator[Progress | None, None, Value]

POLL_SECONDS = 0.01


class Task:
    def __init__(self, steps: Steps[Any]) -> None:
        self._steps = steps
        self.done = False
        self.value: Any = None
        self.error: ChondroidError | None = None

    def poll(self, on_progress: Listener | None = None) -> bool:
        """Does what can be done without waiting, and says whether the task has ended."""
        if self.done:
            return True
        try:
            while progress := next(self._steps):
                if on_progress:
                    on_progress(progress)
            return False
        except StopIteration as end:
            self.value = end.value
        except ChondroidError as error:
            self.error = error
        except OSError as error:
            self.error = StepError(f"{error}. Check that it exists, may be written to and has free space.")
        self.done = True
        return True

    def wait(self, on_progress: Listener | None = None) -> Any:
        """The task's value. Raises its `InputError` or `StepError`."""
        try:
            while not self.poll(on_progress):
                slicer.app.processEvents()
                time.sleep(POLL_SECONDS)
        finally:
            self.cancel()
        if self.error:
            raise self.error
        return self.value

    def cancel(self) -> None:
        if not self.done:
            self._steps.close()
            self.done = True
            self.error = StepError("Cancelled.")


def long_running(steps: Callable[..., Steps[Any]]) -> Callable[..., Any]:
    """The call blocks and returns the value; with `wait=False` it returns a `Task` for the caller to poll."""

    @functools.wraps(steps)
    def begin(*arguments: Any, wait: bool = True, **keywords: Any) -> Any:
        task = Task(steps(*arguments, **keywords))
        return task.wait() if wait else task

    return begin
