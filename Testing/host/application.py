"""What the Slicer application adds to its MRML libraries, as far as the extension uses it."""

import os
import sys
import types
import unittest
from pathlib import Path

import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets
from PySide6.QtCore import Property, Signal

from host import pythonqt, widgets
from host.names import NAMES, NotImitatedError

_MODULE_LOGICS = {
    "Colors": "vtkSlicerColorLogic",
    "Volumes": "vtkSlicerVolumesLogic",
    "Transforms": "vtkSlicerTransformLogic",
    "Markups": "vtkSlicerMarkupsLogic",
    "SubjectHierarchy": "vtkSlicerSubjectHierarchyModuleLogic",
    "Segmentations": "vtkSlicerSegmentationsModuleLogic",
    "Tables": "vtkSlicerTablesLogic",
    "Cameras": "vtkSlicerCamerasModuleLogic",
    "Data": "vtkSlicerDataModuleLogic",
}
VIEW_PIXELS = (400, 400)
VIEWPORT_PIXELS = (830, 620)  # all the views, on a screen of 1366 x 768
MODULE_FOLDER = Path(__file__).resolve().parents[2] / "ChondroidGrading"


class qMRMLSliceWidget(QtWidgets.QWidget):
    def __init__(self, application_logic, slice_node):
        super().__init__()
        self._logic = slicer.vtkMRMLSliceLogic()
        self._logic.SetMRMLApplicationLogic(application_logic)
        self._logic.SetMRMLScene(slicer.mrmlScene)
        self._logic.SetSliceNode(slice_node)
        QtCore.QTimer.singleShot(0, self._take_size)

    def _take_size(self):
        """As in Slicer, a new view gets its size when events next run, and then forgets where its slice was."""
        self._logic.ResizeSliceNode(*VIEW_PIXELS)
        self._logic.GetSliceNode().JumpSliceByOffsetting(0, 0, 0)

    def sliceLogic(self):
        return self._logic


class qSlicerLayoutManager(QtCore.QObject):
    """The views are real slice logics and nodes, of Slicer's real layouts. Nothing is drawn."""

    def __init__(self, application_logic):
        super().__init__()
        self._application_logic = application_logic
        self._widgets = {}
        self._viewport = QtWidgets.QWidget()
        self._viewport.resize(*VIEWPORT_PIXELS)
        self._layouts = slicer.vtkMRMLLayoutLogic()
        self._layouts.SetMRMLScene(slicer.mrmlScene)
        self.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)

    layout = Property(int, lambda self: self._layouts.GetLayoutNode().GetViewArrangement())

    def setLayout(self, layout):
        self._layouts.GetLayoutNode().SetViewArrangement(layout)
        shown = list(self._layouts.GetViewNodes())
        for node in shown:
            if node.IsA("vtkMRMLSliceNode") and node.GetLayoutName() not in self._widgets:
                self._widgets[node.GetLayoutName()] = qMRMLSliceWidget(self._application_logic, node)
        for node in slicer.util.getNodesByClass("vtkMRMLAbstractViewNode"):
            node.SetMappedInLayout(node in shown)

    def start_again(self):
        """As at Slicer's start: three slice views, and no other has been made yet."""
        self._viewport.resize(*VIEWPORT_PIXELS)
        self.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        QtWidgets.QApplication.processEvents()
        for name in self._widgets.keys() - {"Red", "Green", "Yellow"}:
            self._widgets.pop(name).sliceLogic().SetMRMLScene(None)

    def layoutLogic(self):
        return self._layouts

    def viewport(self):
        return self._viewport

    def sliceWidget(self, name):
        return self._widgets.get(name)

    def mrmlSliceLogics(self):
        logics = vtk.vtkCollection()
        for widget in self._widgets.values():
            logics.AddItem(widget.sliceLogic())
        return logics


class qSlicerApplication(QtCore.QObject):
    startupCompleted = Signal()
    temporaryPath = widgets.stored(str, "")
    startupWorkingPath = Property(str, lambda self: str(Path.cwd()))

    def __init__(self, application_logic):
        super().__init__()
        self._application_logic = application_logic
        self.layout_manager = None

    def applicationLogic(self):
        return self._application_logic

    def layoutManager(self):
        return self.layout_manager

    def pauseRender(self):
        """Nothing is drawn."""

    resumeRender = pauseRender

    def processEvents(self, *flags):
        QtWidgets.QApplication.processEvents(*flags)


class qSlicerScriptedLoadableModule(QtCore.QObject):
    path = widgets.stored(str, "")
    title = widgets.stored(str, "")
    helpText = widgets.stored(str, "")
    acknowledgementText = widgets.stored(str, "")
    categories = widgets.stored("QStringList", [])
    dependencies = widgets.stored("QStringList", [])
    contributors = widgets.stored("QStringList", [])


class qMRMLSegmentEditorWidget(QtWidgets.QWidget):
    def setSegmentationNode(self, node):
        self.segmentation = node

    def setSourceVolumeNode(self, node):
        self.source = node

    def setCurrentSegmentID(self, segment_id):
        self.segment_id = segment_id


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent, self.moduleName = parent, type(self).__name__

    def resourcePath(self, filename):
        return str(Path(self.parent.path).parent / "Resources" / filename)


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        pass


class ScriptedLoadableModuleLogic:
    def __init__(self, parent=None):
        self.moduleName = type(self).__name__.removesuffix("Logic")


class ScriptedLoadableModuleTest(unittest.TestCase):
    __test__ = False

    def delayDisplay(self, message):
        slicer.app.processEvents()


class User:
    """Answers dialogs from a script, and notes what was put before the user."""

    def __init__(self):
        self.answers, self.questions, self.opened = [], [], []

    def answer(self, *arguments):
        self.questions.append(next(argument for argument in arguments if isinstance(argument, str)))
        if not self.answers:
            raise NotImitatedError(f"A dialog opened that the test did not expect: {self.questions[-1]}")
        return self.answers.pop(0)

    def open_url(self, url):
        self.opened.append(Path(url.toLocalFile()))


def install(settings_folder, module_folder=MODULE_FOLDER):
    """Turns this process's `slicer` package into the application's, once. Returns the user."""
    if QtWidgets.QApplication.instance() is None:
        QtWidgets.QApplication(["bench", "-platform", "offscreen", "-style", "fusion"])
    QtWidgets.QApplication.setFont(QtGui.QFont("DejaVu Sans", 9))
    QtWidgets.QApplication.setOrganizationName("bench")
    QtCore.QSettings.setDefaultFormat(QtCore.QSettings.IniFormat)
    QtCore.QSettings.setPath(QtCore.QSettings.IniFormat, QtCore.QSettings.UserScope, str(settings_folder))
    sys.path.insert(0, str(module_folder))
    user = User()
    qt = sys.modules["qt"] = pythonqt.qt_module()
    for dialog in ("getOpenFileName", "getSaveFileName", "getExistingDirectory"):
        setattr(qt.QFileDialog, dialog, user.answer)
    qt.QDesktopServices.openUrl = user.open_url
    _remove_what_slicer_lacks()
    slicer.util.loadUI = widgets.load_ui
    slicer.util.confirmOkCancelDisplay = user.answer
    slicer.util.startupEnvironment = lambda: dict(os.environ)
    slicer.app = pythonqt.wrap(qSlicerApplication(_new_scene()))
    slicer.app.temporaryPath = str(Path(settings_folder, "slicer"))
    slicer.mrmlScene.GetCacheManager().SetRemoteCacheDirectory(str(Path(settings_folder, "scene-cache")))
    classes = (ScriptedLoadableModule, ScriptedLoadableModuleWidget, ScriptedLoadableModuleLogic)
    add_module(
        "slicer.ScriptedLoadableModule", **{c.__name__: c for c in (*classes, ScriptedLoadableModuleTest)}
    )
    add_module("slicer.i18n", tr=lambda text: text, translate=lambda _context, text: text)
    return user


def add_module(name, **members):
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(members)


def _remove_what_slicer_lacks():
    """slicer-core has functions that 5.12.3 lacks, and also offers all of them as `slicer.NAME`."""
    for name, member in list(vars(slicer.util).items()):
        if getattr(member, "__module__", None) == "slicer.util" and not name.startswith("_"):
            delattr(slicer, name)
            if name not in NAMES["slicer.util"].split():
                delattr(slicer.util, name)


def _new_scene():
    scene = slicer.mrmlScene = slicer.vtkMRMLScene()
    application_logic = slicer.vtkSlicerApplicationLogic()
    application_logic.SetMRMLScene(scene)
    # It takes the scene's cache with it when it is collected.
    remote = application_logic.remote = slicer.vtkMRMLRemoteIOLogic()
    remote.SetMRMLScene(scene)
    remote.AddDataIOToScene()
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene)
    slicer.modules = types.SimpleNamespace()
    for name, class_name in _MODULE_LOGICS.items():
        logic = getattr(slicer, class_name)()
        logic.SetMRMLApplicationLogic(application_logic)
        logic.SetMRMLScene(scene)
        application_logic.SetModuleLogic(name, logic)
        setattr(slicer.modules, name.lower(), types.SimpleNamespace(logic=lambda logic=logic: logic))
    application_logic.SetColorLogic(slicer.modules.colors.logic())
    scene.AddObserver(scene.NodeAddedEvent, _add_to_hierarchy)
    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _remove_from_hierarchy)
    vtk.vtkMapper.SetResolveCoincidentTopologyToPolygonOffset()
    return application_logic


@vtk.calldata_type(vtk.VTK_OBJECT)
def _add_to_hierarchy(scene, _event, node):
    """In Slicer, the hierarchy's plugins do this."""
    if node.IsA("vtkMRMLStorableNode") and not node.GetHideFromEditors() and not scene.IsImporting():
        hierarchy = scene.GetSubjectHierarchyNode()
        hierarchy.CreateItem(hierarchy.GetSceneItemID(), node)


@vtk.calldata_type(vtk.VTK_OBJECT)
def _remove_from_hierarchy(scene, _event, node):
    if node.IsA("vtkMRMLStorableNode") and not scene.IsClosing():
        hierarchy = scene.GetSubjectHierarchyNode()
        if item := hierarchy.GetItemByDataNode(node):
            hierarchy.RemoveItem(item, False, False)
