"""Takes a line or a click from the slice views."""

from collections.abc import Callable

import qt
import slicer

from chondroid.contract.prompts import Point, as_point
from ChondroidGradingLib.scene.voxels import Node

Placed = Callable[[list[Point], Node | None], None]  # the points, and the volume that they were put on


class Placing:
    """Leaves nothing in the scene. `on_end` is called however the placing ends, and before its last points are used."""

    def __init__(self, on_end: Callable[[], None]) -> None:
        self._on_end = on_end
        self._markup: Node | None = None
        self._observer = slicer.util.VTKObservationMixin()

    @property
    def is_active(self) -> bool:
        return self._markup is not None

    def start(self, count: int, on_placed: Placed, repeats: bool = False) -> None:
        """`count` is one for a click and two for a line. A click that `repeats` goes on until a right click."""
        self.stop()
        kind = "vtkMRMLMarkupsLineNode" if count == 2 else "vtkMRMLMarkupsFiducialNode"
        markup = self._markup = slicer.mrmlScene.AddNewNodeByClass(kind, " ")
        self._count, self._on_placed, self._repeats, self._taken = count, on_placed, repeats, 0
        markup.SetSaveWithScene(False)
        markup.GetDisplayNode().SetPointLabelsVisibility(False)
        slicer.modules.markups.logic().SetActiveList(markup)
        mode = slicer.app.applicationLogic().GetInteractionNode()
        # Started afresh after each click, a view would heed no further one until the mouse had moved.
        (mode.SwitchToPersistentPlaceMode if repeats else mode.SwitchToSinglePlaceMode)()
        self._observer.addObserver(markup, markup.PointPositionDefinedEvent, self._changed)
        # A right click, or another tool, ends the placing with no point.
        self._observer.addObserver(mode, mode.InteractionModeChangedEvent, self._changed)

    def stop(self) -> None:
        markup, self._markup = self._markup, None
        self._observer.removeObservers()
        if markup and slicer.mrmlScene.IsNodePresent(markup):
            mode = slicer.app.applicationLogic().GetInteractionNode()
            mode.SwitchToViewTransformMode()
            mode.SetPlaceModePersistence(False)
            slicer.mrmlScene.RemoveNode(markup)
        if markup:
            self._on_end()

    def stop_if_removed(self) -> None:
        if self._markup and not slicer.mrmlScene.IsNodePresent(self._markup):
            self.stop()

    def _changed(self, _caller: Node, _event: str) -> None:
        # The view that placed the point is still using it, so it is taken a moment later.
        qt.QTimer.singleShot(0, self._take)

    def _take(self) -> None:
        markup, mode = self._markup, slicer.app.applicationLogic().GetInteractionNode()
        if markup is None:
            return
        new = range(self._taken, self._taken + self._count)
        if markup.GetNumberOfDefinedControlPoints() >= new.stop:
            points = [as_point(markup.GetNthControlPointPositionWorld(n)) for n in new]
            volume = slicer.mrmlScene.GetNodeByID(markup.GetNthControlPointAssociatedNodeID(new.start) or "")
            if self._repeats:
                self._taken = new.stop
                markup.SetNthControlPointVisibility(new.start, False)
            else:
                self.stop()
            self._on_placed(points, volume)
        elif mode.GetCurrentInteractionMode() != mode.Place:
            self.stop()
