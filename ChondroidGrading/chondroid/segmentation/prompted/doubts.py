"""The signs that a prompted outline is wrong. Each says where to look, and what would settle it."""

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from chondroid.imaging.geometry import voxel_points_mm
from chondroid.segmentation.prompted.extent import drawn_box, is_flat
from chondroid.segmentation.prompted.marks import Marks, as_typed
from chondroid.segmentation.prompted.surroundings import Sighting, look_around
from chondroid.segmentation.prompted.views import Viewer

# Of the views. Where a line or a box bounds a lesion with clear edges, those edges settle most disputes.
_LEAST_AGREEMENT, _LEAST_AGREEMENT_WITH_EDGES = 0.875, 0.75
_MOST_LIKE_AROUND = 0.45
# The less a prompt says of the ends, the less is needed to doubt them.
_MOST_LIKE_BEYOND = {"box": 0.6, "line": 0.45, "point": 0.3}
_LEAST_LIKE_TIP = 0.35
_MISMATCH_MM = 8.0
_LOOSE_BOX_MM = 5.0  # both sides together
_ACROSS_THE_LINE = 1.25
_HEADWARD = np.array([0.0, 0.0, 1.0])  # as long bones lie in a scanner
_MOST_AXIAL_RISE = 0.5  # of a line's length: 30 degrees out of the axial plane
_ANSWERED_MM = 10.0
_MOST_POINTS = 20_000
_ONLY_ACROSS = (
    "The {prompt} lies across the body, so nothing confirms the automatic outline's upper and lower ends. Check "
    "both, or draw a line along the lesion in a coronal or sagittal view."
)


def doubts_about(
    viewer: Viewer, mask: sitk.Image, marks: Marks, agreement: float, is_faint: bool
) -> list[str]:
    points_mm = voxel_points_mm(mask)
    points_mm = points_mm[:: 1 + len(points_mm) // _MOST_POINTS]
    centred_mm = points_mm - points_mm.mean(axis=0)
    axes = np.linalg.eigh(centred_mm.T @ centred_mm)[1].T[::-1]
    doubts = _against_prompt(viewer, points_mm, axes[0], marks)
    if marks.line_mm is not None:
        axes = np.linalg.svd(np.diff(marks.line_mm, axis=0))[2]
    around = look_around(viewer, mask, points_mm, axes)

    def is_open(sighting: Sighting, answers_mm: NDArray = marks.outside_mm) -> bool:
        """In the scan, and not already settled by one of the reader's clicks."""
        answered = np.linalg.norm(answers_mm - sighting.point_mm, axis=1) < _ANSWERED_MM
        return bool(viewer.grid.contains(sighting.point_mm) and not answered.any())

    prompt = "line" if marks.line_mm is not None else "box" if marks.box_mm is not None else "point"
    tips = [tip for tip in around.tips if tip.amount < _LEAST_LIKE_TIP and is_open(tip, marks.inside_mm)]
    ends = [end for end in around.ends if end.amount > _MOST_LIKE_BEYOND[prompt] and is_open(end)]
    if around.like_share > _MOST_LIKE_AROUND:
        doubts.append(
            "Much of the automatic outline has no edge to follow: the tissue outside it looks the same. It may be "
            "normal tissue. Check it on every slice, or outline a sequence that shows the lesion better."
        )
    elif ends:
        doubts.append(
            f"Tissue like the lesion goes on past the automatic outline, at {_places(ends)}. It may have stopped "
            "short, or leaked along the marrow. Mark that tissue as in or outside the lesion."
        )
    elif tips:
        doubts.append(
            f"The automatic outline ends in tissue that is unlike the rest of it, at {_places(tips)}. It may have "
            "leaked along the marrow. Mark that tissue as in or outside the lesion."
        )
    elif nodules := list(filter(is_open, around.nodules)):
        doubts.append(
            f"The automatic outline leaves out a nearby nodule that looks like the lesion, at {_places(nodules)}. "
            "Mark it as in or outside the lesion."
        )
    if viewer.sequence == "ct" and prompt == "point":
        doubts.append(
            "On CT, an automatic outline from points alone is often wrong. Draw a line from one end of the lesion "
            "to the other."
        )
    has_edges = prompt != "point" and not is_faint
    if agreement < (_LEAST_AGREEMENT_WITH_EDGES if has_edges else _LEAST_AGREEMENT):
        doubts.append(
            "The automatic outline is unstable: views along different axes disagree about it. Check it on every "
            "slice, and correct it."
        )
    return doubts


def _against_prompt(viewer: Viewer, points_mm: NDArray, longest: NDArray, marks: Marks) -> list[str]:
    def extent_mm(axis: NDArray) -> float:
        return float(
            np.ptp(points_mm @ axis) + np.abs(axis @ viewer.grid.axes * viewer.grid.spacing_mm).max()
        )

    def may_run_on(prompted_mm: float) -> bool:
        """From an axial slice, the views reach little further than the prompt, so a long lesion comes out round."""
        return _ACROSS_THE_LINE * extent_mm(_HEADWARD) > prompted_mm

    doubts = []
    if marks.line_mm is not None:
        along = marks.line_mm[1] - marks.line_mm[0]
        line_mm = float(np.linalg.norm(along))
        # Where the reader has clicked beyond the line's ends, it no longer says how long the lesion is.
        named_mm = float(np.ptp(np.vstack([marks.line_mm, marks.inside_mm]) @ along / line_mm))
        drafted_mm = extent_mm(along / line_mm)
        if (
            not line_mm - _MISMATCH_MM
            <= drafted_mm
            <= named_mm + _MISMATCH_MM + (named_mm > line_mm + 1) * _ANSWERED_MM
        ):
            doubts.append(
                f"The automatic outline is {drafted_mm:.0f} mm long where the line is {line_mm:.0f} mm. "
                "Check both ends."
            )
        elif extent_mm(longest) > max(_ACROSS_THE_LINE * drafted_mm, drafted_mm + _MISMATCH_MM):
            doubts.append(
                f"The automatic outline is {extent_mm(longest):.0f} mm long, across a line of {line_mm:.0f} mm, so "
                "nothing confirms its ends. Draw the line along the lesion's greatest length."
            )
        elif abs(along @ _HEADWARD) < _MOST_AXIAL_RISE * line_mm and may_run_on(drafted_mm):
            doubts.append(_ONLY_ACROSS.format(prompt="line"))
    if marks.box_mm is not None:
        box = drawn_box(viewer, marks.box_mm)
        sides = [(side_mm, extent_mm(axis)) for side_mm, axis in zip(box.sides_mm, viewer.axes, strict=True)]
        side_mm, drafted_mm = max(sides, key=lambda pair: pair[0] - pair[1])
        if side_mm - drafted_mm > _MISMATCH_MM + _LOOSE_BOX_MM:
            doubts.append(
                f"The automatic outline spans {drafted_mm:.0f} mm where the box spans {side_mm:.0f} mm. Check that "
                "it holds the whole lesion."
            )
        elif (
            is_flat(viewer, box) and extent_mm(longest) > _ACROSS_THE_LINE * max(box.sides_mm) + _LOOSE_BOX_MM
        ):
            doubts.append(
                f"The automatic outline is {extent_mm(longest):.0f} mm long, through a box on one slice, so nothing "
                "confirms its ends. Draw a line along the lesion's greatest length."
            )
        elif (
            is_flat(viewer, box)
            and np.abs(viewer.axes @ _HEADWARD).argmax() == np.argmin(box.sides_mm)
            and may_run_on(extent_mm(longest))
        ):
            doubts.append(_ONLY_ACROSS.format(prompt="box"))
    return doubts


def _places(sightings: list[Sighting]) -> str:
    return " and ".join(as_typed(sighting.point_mm) for sighting in sightings[:3])
