"""From a rough shape to the lesion: the network outlines a stack of views along each axis, and the stacks vote."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from chondroid.contract.progress import track
from chondroid.segmentation.prompted.sam import INSIDE, OUTSIDE, Mark
from chondroid.segmentation.prompted.views import (
    CELL_SHARES,
    CELLS,
    PICTURE_PIXELS,
    SINGLE,
    WHOLE,
    Frame,
    SliceView,
    Viewer,
    bounds,
    box_marks,
    mark,
    overlap,
)

FILL = 0.65  # of each view, by the lesion's box
_VIEWS = 7  # in each stack
_PLACES = np.round((0.5 + ((np.arange(_VIEWS) + 0.5) / _VIEWS - 0.5) * FILL) * CELLS - 0.5).astype(int)
_GRAZING_CELLS = 2
_SURE = 4.0  # logits are cut here, so that no one view outvotes the rest
_LOOSE = 0.01
_BINS = 24
_CLICK_REACH_CELLS = 5
_LEAST_CELLS = 4


class Manner(NamedTuple):
    bias: float  # small views draw a lesion a little tight
    likeness: float
    smoothing_cells: float
    large_views: bool  # a second look at the scan's own slices, at twice the size


PLAIN_TO_SEE = Manner(0.5, 0.4, 1.0, False)
FAINT = Manner(-0.2, 0.7, 1.6, True)


class Click(NamedTuple):
    shares: NDArray[np.float64]  # its place in the frame
    inside: bool


@dataclass(frozen=True)
class Vote:
    manner: Manner
    logits: dict[SliceView, NDArray[np.float32]]  # stack by stack
    likeness: NDArray[np.float32]

    def inside(self) -> NDArray[np.bool_]:
        cells = np.arange(CELLS)
        # Near its ends a stack only grazes the lesion, which the other two then see better.
        ends = np.repeat(_PLACES[[0, -1]], 2) + np.array([-1, 1, -1, 1]) * _GRAZING_CELLS
        trust = np.interp(cells, ends, [0.01, 1, 1, 0.01]).astype(np.float32)
        between = np.array([trust * np.interp(cells, _PLACES, one) for one in np.eye(_VIEWS)], np.float32).T
        total, weight = np.zeros((2, CELLS, CELLS, CELLS), np.float32)
        for axis, stack in self._stacks():
            np.moveaxis(total, axis, 0)[...] += np.tensordot(between, stack, 1)
            np.moveaxis(weight, axis, 0)[...] += trust[:, None, None]
        evidence = total / weight + self.manner.likeness * self.likeness
        return np.asarray(ndimage.gaussian_filter(evidence, self.manner.smoothing_cells) > 0)

    def agreement(self, inside: NDArray[np.bool_]) -> float:
        """Of the views with a shape, as Dice's coefficient."""
        return float(
            np.mean(
                [overlap(stack > 0, np.moveaxis(inside, axis, 0)[_PLACES]) for axis, stack in self._stacks()]
            )
        )

    def told(self, viewer: Viewer, rough: NDArray[np.bool_], clicks: Sequence[Click]) -> "Vote":
        """The views beside a click are asked again, and told of it."""
        logits = dict(self.logits)
        for view in self.logits:
            near = [c for c in clicks if abs(c.shares[view.across] - view.share) * CELLS < _CLICK_REACH_CELLS]
            if near:
                marks = tuple(mark(c.shares[view.within], INSIDE if c.inside else OUTSIDE) for c in near)
                logits[view] = _outlined(viewer, view, rough, self.manner, marks)
        return replace(self, logits=logits)

    def _stacks(self) -> list[tuple[int, NDArray[np.float32]]]:
        stacks = np.reshape(list(self.logits.values()), (-1, _VIEWS, CELLS, CELLS))
        return [(view.across, stack) for view, stack in zip(list(self.logits)[::_VIEWS], stacks, strict=True)]


def ellipsoid() -> NDArray[np.bool_]:
    """A little squarer than a true one, as tumours are."""
    offsets = (np.abs(CELL_SHARES - 0.5) / (FILL / 2)) ** 2.2
    return np.asarray(offsets[:, None, None] + offsets[:, None] + offsets < 1)


def vote(viewer: Viewer, frame: Frame, rough: NDArray[np.bool_], manner: Manner) -> Vote:
    stacks = [(axis, PICTURE_PIXELS) for axis in range(3)]
    if manner.large_views:
        stacks.append((int(np.abs(np.array(frame.axes) @ viewer.axes[0]).argmax()), 2 * PICTURE_PIXELS))
    views = [
        SliceView(frame, axis, float(CELL_SHARES[at]), pixels) for axis, pixels in stacks for at in _PLACES
    ]
    logits = {view: _outlined(viewer, view, rough, manner) for view in track(views, "Outlining the lesion")}
    return Vote(manner, logits, _likeness(ndimage.gaussian_filter(viewer.soft_cells(frame), 0.5), rough))


def _outlined(
    viewer: Viewer, view: SliceView, rough: NDArray[np.bool_], manner: Manner, clicks: tuple[Mark, ...] = ()
) -> NDArray[np.float32]:
    section = np.moveaxis(rough, view.across, 0)[int(view.share * CELLS)]
    if section.sum() < _LEAST_CELLS:
        return np.full(section.shape, -_SURE, np.float32)
    low, high = bounds(section)
    deepest = np.unravel_index(ndimage.distance_transform_edt(section).argmax(), section.shape)
    answers = viewer.ask(
        view, (*box_marks(low - _LOOSE, high + _LOOSE), mark(CELL_SHARES[list(deepest)], INSIDE), *clicks)
    )
    return np.clip(
        answers.logits[WHOLE if view.pixels == PICTURE_PIXELS else SINGLE] + manner.bias, -_SURE, _SURE
    )


def _likeness(signal: NDArray, rough: NDArray[np.bool_]) -> NDArray[np.float32]:
    """The log odds that a signal is the lesion's and not its surroundings'. It tells more against than for."""
    depth = ndimage.distance_transform_cdt(rough, "taxicab")
    core, around = depth > 0.3 * depth.max(), ndimage.binary_dilation(rough, iterations=6) & ~rough
    low, high = np.percentile(signal[rough | around], [0.5, 99.5])
    levels = (signal - low) / (high - low or 1) * _BINS
    bins = np.clip(levels, 0, _BINS - 1).astype(int)
    within, outside = (
        ndimage.gaussian_filter1d(np.bincount(bins[part], minlength=_BINS) / part.sum(), 0.7) + 0.002
        for part in (core, around)
    )
    return np.interp(levels - 0.5, np.arange(_BINS), np.clip(np.log(within / outside), -_SURE, 1)).astype(
        np.float32
    )
