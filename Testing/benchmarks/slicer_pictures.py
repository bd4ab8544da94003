"""Clicks through each panel in the Slicer application, and saves the manual's pictures to docs/images.

    Slicer --no-splash --additional-module-path ChondroidGrading --python-script slicer_pictures.py

Name the engine in CHONDROID_PYTHON, and start with an empty CHONDROID_DATA. It needs poppler's pdftoppm.
"""

import os
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import qt
import slicer

_IMAGES = Path(__file__).resolve().parents[2] / "docs" / "images"
_WINDOW_PIXELS = (1366, 750)
_IDLE_PASSES = 30


def tabs():
    return slicer.util.getModuleWidget("ChondroidGrading").tabs


def settle():
    idle_passes = 0
    while idle_passes < _IDLE_PASSES:
        slicer.app.processEvents()
        time.sleep(0.02)
        idle_passes = 0 if any(activity.task for activity in tabs().activities) else idle_passes + 1


def click(*buttons):
    for button in buttons:
        button.click()
        settle()


def picture(widget):
    settle()
    slicer.util.forceRenderAllViews()
    return widget.grab()


def save(name, *pictures):
    """Side by side."""
    sheet = qt.QPixmap(sum(part.width() for part in pictures), pictures[0].height())
    painter, left = qt.QPainter(sheet), 0
    for part in pictures:
        painter.drawPixmap(left, 0, part)
        left += part.width()
    painter.end()
    assert sheet.save(str(_IMAGES / f"slicer-{name}.png"))


def save_window(name):
    save(name, picture(slicer.util.mainWindow()))


def save_panel(name):
    save(name, picture(tabs().widget))


def set_up():
    python = os.environ.pop("CHONDROID_PYTHON")
    ui = tabs().open("setup").ui
    ui.offlineSection.collapsed = False
    ui.pythonEdit.currentPath = ""
    save_panel("setup")
    os.environ["CHONDROID_PYTHON"] = python


def grade():
    panel = tabs().open("grade")
    click(panel.ui.teachingButton)
    click(panel.ui.gradeButton)
    save_window("window")
    tabs().logic.save_report(panel.lesion, "report.pdf")
    subprocess.run(
        ["pdftoppm", "-r", "100", "-png", "-singlefile", "report.pdf", _IMAGES / "report"], check=True
    )
    ends_mm = tabs().logic.result(panel.lesion)["measurements"]["lines_ras_mm"]["length_mm"]
    panel.lesion.model = ""
    panel.open_step("outline")
    click(panel.ui.lineButton)
    line = slicer.util.getNodesByClass("vtkMRMLMarkupsLineNode")[-1]
    for end_mm in ends_mm:
        line.AddControlPointWorld(end_mm)
    steps = []
    for key in ("outline", "cortex", "findings"):
        panel.open_step(key)
        steps.append(picture(tabs().widget))
    save("grade", *steps)
    tabs().logic.remove_lesion(panel.lesion)
    slicer.mrmlScene.Clear()


def cohort_and_train():
    tabs().logic.command("phantoms", "--count=4", "--seed=7", "--sequences=t1", "--out=cases")
    ui = tabs().open("cohort").ui
    ui.sheetEdit.currentPath, ui.outEdit.currentPath = "cases/cohort.csv", "results"
    ui.modelCombo.currentIndex = ui.modelCombo.findData("teaching")
    settle()
    click(ui.runButton)
    save_panel("cohort")
    ui = tabs().open("train").ui
    ui.sheetEdit.currentPath, ui.outEdit.currentPath = "cases/cohort.csv", "study"
    save_panel("train")


def measure_the_eccentric_lesion(panel):
    click(panel.ui.rulerButton)
    line = slicer.util.getNodesByClass("vtkMRMLMarkupsLineNode")[-1]
    to_ras = slicer.util.arrayFromVTKMatrix(slicer.util.getNode("vtkMRMLSliceNodeRed").GetSliceToRAS())
    for along_mm in (-10, 10.5):
        line.AddControlPointWorld((to_ras @ [2, along_mm, 0, 1])[:3])
    slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()
    click(panel.ui.protractorButton)
    angle = slicer.util.getNodesByClass("vtkMRMLMarkupsAngleNode")[-1]
    right, front, top = angle.GetNthControlPointPositionWorld(1)
    for index, ahead_mm in ((0, -12), (2, 11)):
        angle.SetNthControlPointPositionWorld(index, [right + 20, front + ahead_mm, top])


def teach():
    panel = tabs().open("teach")
    ui = panel.ui
    click(ui.tourButton, *[ui.nextButton] * 4)
    save_window("tour")
    ui.jobs.currentIndex = 1
    click(ui.courseButton)
    readings = {
        1: ("22", "0", "IA", "enchondroma", "none"),
        2: ("54", "0", "IIA", "grade_1", "follow_up"),
        4: ("94", "170", "III", "grade_2_3", "refer"),
        5: (None, None, "IC", "grade_1", "follow_up"),
        7: ("55", "0", "IIA", "enchondroma", "follow_up"),
    }
    for number, (length, arc, *choices) in readings.items():
        if number > 1:
            panel.quiz.quiz.number = number - 1
            click(ui.nextCaseButton)
        for combo, choice in zip((ui.bactipCombo, ui.answerCombo, ui.managementCombo), choices, strict=True):
            combo.currentIndex = combo.findData(choice)
        panel.quiz.signs["entrapped_fat"].checked = number != 4
        panel.quiz.signs["deep_scalloping"].checked = number in (4, 5)
        if length:
            ui.quizLengthEdit.text, ui.quizArcEdit.text = length, arc
        else:
            measure_the_eccentric_lesion(panel)
            save_window("question")
        click(ui.answerButton)
        if not length:
            save_window("answer")
    click(ui.summaryButton)
    save_window("summary")
    ui.jobs.currentIndex, ui.deepCheck.checked = 2, True
    ui.lengthSlider.value, ui.arcSlider.value = 55.0, 120.0
    save_window("what-if")


def main():
    slicer.util.setStatusBarVisible(False)
    slicer.util.mainWindow().showNormal()
    slicer.util.mainWindow().resize(*_WINDOW_PIXELS)
    slicer.util.selectModule("ChondroidGrading")
    with tempfile.TemporaryDirectory() as folder, slicer.util.chdir(folder):
        for part in (set_up, grade, cohort_and_train, teach):
            part()


if __name__ == "__main__":
    # Slicer would keep running after an exception.
    try:
        main()
    except Exception:  # noqa: BLE001
        traceback.print_exc()
        sys.exit(1)
    sys.exit(0)
