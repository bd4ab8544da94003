"""The cortex unrolled, and where the lesion has worn it.

The loss is read from the scan. The outline says where to look, and can cast doubt, but never makes an erosion.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from chondroid.lesion.cortex.axis import BEYOND_LESION_MM, BoneAxis
from chondroid.lesion.cortex.intact import SHORT_MM, Compared, compare
from chondroid.lesion.cortex.scan import BoneScan
from chondroid.lesion.cortex.sheet import WRAP, Sheet, Stiffness, patches
from chondroid.lesion.cortex.walls import OUTLINE_SLACK_MM, Fan, Walls, find_walls

ANGLE_COUNT = 90
FOOT_MM = 0.5  # An erosion, once found, is followed out to this loss.
_LEVEL_MM, _MOST_LEVELS = 2.0, 90
_CONTACT_MM = 1.5
_LEAST_LOSS_MM = 0.7  # Less is within the scan's blur.
_FAINT, _DOUBTFUL, _SURE = 2.0, 2.4, 4.0  # a loss, in multiples of the unevenness of the wall about it
_EVENEST_MM = 0.15
_GREY = 0.85  # An intact wall less dense than this is thin enough for the tissue on both sides to fade it.
# These cast doubt however uneven the wall is: a loss, a pit that the outline may have left out, a lobule of the
# outline that reaches into the wall, and a bulge, which may be scalloping that new bone has kept pace with.
_LARGE_LOSS_MM, _PIT_MM, _LOBULE_MM, _BULGE_MM = 1.8, 2.0, 1.1, 2.5
_PIT_LENGTH_MM = 22.0
# The offset is far stiffer along the bone than any scallop.
_OFFSET = Stiffness(bend=20_000, slope=20, twist=500, around=0.3)


@dataclass(frozen=True)
class Unrolled:
    """Arrays are indexed by level and angle. Thicknesses are square to the wall."""

    fan: Fan
    sheet: Sheet
    heights_mm: NDArray[np.float64]
    walls: Walls
    thickness_mm: NDArray[np.float64]
    intact_mm: NDArray[np.float64]  # the thickness that there would have been
    intact_inner_mm: NDArray[np.float64]  # and the radius of that inner surface
    contact: NDArray[np.bool_]
    lined: NDArray[np.bool_]  # wall that the lesion may touch, though its outline stops short
    normal: NDArray[np.bool_]  # untouched wall, which `intact_mm` was estimated from
    eroded: NDArray[np.bool_]
    doubtful: NDArray[np.bool_]  # thinner than expected, but not surely eroded

    @property
    def lost_mm(self) -> NDArray[np.float64]:
        return self.intact_mm - self.thickness_mm


def survey(scan: BoneScan, axis: BoneAxis) -> tuple[Fan, NDArray[np.float64], Walls]:
    lesion_mm = axis.heights_mm(scan.lesion_points_mm)
    lowest_mm, highest_mm = lesion_mm.min() - BEYOND_LESION_MM, lesion_mm.max() + BEYOND_LESION_MM
    step_mm = max(_LEVEL_MM, (highest_mm - lowest_mm) / _MOST_LEVELS)
    heights_mm = step_mm * np.arange(np.floor(lowest_mm / step_mm), np.ceil(highest_mm / step_mm) + 1)
    fan = Fan(axis.centres_mm(heights_mm), axis.frame, ANGLE_COUNT, 0.4, axis.radius_mm + 10)
    # The outline is believed in the canal, and not where it strays into the wall. A first look tells them apart.
    canal_mm = compare(Sheet(step_mm), find_walls(scan, fan)).intact_inner_mm
    return fan, heights_mm, find_walls(scan, fan, canal_mm)


def unroll(fan: Fan, heights_mm: NDArray, walls: Walls) -> Unrolled:
    sheet = Sheet(float(heights_mm[1] - heights_mm[0]))
    wall = compare(sheet, walls)
    # To where the wall was, since an outline often leaves out the scallop itself.
    gap_mm = np.minimum(walls.inner_mm, wall.intact_inner_mm) - walls.lesion_mm
    gap_mm[(walls.lesion_mm == 0) | ~walls.seen] = np.inf
    close, touching = gap_mm < SHORT_MM, gap_mm < _CONTACT_MM
    overlap_mm = walls.lesion_mm - wall.intact_inner_mm
    lined = _lined(sheet, walls, gap_mm)
    signs_mm = wall.signs_mm
    seeming_mm = signs_mm.mean(axis=0)

    def less_offset_mm(whole: NDArray, pull_to_none: float) -> NDArray[np.float64]:
        """An edge against the lesion is seen up to a millimetre from one against fat, by an amount that varies round
        the ring, and the intact wall is only an estimate. Both show as an offset in lined wall that is whole."""
        weights = wall.usable * whole * lined
        total = weights * lined + pull_to_none
        return seeming_mm - lined * sheet.fitted(seeming_mm * weights / total, total, _OFFSET)

    lost_mm = less_offset_mm(1 / (1 + (np.maximum(seeming_mm, 0) / _LEAST_LOSS_MM) ** 4), 0.08)
    evidence = sheet.blurred(lost_mm * lined**2 * walls.seen, 2, 1) / _unevenness_mm(sheet, wall)
    lobules_mm = _lobules_mm(sheet, overlap_mm, lined > 0.5)
    doubtful = (
        ((evidence > _DOUBTFUL) & (lost_mm > FOOT_MM))
        | (lobules_mm > np.where(lost_mm > FOOT_MM / 2, _LOBULE_MM, 2 * _LOBULE_MM))
        | _broad(touching & ((lost_mm > _LARGE_LOSS_MM) | (wall.bulge_mm > _BULGE_MM)))
        | _broad(sheet.widened(close, 6, 0) & _pits(sheet, wall))
        | _broad(touching & _mostly_gone(wall), levels=1)
        # A small lesion lines too little wall to outlast the smoothing, however far it reaches into it.
        | (touching & (lined <= 0.5) & (overlap_mm > OUTLINE_SLACK_MM))
    )

    # An erosion shows in both signs, and is a dip: a cortex that thins steadily towards the joint is not one.
    sure = close & (evidence > _SURE) & (lost_mm > _LEAST_LOSS_MM) & (signs_mm.min(axis=0) > seeming_mm / 2)
    sure &= _dips_mm(wall.thickness_mm * wall.usable) > lost_mm / 2
    # A grey wall shows against marrow and vanishes against cartilage, so there the outline must bear the loss out.
    sure &= (wall.intact_density > _GREY) | (overlap_mm > wall.intact_mm / 2)
    eroded = faint = patches(evidence > _FAINT, sure)
    # The offset has taken in part of each erosion, so it is fitted again to the wall around them.
    for _ in range(2 * sure.any()):
        deep = lost_mm > np.maximum(_LEAST_LOSS_MM, 0.35 * sheet.widened(lost_mm, 8, 10))
        eroded = sheet.widened(faint | patches(close & deep, sure), 2, 3)
        lost_mm = less_offset_mm(~eroded / (1 + lost_mm**2), 0.005)
    eroded = patches(
        sheet.widened(eroded, 2, 2) & close & (lost_mm > FOOT_MM), sure & (lost_mm > _LEAST_LOSS_MM)
    )
    doubtful = sheet.widened(doubtful, 1, 1) & ~sheet.widened(eroded, 4, 6)
    contact = ndimage.median_filter(touching, 3, mode="nearest") | eroded | doubtful
    return Unrolled(
        fan=fan,
        sheet=sheet,
        heights_mm=heights_mm,
        walls=walls,
        thickness_mm=wall.thickness_mm,
        intact_mm=np.where(
            eroded, wall.thickness_mm + lost_mm, np.maximum(wall.intact_mm, wall.thickness_mm)
        ),
        intact_inner_mm=np.where(eroded, wall.intact_inner_mm, walls.inner_mm),
        contact=contact,
        lined=contact | (lined > 0.5),
        normal=wall.normal,
        eroded=eroded,
        doubtful=doubtful,
    )


def _lined(sheet: Sheet, walls: Walls, gap_mm: NDArray) -> NDArray[np.float64]:
    """From 0 to 1: the outline is about as near to this wall as to any, and the scan shows no fat between."""
    close_mm = gap_mm[gap_mm < SHORT_MM]
    tight_mm = np.clip(np.percentile(close_mm, 25), -2, 2.5) if close_mm.size else 0.0
    near = sheet.blurred(np.clip((3 + tight_mm - gap_mm) / 2, 0, 1), 1.5, 1)
    lining = sheet.blurred(np.minimum(walls.lining, 0), 1.5, 1, walls.seen)
    return near * np.clip(1 - lining / min(np.percentile(lining, 10), -1), 0, 1)


def _unevenness_mm(sheet: Sheet, wall: Compared) -> NDArray[np.float64]:
    """How far the intact wall may be out, to judge by the normal wall above and below."""
    misfit_mm = sheet.blurred(np.minimum(np.abs(wall.signs_mm.mean(axis=0)), 3), 20, 3, wall.normal)
    # No lesion draws a wall inwards. Where one seems to, the bone has stopped being a tube, as at a joint.
    inwards_mm = sheet.blurred(np.clip(-wall.bulge_mm - 1, 0, 3), 14, 15, wall.usable)
    return _EVENEST_MM + misfit_mm + inwards_mm


def _lobules_mm(sheet: Sheet, overlap_mm: NDArray, lined: NDArray) -> NDArray[np.float64]:
    """How much further the outline reaches into the wall than it does elsewhere."""
    if not lined.any():
        return np.zeros(lined.shape)
    overlap_mm = sheet.blurred(np.maximum(overlap_mm, -3), 1.5, 1, lined)
    return lined * (overlap_mm - np.percentile(overlap_mm[lined], 70))


def _pits(sheet: Sheet, wall: Compared) -> NDArray[np.bool_]:
    """Short, deep dips. They are found with no estimate of the intact wall, and so wherever the outline lies."""
    size = (1 + 2 * round(_PIT_LENGTH_MM / 2 / sheet.step_mm), 1)
    depths_mm = ndimage.black_tophat(wall.thickness_mm, size), ndimage.white_tophat(wall.inner_mm, size)
    return wall.usable & (np.minimum(*depths_mm) > _PIT_MM)


def _mostly_gone(wall: Compared) -> NDArray[np.bool_]:
    """By thickness alone, since a gap in the wall has no inner surface that could have moved."""
    return wall.usable & (wall.signs_mm[0] > np.maximum(_PIT_MM, 0.6 * wall.intact_mm))


def _broad(cells: NDArray, levels: int = 2) -> NDArray[np.bool_]:
    """Without the streaks that a stray ray leaves."""
    return ndimage.minimum_filter(cells, (levels, 4), mode=WRAP)


def _dips_mm(thickness_mm: NDArray) -> NDArray[np.float64]:
    """How much thicker the wall gets both above each point and below it."""
    below_mm, above_mm = (np.maximum.accumulate(thickness_mm[::way])[::way] for way in (1, -1))
    return np.minimum(below_mm, above_mm) - thickness_mm
