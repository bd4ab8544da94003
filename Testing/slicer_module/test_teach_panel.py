import numpy as np
import pytest

from chondroid.contract.errors import InputError
from chondroid.contract.lessons import VISIBLE_SIGNS
from chondroid.teaching.lesions import quiz_lesion


def _shown(lesion):
    """Which of the outline, the rulers and the marks are on show."""
    from ChondroidGradingLib.scene import marks, rulers

    nodes = {
        "outline": lesion.outline[0],
        "rulers": rulers.lines(lesion)["length_mm"],
        "marks": marks.by_series(lesion)["t1"],
    }
    return [name for name, node in nodes.items() if node.GetDisplayNode().GetVisibility()]


def _slices(window):
    import slicer

    nodes = [window.view(name).GetSliceNode() for name in ("Red", "Green", "Yellow", "Slice4")]
    return [
        (slicer.util.arrayFromVTKMatrix(node.GetSliceToRAS()).tolist(), node.GetFieldOfView())
        for node in nodes
    ]


def _volume_count():
    import slicer

    return len(slicer.util.getNodesByClass("vtkMRMLVolumeNode"))


def test_the_tour_leads_from_the_scans_to_the_grade(window):
    panel = window.panel("teach")
    window.click(panel.ui.tourButton)
    assert not panel.ui.backButton.enabled, window.message(panel.tour.activity)
    texts, shown = [window.text(panel.ui.tourLabel)], [_shown(panel.lesion)]
    while panel.ui.nextButton.enabled:
        window.click(panel.ui.nextButton)
        texts.append(window.text(panel.ui.tourLabel))
        shown.append(_shown(panel.lesion))
    assert shown == [[], ["outline"], ["outline"], ["outline", "rulers"], ["marks"], ["outline"], ["outline"]]
    result = panel.logic.result(panel.lesion)
    assert f"{result['measurements']['length_mm']:.1f}" in texts[3]
    assert "BACTIP IIC" in texts[4]
    assert result["explanation"][0]["description"] in texts[5]
    assert "can never grade a patient" in texts[6]
    panel.lesion.set_field("age", "20")
    window.pause()
    assert (window.text(panel.ui.tourLabel), panel.ui.tourButton.visible) == ("", True)


def test_the_quiz_hides_the_truth_then_marks_the_answer_and_the_signs(window):
    import slicer

    from ChondroidGradingLib.scene import marks

    seed = next(
        seed
        for seed in range(99)
        if quiz_lesion(seed, 1).signs["oedema"] and not quiz_lesion(seed, 1).entrapped_fat
    )
    truth = quiz_lesion(seed, 1)
    panel = window.panel("teach")
    ui = panel.ui
    ui.seedSpin.value = seed
    window.click(ui.quizButton)
    assert "Case 1 (synthetic)" in window.text(ui.questionLabel)
    assert (panel.lesion.outline, set(panel.lesion.fields) & set(VISIBLE_SIGNS)) == (None, set())
    assert slicer.util.getNodesByClass("vtkMRMLMarkupsNode") == []
    window.click(ui.answerButton)
    assert "Choose a grade" in window.message(panel.quiz.activity)

    window.choose(ui.answerCombo, ui.answerCombo.itemText(ui.answerCombo.findData(truth.grade)))
    window.click(panel.quiz.signs["entrapped_fat"])
    window.type(ui.quizLengthEdit, "long")
    window.click(ui.answerButton)
    assert window.message(panel.quiz.activity).strip().startswith("'long' is not a number")
    window.type(ui.quizLengthEdit, "")
    scans = panel.lesion.scans
    window.view("Red").SetSliceOffset(window.view("Red").GetSliceOffset() + 3)
    before = _slices(window)
    window.click(ui.answerButton)
    assert (_slices(window), panel.lesion.scans, _shown(panel.lesion)) == (before, scans, ["marks"])
    assert slicer.util.getNode("True length").GetDisplayNode().GetVisibility()
    marking = window.text(ui.markingLabel)
    assert all(
        words in marking
        for words in ("Your grade is right", "You missed oedema", "You ticked entrapped fat", "The model")
    )
    assert "1 of 1" in window.text(ui.scoreLabel)
    assert "nothing about accuracy on patients" in window.text(ui.scoreLabel)

    window.follow(ui.markingLabel, "Oedema")
    point_mm = marks.by_series(panel.lesion)["t2fs"].GetNthControlPointPositionWorld(
        marks.signs(panel.lesion).index("oedema")
    )
    to_slice = np.linalg.inv(
        slicer.util.arrayFromVTKMatrix(window.view("Green").GetSliceNode().GetSliceToRAS())
    )
    assert (to_slice @ [*point_mm, 1])[2] == pytest.approx(0, abs=0.01)

    window.click(ui.nextCaseButton)
    assert "Case 2" in window.text(ui.questionLabel)
    assert (window.text(ui.markingLabel), panel.quiz.signs["entrapped_fat"].checked, _volume_count()) == (
        "",
        False,
        4,
    )
    slicer.mrmlScene.Clear()
    window.pause()
    assert (ui.answerButton.visible, "1 of 1" in window.text(ui.scoreLabel)) == (False, True)


def test_the_course_is_measured_with_the_tools_and_ends_in_a_summary(window, tmp_path):
    import slicer

    from chondroid.contract.protractor import Protractor

    panel = window.panel("teach")
    ui = panel.ui
    window.click(ui.courseButton)
    assert "Case 1 of 9" in window.text(ui.questionLabel)
    assert window.is_in_sight(ui.answerButton)
    panel.quiz.quiz.number = 6
    window.click(ui.nextCaseButton)
    case = panel.quiz.case
    shown = [
        window.view(name).GetBackgroundLayer().GetVolumeNode().GetName()
        for name in ("Red", "Green", "Yellow")
    ]
    assert shown == ["SYNTHETIC T1, 2021", "SYNTHETIC T1, 2022", "SYNTHETIC T1, today"]
    assert "growth" not in window.text(ui.questionLabel)

    for centre_mm, length_mm in ((case.centre_ras_mm, 55), (case.earlier[0][1], 46)):
        window.click(ui.rulerButton)
        line = slicer.util.getNodesByClass("vtkMRMLMarkupsLineNode")[-1]
        for way in (-1, 1):
            line.AddControlPointWorld(np.add(centre_mm, (0, 0, way * length_mm / 2)))
        window.pause()
        assert ui.quizLengthEdit.text == "55.0"  # a ruler on an earlier scan is no answer
    window.click(ui.protractorButton)
    assert ui.quizArcEdit.text == ""
    (angle,) = slicer.util.getNodesByClass("vtkMRMLMarkupsAngleNode")
    placed = Protractor("t2fs", tuple(angle.GetNthControlPointPositionWorld(1)), (0, 0, 1))
    angle.SetNthControlPointPositionWorld(2, placed.point_at(200, 20))
    window.pause()
    assert float(ui.quizArcEdit.text) == pytest.approx(220, abs=2)
    window.type(ui.quizArcEdit, "0")
    for combo, label in (
        (ui.bactipCombo, "IIA"),
        (ui.answerCombo, "Enchondroma"),
        (ui.managementCombo, "Follow up"),
    ):
        window.choose(combo, label)
    window.click(ui.rulerButton)  # and left unfinished
    window.click(ui.answerButton)
    judged = {skill: mark["judgement"] for skill, mark in panel.quiz.case.marking["skills"].items()}
    assert judged == {
        "length": "right",
        "arc": "right",
        "bactip": "right",
        "grade": "sound",
        "management": "wrong",
    }
    assert "Slow growth" in window.text(ui.questionLabel)
    marking = window.text(ui.markingLabel)
    assert marking.index("too mild") < marking.index("marks an active lesion") < marking.index("oldest scan")

    window.click(ui.summaryButton)
    assert ("reassured wrongly in case 7" in window.text(ui.scoreLabel), window.text(ui.markingLabel)) == (
        True,
        "",
    )
    window.type(ui.learnerEdit, "A. Learner")
    window.user.answers.append(str(tmp_path / "mine.html"))
    window.click(ui.saveSummaryButton)
    assert "A. Learner" in (tmp_path / "mine.html").read_text("utf-8")
    panel.logic.end_lesson()
    assert (_volume_count(), slicer.util.getNodesByClass("vtkMRMLMarkupsNode")) == (0, [])


def test_a_lecturer_prints_a_handout_and_a_sheet_that_fails_leaves_the_choices_open(
    window, phantoms, tmp_path
):
    panel = window.panel("teach")
    ui = panel.ui
    window.browse(ui.quizSheetEdit, tmp_path / "absent.csv")
    window.click(ui.quizButton)
    assert "absent.csv" in window.message(panel.quiz.activity)
    window.browse(ui.quizSheetEdit, phantoms.sheet)
    window.user.answers.append(str(tmp_path))
    window.click(ui.quizHandoutButton)
    assert (window.user.opened, (tmp_path / "answers.pdf").exists()) == ([tmp_path], True)


def test_a_teachers_cases_are_asked_once_each_through_the_logic_class(logic, phantoms, tmp_path):
    lines = [
        f"{row['grade']}-{row['case_id']},{row['t1']},{row['mask']},{row['grade']}"
        for row in phantoms.rows[1:]
    ]
    (tmp_path / "mine.csv").write_text("\n".join(["case_id,t1,mask,grade", *lines]))
    quiz = logic.start_quiz(5, tmp_path / "mine.csv")
    with pytest.raises(InputError, match="No case is waiting"):
        logic.answer(quiz, "grade_1")
    for number in (1, 2):
        assert logic.next_case(quiz).lesion.case_id == f"Quiz case {number}"
        if number == 2:
            logic.end_lesson()  # the answer must then load the scans again
        assert logic.result(logic.answer(quiz, "grade_1", ["oedema"]).lesion)["measurements"]
    with pytest.raises(InputError, match="No case is waiting"):
        logic.answer(quiz, "enchondroma")
    score = quiz.score
    assert (score.cases, score.learner_right, score.signs_known, score.model_withheld) == (2, 1, 0, 0)
    with pytest.raises(InputError, match="There is no case 3"):
        logic.next_case(quiz)


def test_the_what_if_case_follows_its_sliders_and_leaves_other_scans_alone(window, nodes):
    panel = window.panel("teach")
    ui = panel.ui
    window.click(ui.whatIfButton)
    assert "BACTIP IA" in window.text(ui.whatIfLabel)
    window.slide(ui.lengthSlider, 70.0)
    assert window.text(ui.whatIfLabel) == ""
    window.slide(ui.arcSlider, 90.0)  # while the first change is still being made
    window.settle()
    assert "BACTIP IIC: refer" in window.text(ui.whatIfLabel)
    assert panel.logic.result(panel.lesion)["measurements"]["length_mm"] == pytest.approx(70, abs=3)
    assert (_volume_count(), nodes.t1.GetScene() is not None) == (4, True)
    panel.logic.end_lesson()
    assert list(nodes.t1.GetScene().GetNodesByClass("vtkMRMLSegmentationNode")) == [nodes.outline]


def test_the_end_of_a_lesson_spares_a_scan_and_an_outline_of_the_users(logic, nodes):
    import slicer

    from ChondroidGradingLib.scene import outlines

    lesion = logic.what_if(20)
    lesion.scans, lesion.outline = {"t1": nodes.t1}, outlines.find_segment(nodes.outline, None)
    logic.end_lesson()
    assert slicer.util.getNodesByClass("vtkMRMLVolumeNode") == [nodes.t1]
    assert slicer.mrmlScene.IsNodePresent(nodes.outline)
