"""What only the real application can confirm. Resources/Scripts/self_test.py runs it.

With Developer mode on it is also in the Self Tests module, where it closes the open scene.

Slicer logs three harmless messages of its own around our work: "Please install SlicerRT extension" for a study with an
RTSTRUCT, "invalid orientation preset name: Reformat" for a scene with an oblique view, and "Unable to find subject
hierarchy item for segmentation node" when a scene with several segmentations is closed.
"""

import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import slicer

from ChondroidGradingLib.actions import slicer_radiomics
from ChondroidGradingLib.engine.tasks import POLL_SECONDS
from ChondroidGradingLib.logic import Logic
from ChondroidGradingLib.scene import results, view_faults
from ChondroidGradingLib.scene.lesion import MODULE_NAME, Lesion

# SlicerRadiomics hands its images to another program through files, and its table holds rounded text.
_FEATURE_TOLERANCE = 1e-4
_LAYOUT_PASSES = 15


def check_teaching_case(logic: Logic, say: Callable[[str], None]) -> None:
    say("Grading the teaching case")
    has_window = slicer.app.layoutManager() is not None
    lesion = _grade_in_the_panel() if has_window else _grade_in_the_logic(logic)
    result = logic.result(lesion)
    assert result is not None, "The result did not reach the scene."
    assert result["status"] == "graded", result["reasons"]
    assert math.isclose(sum((result["probabilities"] or {}).values()), 1, abs_tol=1e-3), result[
        "probabilities"
    ]
    assert len(results.carried_outlines(lesion)) == len(lesion.scans) - 1, result["registration"]
    if slicer_radiomics.is_installed():
        say("Comparing the features with SlicerRadiomics'")
        compare_features(logic, lesion)

    if has_window:
        say("Checking the views of a quiz question")
        _check_the_quiz()

    say("Saving the scene and loading it again")
    with tempfile.TemporaryDirectory() as folder:
        bundle = str(Path(folder, "teaching.mrb"))
        # Slicer itself logs errors on reading an oblique view.
        for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
            view.SetOrientationToAxial()
        assert slicer.mrmlScene.WriteToMRB(bundle), "The scene was not saved."
        if not has_window:  # the panels do this when a scene closes
            results.remove_carried_outlines(lesion)
        slicer.mrmlScene.Clear()
        assert slicer.mrmlScene.ReadFromMRB(bundle, False), "The scene was not loaded."
    (lesion,) = logic.lesions()
    assert logic.result(lesion) == result, "The result did not survive saving."
    lesion.set_field("age", "19.5")
    assert logic.result(lesion) is None, "The result outlived a change of its inputs."
    say("Test passed")


def compare_features(logic: Logic, lesion: Lesion) -> None:
    (ours,) = (node for node in results.outputs(lesion) if node.IsA("vtkMRMLTableNode"))
    theirs = logic.slicer_radiomics_table(lesion)
    for column in range(3, ours.GetNumberOfColumns()):
        series = ours.GetColumnName(column)
        found = slicer_radiomics.read_column(theirs, theirs.GetColumnIndex(series))
        differing = [
            name
            for name, text in slicer_radiomics.read_column(ours, column).items()
            if not math.isclose(
                float(found.get(name, "nan")), float(text), rel_tol=_FEATURE_TOLERANCE, abs_tol=1e-9
            )
        ]
        assert not differing, f"SlicerRadiomics differs on {series}: {differing[:10]}"


def _grade_in_the_logic(logic: Logic) -> Lesion:
    lesion: Lesion = logic.load_teaching_case()
    logic.grade(lesion, feature_table=True)
    return lesion


def _grade_in_the_panel() -> Lesion:
    """Slicer only prints an exception in a slot, so each click is judged by what it leaves on screen."""
    slicer.util.selectModule(MODULE_NAME)
    tabs = slicer.util.getModuleWidget(MODULE_NAME).tabs
    for key, panel in tabs.panels.items():
        tabs.open(key)
        panel.refresh()
        _wait_for(tabs)
    panel = tabs.open("grade")
    panel.ui.teachingButton.click()
    _wait_for(tabs)
    assert panel.lesion, panel.scans.loading.ui.messageLabel.text
    panel.ui.featureTableCheck.checked = True
    panel.ui.gradeButton.click()
    _wait_for(tabs)
    assert "BACTIP" in panel.ui.resultLabel.text, panel.activity.ui.messageLabel.text
    lesion: Lesion = panel.lesion
    assert not (faults := view_faults.of_graded(lesion)), faults
    for key in panel.steps.buttons:
        panel.open_step(key)
        _wait_for(tabs)
        assert _is_in_sight(panel.ui.gradeButton), f"Grade is out of sight at the {key} step."
    assert _is_in_sight(panel.ui.saveReportButton), "The result is out of sight."
    return lesion


def _check_the_quiz() -> None:
    tabs = slicer.util.getModuleWidget(MODULE_NAME).tabs
    panel = tabs.open("teach")
    panel.ui.quizButton.click()
    _wait_for(tabs)
    case = panel.quiz.case
    assert case, panel.quiz.activity.ui.messageLabel.text
    assert not (faults := view_faults.of_question(case.lesion, case.centre_ras_mm)), faults
    tabs.logic.end_lesson()


def _is_in_sight(widget: Any) -> bool:
    """Whether it shows whole, unclipped by a scroll area."""
    seen = widget.visibleRegion().boundingRect()
    return bool(widget.visible and (seen.width(), seen.height()) == (widget.width, widget.height))


def _wait_for(tabs: Any) -> None:
    while any(activity.task for activity in tabs.activities):
        slicer.app.processEvents()
        time.sleep(POLL_SECONDS)
    # What the task showed last is laid out only now.
    for _pass in range(_LAYOUT_PASSES):
        slicer.app.processEvents()
