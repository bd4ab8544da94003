"""Shapley values of a whole model, by walking from one row to another a column at a time.

The boosters' own values would cover only themselves: not the other members, the voting or the calibration.
"""

from collections.abc import Callable

import numpy as np

Function = Callable[[np.ndarray], np.ndarray]

_WALKS = 12
_VALUES_AT_ONCE = 2**16
_FEWEST_STEPS_AT_ONCE = 256


def shapley_values(function: Function, row: np.ndarray, backgrounds: np.ndarray) -> np.ndarray:
    """They sum to the function at `row` less its mean over the backgrounds that were used.

    Each order is also walked backwards, which makes the values exact for effects of one or two columns.
    """
    random = np.random.default_rng(0)
    walks = []
    for background in backgrounds[:_WALKS]:
        order = random.permutation(len(row))
        walks += [(background, row, way) for way in (order, order[::-1])]
    return np.mean(_changes(function, walks), axis=0)


def mean_change(function: Function, rows: np.ndarray) -> np.ndarray:
    """How far each column moves the function's outputs on walks between the rows."""
    random = np.random.default_rng(0)
    pairs = zip(rows[: 2 * _WALKS], rows[2:], strict=False)  # the very next row may be a mirror image
    walks = [(start, end, random.permutation(len(start))) for start, end in pairs]
    return np.abs(_changes(function, walks)).sum(axis=2).mean(axis=0)


def _changes(function: Function, walks: list[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> np.ndarray:
    """For each start, end and order: the change as each column, in that order, takes its value at the end."""
    starts, ends, orders = map(np.array, zip(*walks, strict=True))
    turns, count = np.argsort(orders, axis=1), orders.shape[1]
    # Walks share calls, since a model's cost for a few dozen rows is mostly that of the call.
    walk, done = np.divmod(np.arange(len(walks) * (count + 1)), count + 1)
    stages = np.array_split(
        np.arange(len(walk)), 1 + len(walk) // max(_FEWEST_STEPS_AT_ONCE, _VALUES_AT_ONCE // count)
    )
    outputs = np.concatenate(
        [
            function(np.where(turns[walk[at]] < done[at, None], ends[walk[at]], starts[walk[at]]))
            for at in stages
        ]
    )
    steps = np.diff(outputs.reshape(len(walks), count + 1, *outputs.shape[1:]), axis=1)
    return steps[np.arange(len(walks))[:, None], turns]
