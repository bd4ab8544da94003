"""The lesion's shape within a frame around it: as first found, and as a reader's clicks correct it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from chondroid.segmentation.prompted.consensus import FAINT, FILL, PLAIN_TO_SEE, Click, Vote, vote
from chondroid.segmentation.prompted.edges import depths_of, snapped
from chondroid.segmentation.prompted.views import CELL_SHARES, CELLS, Frame, Viewer

_AGREED, _CLEAR = 0.92, 0.85  # below both, the lesion is too faint for small views alone
_WALL_MM = 1.5
_MOST_GAP = 0.2  # of a box's side, between a faint lesion and its wall; a wider gap is doubted instead
# People click in the middle of a fault, so it reaches further than the click, and further still along the surface.
_PUSH, _SPREAD = 1.5, 2.3  # as multiples of the click's distance from the surface
_LEAST_SPREAD, _MOST_SPREAD = 0.2, 0.7  # of the lesion's radius, so that its far side stays put
_NETWORKS_SAY = 0.6
_TIP_MM, _MOST_SHORTFALL_MM, _MOST_OVERSHOOT_MM = 1.0, 3.0, 8.0
_PLAIN_STEP = 3.0  # in interquartile ranges of the lesion's own signal


@dataclass(frozen=True)
class Shape:
    frame: Frame
    vote: Vote
    depths_mm: NDArray[np.float32]  # over the frame's cells, positive inside
    agreement: float  # of the views with it


def found_in(viewer: Viewer, box: Frame, rough: NDArray[np.bool_], walled: bool) -> Shape | None:
    """`box` fits the lesion closely. Where it is `walled`, the reader has said that nothing lies outside it."""
    frame = box.scaled(1 / FILL)
    votes = vote(viewer, frame, rough, PLAIN_TO_SEE)
    if not (inside := votes.inside()).any():
        return None
    agreement, (depths_mm, clear_share) = votes.agreement(inside), snapped(viewer, frame, inside)
    if agreement < _AGREED and clear_share < _CLEAR:
        closer = vote(viewer, frame, rough, FAINT)
        if (inside := closer.inside()).any():
            votes, depths_mm = closer, snapped(viewer, frame, inside).depths_mm
    if walled and votes.manner == FAINT and (depths_mm > 0).any():
        depths_mm = _pushed(depths_mm, frame, _at_the_walls(depths_mm > 0, frame), 1.0, 1.7)[0]
    if walled:
        for axis, side_mm in enumerate(frame.sides_mm):
            across = np.moveaxis(depths_mm, axis, -1)
            np.minimum(across, (FILL / 2 - np.abs(CELL_SHARES - 0.5)) * side_mm + _WALL_MM, out=across)
    return Shape(frame, votes, depths_mm, agreement)


def held_to_line(viewer: Viewer, shape: Shape, ends_mm: NDArray) -> Shape:
    """A lesion's tips fade into the marrow. The reader saw them, so the line settles a small difference."""
    frame, depths_mm = shape.frame, shape.depths_mm
    outward = (ends_mm - ends_mm[::-1]) / np.linalg.norm(ends_mm[1] - ends_mm[0])
    cells_mm = frame.to_points_mm(np.stack(np.meshgrid(*[CELL_SHARES] * 3, indexing="ij"), axis=-1))
    for end_mm, direction in zip(ends_mm, outward, strict=True):
        past_mm = ((cells_mm - end_mm) @ direction).astype(np.float32)
        if _has_strayed(viewer.cells(frame), depths_mm, past_mm):
            depths_mm = np.minimum(depths_mm, _TIP_MM / 2 - past_mm)
    tips = frame.to_shares(ends_mm - _TIP_MM * outward)
    clicks = [Click(tip, True) for tip in tips if _depth_at(depths_mm, tip) > -_MOST_SHORTFALL_MM]
    return replace(shape, depths_mm=_pushed(depths_mm, frame, clicks, 1.0, 1.0)[0])


def _has_strayed(signal: NDArray, depths_mm: NDArray, past_mm: NDArray) -> bool:
    """Whether the shape passes a line's end by a little, into tissue that is not plainly the lesion's."""
    inside = depths_mm > 0
    tip = inside & (past_mm > _TIP_MM / 2)
    if not tip.any() or (overshoot_mm := past_mm[tip].max()) > _MOST_OVERSHOOT_MM:
        return False
    beyond = (past_mm > overshoot_mm + 1) & (depths_mm > -5)
    if not beyond.any():
        return True
    low, level, high = np.percentile(signal[depths_mm >= 0.3 * depths_mm.max()], [25, 50, 75])
    step = abs(np.median(signal[beyond]) - level)
    return bool(step < _PLAIN_STEP * (high - low) or abs(np.median(signal[tip]) - level) > step / 2)


def corrected(viewer: Viewer, shape: Shape, clicks: Sequence[Click]) -> Shape:
    """Each click moves the surface past itself, and the network then redraws that part. The rest stays as it was."""
    pushed_mm, moved = _pushed(shape.depths_mm, shape.frame, clicks, _PUSH, _SPREAD)
    if not moved.any():
        return shape
    if (inside := shape.vote.told(viewer, pushed_mm > 0, clicks).inside()).any():
        say = _NETWORKS_SAY * np.minimum(2 * moved, 1)
        inside = pushed_mm + say * (depths_of(inside, shape.frame) - pushed_mm) > 0
    if inside.any():
        pushed_mm += np.minimum(4 * moved, 1) * (snapped(viewer, shape.frame, inside).depths_mm - pushed_mm)
    return replace(shape, depths_mm=_pushed(pushed_mm, shape.frame, clicks, 1.2, 1.2)[0])


def _at_the_walls(inside: NDArray[np.bool_], frame: Frame) -> list[Click]:
    """Where the scan does not show a lesion's ends, the box does: the reader drew it to touch them."""
    places, clicks = CELL_SHARES[np.argwhere(inside)], []
    for axis, side in itertools.product(range(3), (-1, 1)):
        reach = side * (places[:, axis] - 0.5)
        if FILL / 2 - reach.max() < _MOST_GAP * FILL:
            tip = places[reach > reach.max() - 1.5 / CELLS].mean(axis=0)
            tip[axis] = 0.5 + side * (FILL / 2 - 2 * _TIP_MM / frame.sides_mm[axis])
            clicks.append(Click(tip, True))
    return clicks


def _pushed(
    depths_mm: NDArray[np.float32],
    frame: Frame,
    clicks: Sequence[Click],
    push: float,
    spread: float,
) -> tuple[NDArray, NDArray]:
    """The depths with the surface moved past each click, and how near each cell is to a click that moved it."""
    depths_mm, moved = depths_mm.copy(), np.zeros_like(depths_mm)
    radius_mm = float(depths_mm.max())
    for shares, inside in clicks:
        sign = 1 if inside else -1
        wrong_mm = -sign * _depth_at(depths_mm, shares)
        if wrong_mm > 0:
            spread_mm = max(
                min(spread * wrong_mm, _MOST_SPREAD * radius_mm), _LEAST_SPREAD * radius_mm, wrong_mm, 2
            )
            away_mm = (CELL_SHARES - shares[:, None]) * np.array(frame.sides_mm)[:, None]
            first, second, third = np.exp(-0.5 * (away_mm / spread_mm) ** 2, dtype=np.float32)
            nearness = first[:, None, None] * second[:, None] * third
            depths_mm += sign * (push * wrong_mm + 0.7) * nearness
            moved = np.maximum(moved, nearness)
    return depths_mm, moved


def _depth_at(depths_mm: NDArray[np.float32], shares: NDArray) -> float:
    return float(
        ndimage.map_coordinates(depths_mm, shares[:, None] * CELLS - 0.5, order=1, mode="nearest")[0]
    )
