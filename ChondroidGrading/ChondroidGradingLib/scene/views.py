"""Showing a lesion. The logic class never calls this, so it also works with no main window."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import slicer

from chondroid.contract.lessons import CARRIED_OUTLINES, LAYERS, MARKS, OUTLINE, RULERS
from ChondroidGradingLib.scene import layouts, marks, results, rulers
from ChondroidGradingLib.scene.lesion import Lesion
from ChondroidGradingLib.scene.outlines import outlined_series
from ChondroidGradingLib.scene.voxels import Node, Voxels, segment_voxels, volume_voxels

_PLANES = ("Sagittal", "Coronal", "Axial")  # by the RAS axis that each lies across
_SMALLEST_FIELD_MM = 120.0
_FIELD_IN_LESIONS = 1.8
_PINNED_FOR = "ChondroidGrading.PinnedFor"  # of a display node: the lesion whose scans it keeps to


def show_lesion(lesion: Lesion, layers: Collection[str] = LAYERS, field_mm: float | None = None) -> None:
    """Each scan gets a view, in its own plane and with its own outline. Spare views cut the measured scan."""
    scans = lesion.scans
    if not scans:
        return
    mask = _mask(lesion)
    drawn_on = _outlined_series(lesion, mask)
    _hide_other_results(lesion)
    if not lesion.outline or not mask:
        show_volume(scans[drawn_on])
        return
    carried = results.carried_outlines(lesion)
    centres_mm = {drawn_on: mask.centre_mm} | {
        series: (_only_segment(carried[series]) or mask).centre_mm for series in scans if series in carried
    }
    length, measured_on = rulers.lines(lesion).get("length_mm"), rulers.measured_series(lesion) or drawn_on
    if length and length.GetNumberOfDefinedControlPoints() == 2 and measured_on in centres_mm:
        del centres_mm[measured_on]
        # Slicer draws a line only where it is near the slice.
        middle_mm = np.mean(slicer.util.arrayFromMarkupsControlPoints(length, world=True), axis=0)
        centres_mm = {measured_on: middle_mm, **centres_mm}
    _fill_views(scans, centres_mm, field_mm or _field_mm(mask))
    with slicer.util.RenderBlocker():
        show_layers(lesion, layers)


def return_to_lesion(lesion: Lesion) -> None:
    """Slicer puts a newly loaded scan in every view, though it may be of another visit."""
    shown = [view.GetBackgroundLayer().GetVolumeNode() for view in layouts.shown_views()]
    if not any(volume in lesion.scans.values() for volume in shown):
        show_lesion(lesion)


def show_layers(lesion: Lesion, layers: Collection[str]) -> None:
    """Over the views as they are: no slice moves."""
    mask = _mask(lesion)
    if not lesion.outline or not mask:
        return
    nodes_by_layer = {
        OUTLINE: [lesion.outline[0]],
        CARRIED_OUTLINES: results.carried_outlines(lesion).values(),
        RULERS: rulers.lines(lesion).values(),
        MARKS: marks.nodes(lesion),
    }
    for layer, nodes in nodes_by_layer.items():
        for node in nodes:
            node.CreateDefaultDisplayNodes()
            node.GetDisplayNode().SetVisibility(layer in layers)
    _pin_outline(lesion, _outlined_series(lesion, mask))
    _show_in_3d(lesion.outline[0], mask)


def show_scans(
    lesion: Lesion,
    centre_ras_mm: Sequence[float],
    field_mm: float,
    earlier: Sequence[tuple[Node, Sequence[float]]] = (),
) -> None:
    """Every scan through one point, for a lesion that has no outline. Earlier scans come first, each with its point."""
    _hide_other_results(lesion)
    panes = [*earlier, *((volume, centre_ras_mm) for volume in lesion.scans.values())]
    _fill_views(
        {volume.GetID(): volume for volume, _ in panes},
        {volume.GetID(): centre for volume, centre in panes},
        field_mm,
    )


def show_mark(lesion: Lesion, sign: str) -> None:
    """Brings each view to the slice of its scan that holds a marked sign."""
    signs, points = marks.signs(lesion), marks.by_series(lesion)
    if sign not in signs:
        return
    series_of = {volume.GetID(): series for series, volume in lesion.scans.items()}
    for view in layouts.shown_views():
        if node := points.get(series_of.get(view.GetSliceCompositeNode().GetBackgroundVolumeID(), "")):
            view.GetSliceNode().JumpSliceByOffsetting(
                *node.GetNthControlPointPositionWorld(signs.index(sign))
            )
    marks.lay_on_the_views(lesion)


def show_place(point_ras_mm: Sequence[float]) -> None:
    """In the middle of every view."""
    for view in layouts.shown_views():
        view.GetSliceNode().JumpSliceByCentering(*point_ras_mm)


def show_volume(volume: Node) -> None:
    """The whole of one scan, in its own three planes."""
    voxels = volume_voxels(volume)
    size = np.array(voxels.values.shape[::-1])
    centre_mm = (voxels.to_world @ [*(size - 1) / 2, 1])[:3]
    for view in _fill_views({"": volume}, {"": centre_mm}, _SMALLEST_FIELD_MM):
        view.FitSliceToBackground()


def show_for_editing(lesion: Lesion) -> Node:
    """The scan that is drawn on, in every view and in its own planes, with only the outline. Returns it."""
    mask = _mask(lesion)
    series = _outlined_series(lesion, mask)
    volume, shown = lesion.scans[series], layouts.shown_views()
    if shown and all(view.GetBackgroundLayer().GetVolumeNode() is volume for view in shown):
        # The reader may have gone to the lesion already, so the views only turn.
        for view in shown:
            view.GetSliceNode().RotateToVolumePlane(volume)
            view.SnapSliceOffsetToIJK()
    elif mask:
        _fill_views(lesion.scans, {series: mask.centre_mm}, _field_mm(mask))
    else:
        show_volume(volume)
    _hide_other_results(lesion)
    for node in [*results.carried_outlines(lesion).values(), *marks.nodes(lesion)]:
        node.GetDisplayNode().SetVisibility(False)
    if lesion.outline:
        _pin_outline(lesion, series)
        lesion.outline[0].GetDisplayNode().SetVisibility(True)
    return volume


def keep_outlines_on_their_scans(lesion: Lesion) -> None:
    """The patient moves between scans, so what was drawn on one must not lie over another.

    It holds from when the lesion is first shown, whichever scans the views are given afterwards.
    """
    display = lesion.outline and lesion.outline[0].GetDisplayNode()
    if not (lesion.outline and display and display.GetAttribute(_PINNED_FOR) == lesion.node.GetID()):
        return
    drawn_on = display.GetAttribute(results.SERIES_ATTRIBUTE)
    series_of = {volume.GetID(): series for series, volume in lesion.scans.items()}
    view_ids: dict[str, list[str]] = defaultdict(list)
    for view in slicer.app.layoutManager().mrmlSliceLogics():
        background = view.GetSliceCompositeNode().GetBackgroundVolumeID()
        view_ids[series_of.get(background, drawn_on)].append(view.GetSliceNode().GetID())
    # A reader who has put another scan in every view, as the Segment Editor does, means to draw over it.
    own_ids = view_ids[drawn_on] or [view_id for ids in view_ids.values() for view_id in ids]
    _show_only_in(lesion.outline[0], own_ids, in_3d=True)
    for key, line in rulers.lines(lesion).items():
        # The three cross at their middles, where their labels would print over one another.
        _show_only_in(line, view_ids[rulers.measured_series(lesion) or drawn_on], in_3d=key == "length_mm")
    for series, node in results.carried_outlines(lesion).items():
        _show_only_in(node, [view_id for view_id in view_ids[series] if view_id not in own_ids], in_3d=False)
    for node in marks.nodes(lesion):
        series = node.GetAttribute(results.SERIES_ATTRIBUTE)
        _show_only_in(node, view_ids[series], in_3d=series == drawn_on)


def _mask(lesion: Lesion) -> Voxels | None:
    return segment_voxels(*lesion.outline) if lesion.outline else None


def _outlined_series(lesion: Lesion, mask: Voxels | None) -> str:
    result = results.current_result(lesion)
    graded_on = result.outline.series if result and result.outline else None
    return graded_on or (mask and outlined_series(lesion, mask)) or next(iter(lesion.scans))


def _pin_outline(lesion: Lesion, series: str) -> None:
    assert lesion.outline
    lesion.outline[0].CreateDefaultDisplayNodes()
    display = lesion.outline[0].GetDisplayNode()
    display.SetSegmentVisibility(lesion.segment_id, True)
    display.SetAttribute(_PINNED_FOR, lesion.node.GetID())
    display.SetAttribute(results.SERIES_ATTRIBUTE, series)
    keep_outlines_on_their_scans(lesion)


def _fill_views(scans: Mapping[str, Node], centres_mm: Mapping[str, Any], field_mm: float) -> list[Any]:
    """Shows the series of `centres_mm`, and returns the views."""
    panes = [(series, _acquired_plane(scans[series])) for series in centres_mm]
    first, its_plane = panes[0]
    panes += [(first, plane) for plane in reversed(_PLANES) if plane != its_plane]
    arranged = layouts.arrange(len(centres_mm))
    with slicer.util.RenderBlocker():
        for view, (series, plane) in zip(arranged, panes, strict=False):
            _show_slice(view, scans[series], plane, centres_mm[series], field_mm)
    return arranged


def _acquired_plane(volume: Node) -> str:
    steps_mm = volume_voxels(volume).to_world[:3, :3].T
    # The thickest axis; in an isotropic scan, the last.
    across = max(steps_mm[::-1], key=lambda step: round(float(np.linalg.norm(step)), 2))
    return _PLANES[int(np.argmax(np.abs(across)))]


def _only_segment(segmentation: Node) -> Voxels | None:
    segment_ids = segmentation.GetSegmentation().GetSegmentIDs()
    return segment_voxels(segmentation, segment_ids[0]) if segment_ids else None


def _show_slice(view: Any, volume: Node, plane: str, centre_mm: Sequence[float], field_mm: float) -> None:
    layers = view.GetSliceCompositeNode()
    layers.SetBackgroundVolumeID(volume.GetID())
    layers.SetForegroundVolumeID(None)
    layers.SetLabelVolumeID(None)
    node = view.GetSliceNode()
    node.SetOrientation(plane)
    node.RotateToVolumePlane(volume)
    width, height, _thickness = node.GetDimensions()
    mm_per_pixel = field_mm / max(min(width, height), 1)
    node.SetFieldOfView(width * mm_per_pixel, height * mm_per_pixel, node.GetFieldOfView()[2])
    node.SetXYZOrigin(0, 0, 0)
    node.JumpSliceByCentering(*centre_mm)
    if plane == _acquired_plane(volume):
        # Between two slices Slicer shows a blend of them, and scrolling would keep it there.
        view.SnapSliceOffsetToIJK()


def _extent_mm(mask: Voxels) -> float:
    return float(np.max(np.linalg.norm(mask.to_world[:3, :3], axis=0) * mask.cropped.values.shape[::-1]))


def _field_mm(mask: Voxels) -> float:
    return max(_SMALLEST_FIELD_MM, _FIELD_IN_LESIONS * _extent_mm(mask))


def _show_only_in(node: Node, slice_view_ids: list[str], in_3d: bool) -> None:
    display = node.GetDisplayNode()
    # To Slicer an empty list means every view, so the 3D views are always named, and switched apart.
    view_ids = (*slice_view_ids, *(view.GetID() for view in slicer.util.getNodesByClass("vtkMRMLViewNode")))
    if display and tuple(display.GetViewNodeIDs()) != view_ids:
        display.SetViewNodeIDs(view_ids)
        display.SetVisibility3D(in_3d)


def _hide_other_results(lesion: Lesion) -> None:
    for other in Lesion.all():
        if other != lesion:
            drawn = [*results.carried_outlines(other).values(), *rulers.lines(other).values()]
            for node in [*drawn, *marks.nodes(other)]:
                node.SetDisplayVisibility(False)
            # Only the outline that will be graded is in sight.
            if other.outline and (display := other.outline[0].GetDisplayNode()):
                display.SetSegmentVisibility(other.segment_id, False)


def _show_in_3d(segmentation: Node, mask: Voxels) -> None:
    segmentation.CreateClosedSurfaceRepresentation()
    for view in slicer.util.getNodesByClass("vtkMRMLViewNode"):
        # The box's letters stand around the origin, and beside a lesion far from it they name the wrong sides.
        view.SetBoxVisible(False)
        view.SetAxisLabelsVisible(False)
        view.SetOrientationMarkerType(view.OrientationMarkerTypeCube)
    for camera in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        camera.SetFocalPoint(*mask.centre_mm)
        camera.SetPosition(*mask.centre_mm + np.array([0, 4 * _extent_mm(mask), 0]))
        camera.SetViewUp(0, 0, 1)
        camera.ResetClippingRange()
