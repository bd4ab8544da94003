"""Turning the views to the bone's own planes, with the protractor or the depth lines in sight."""

import numpy as np
import slicer
import vtk

from chondroid.contract.protractor import Protractor, Vector, across
from ChondroidGradingLib.scene import layouts, protractor, results, rulers
from ChondroidGradingLib.scene.lesion import Lesion

_FIELD_MM, _CLOSE_UP_MM, _ALONG_FIELD_MM = 64.0, 28.0, 110.0


def show_section(lesion: Lesion, section: Protractor, through: Vector, close_up: bool = False) -> None:
    """The first view lies across the bone. The second runs along it through the point, and the third square to that."""
    axis = np.array(section.axis)
    centre = section.centre + axis * (np.subtract(through, section.centre) @ axis)
    front, left = map(np.array, across(section.axis))
    angle = np.radians(section.angle_deg(through))
    outwards = np.cos(angle) * front + np.sin(angle) * left
    # Left and back go on the right of the screen, as in coronal and sagittal slices.
    first, second = (
        way * np.copysign(1, way @ (left - front)) for way in (outwards, np.cross(axis, outwards))
    )
    planes = [
        (left, front, *((through, _CLOSE_UP_MM) if close_up else (centre, _FIELD_MM))),
        *((right, axis, centre, _ALONG_FIELD_MM) for right in (first, second)),
    ]
    arranged = layouts.arrange(1)
    with slicer.util.RenderBlocker():
        for view, (right, up, middle, field_mm) in zip(arranged, planes, strict=True):
            layers = view.GetSliceCompositeNode()
            layers.SetBackgroundVolumeID(lesion.scans[section.series].GetID())
            layers.SetForegroundVolumeID(None)
            node = view.GetSliceNode()
            to_ras = np.vstack([np.column_stack([right, up, np.cross(up, right), middle]), (0, 0, 0, 1)])
            matrix = vtk.vtkMatrix4x4()
            matrix.DeepCopy(to_ras.ravel().tolist())
            node.GetSliceToRAS().DeepCopy(matrix)
            width, height, _thickness = node.GetDimensions()
            mm_per_pixel = field_mm / max(min(width, height), 1)
            node.SetFieldOfView(width * mm_per_pixel, height * mm_per_pixel, node.GetFieldOfView()[2])
            node.SetXYZOrigin(0, 0, 0)
            node.UpdateMatrices()
        # An outline would cover the very edge that is being judged.
        outline = [lesion.outline[0]] if lesion.outline else []
        for node in [*outline, *results.carried_outlines(lesion).values(), *rulers.lines(lesion).values()]:
            node.SetDisplayVisibility(False)


def shown_centre(section: Protractor) -> Vector:
    """Where the bone's axis meets the slice that the reader has scrolled the first view to."""
    to_ras = slicer.util.arrayFromVTKMatrix(layouts.arrange(1)[0].GetSliceNode().GetSliceToRAS())
    x, y, z = section.centre + np.multiply(section.axis, (to_ras[:3, 3] - section.centre) @ section.axis)
    return float(x), float(y), float(z)


def show_tools(lesion: Lesion, arcs: bool, depth: bool) -> None:
    """Only in the view across the bone, where dragging keeps them in their plane."""
    for nodes, is_shown in ((protractor.arc_nodes(lesion), arcs), (protractor.depth_nodes(lesion), depth)):
        for node in nodes:
            if is_shown:
                node.GetDisplayNode().SetViewNodeIDs([layouts.arrange(1)[0].GetSliceNode().GetID()])
            node.SetDisplayVisibility(is_shown)
