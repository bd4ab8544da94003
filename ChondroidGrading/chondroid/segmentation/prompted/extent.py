"""Turns any kind of prompt into a box that fits the lesion, and a rough shape within it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chondroid.segmentation.prompted import sections
from chondroid.segmentation.prompted.consensus import FILL, ellipsoid
from chondroid.segmentation.prompted.sections import OutlineSection
from chondroid.segmentation.prompted.views import CELLS, Frame, SliceView, Viewer

_MARGIN_MM = 0.7
_HAND_LOOSE_MM = 1.5  # on each side of a box


class Extent(NamedTuple):
    box: Frame
    rough: NDArray[np.bool_]  # over the cells of the frame that the box fills
    walled: bool = False  # the reader drew the box itself


def from_line(viewer: Viewer, ends_mm: NDArray) -> Extent | None:
    frame = sections.line_frame(viewer, ends_mm)
    found = [section for across in (2, 1) if (section := sections.along_line(viewer, frame, across))]
    if len(found) < 2:
        return None
    box = _box_around(frame, np.vstack([ends_mm, *(section.points_mm() for section in found)]))
    return Extent(box, _lofted(box.scaled(1 / FILL), found))


def from_box(viewer: Viewer, corners_mm: NDArray) -> Extent | None:
    box = drawn_box(viewer, corners_mm)
    if is_flat(viewer, box):
        return from_line(viewer, _line_in(viewer, box))
    sides_mm = np.array(box.sides_mm)
    return Extent(box.scaled(np.maximum(1 - 2 * _HAND_LOOSE_MM / sides_mm, 0.7)), ellipsoid(), True)


def from_point(viewer: Viewer, point_mm: NDArray) -> Extent | None:
    found = sections.around_point(viewer, point_mm)
    if not found:
        return None
    return Extent(
        _box_around(found[0].view.frame, np.vstack([section.points_mm() for section in found])), ellipsoid()
    )


def widened(extent: Extent, points_mm: NDArray) -> Extent:
    """To hold points that the reader says are lesion, and a little more: they are not on its very edge."""
    corners_mm = extent.box.to_points_mm(np.array([np.zeros(3), np.ones(3)]))
    reach_mm = 3 * np.array(extent.box.axes).sum(axis=0)
    return Extent(
        _box_around(extent.box, np.vstack([corners_mm, points_mm - reach_mm, points_mm + reach_mm])),
        ellipsoid(),
    )


def drawn_box(viewer: Viewer, corners_mm: NDArray) -> Frame:
    """Less any part outside the scan."""
    indices = np.clip(viewer.grid.to_indices_xyz(corners_mm), -0.5, np.array(viewer.grid.size) - 0.5)
    first_mm, second_mm = viewer.grid.to_points_mm(indices)
    return Frame.of(
        (first_mm + second_mm) / 2, viewer.axes, np.maximum(np.abs(viewer.axes @ (second_mm - first_mm)), 0.1)
    )


def is_flat(viewer: Viewer, box: Frame) -> bool:
    flat = int(np.argmin(box.sides_mm))
    voxel_mm = float(np.abs(box.axes[flat] @ viewer.grid.axes) @ viewer.grid.spacing_mm)
    return box.sides_mm[flat] <= max(2.0, voxel_mm)


def _line_in(viewer: Viewer, box: Frame) -> NDArray:
    """A box drawn on one slice says nothing of the depth. It stands for the line along what it holds there."""
    flat, longest = int(np.argmin(box.sides_mm)), int(np.argmax(box.sides_mm))
    square = Frame.of(
        np.array(box.centre_mm),
        viewer.axes,
        np.maximum(box.sides_mm, max(2.0, float(np.median(box.sides_mm)))),
    )
    section = sections.within_box(viewer, square, flat)
    if section is None:
        return box.to_points_mm(0.5 + np.outer([-0.5, 0.5], np.eye(3)[longest]))
    points_mm = section.points_mm()
    centre_mm = points_mm.mean(axis=0)
    along = np.linalg.svd(points_mm - centre_mm, full_matrices=False)[2][0]
    reach_mm = (points_mm - centre_mm) @ along
    return np.asarray(centre_mm + np.outer([reach_mm.min() - _MARGIN_MM, reach_mm.max() + _MARGIN_MM], along))


def _box_around(frame: Frame, points_mm: NDArray) -> Frame:
    shares, margin = frame.to_shares(points_mm), _MARGIN_MM / np.array(frame.sides_mm)
    return frame.part(shares.min(axis=0) - margin, shares.max(axis=0) + margin)


def _lofted(frame: Frame, lengthwise: list[OutlineSection]) -> NDArray[np.bool_]:
    """At each step along the line, the ellipse whose diameters are the chords of the two sections."""
    offsets, cells = [], np.arange(CELLS)
    for section in lengthwise:
        share = float(frame.to_shares(np.array(section.view.frame.centre_mm))[section.view.across])
        inside = section.on(SliceView(frame, section.view.across, share))
        rows = np.flatnonzero(inside.any(axis=1))
        if not rows.size:
            return ellipsoid()
        first, last = inside.argmax(axis=1)[rows], CELLS - 1 - inside[:, ::-1].argmax(axis=1)[rows]
        middle, radius = (
            np.interp(cells, rows, part / 2)[:, None] for part in (first + last, last - first + 3)
        )
        offsets.append((np.abs(cells - middle) / radius) ** 2.2)
    spanned = ellipsoid().any(axis=(1, 2), keepdims=True)
    return np.asarray((offsets[0][:, :, None] + offsets[1][:, None, :] < 1) & spanned)
