from dataclasses import replace

import numpy as np
import pytest

import chondroid as api
from chondroid.contract.protractor import Protractor
from chondroid.teaching.course import COURSE, DECEIVING
from chondroid.teaching.exhibit import phantom_exhibit
from chondroid.teaching.lesions import LESSON_SERIES, quiz_lesion
from chondroid.teaching.phantoms.cohort import write_cohort
from support.clinical import pdf_text


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    return write_cohort(tmp_path_factory.mktemp("teacher"), 2, 8, ["t1"], "small")


def test_growth_shows_against_the_first_visit_and_in_neither_step():
    course = api.start_course()
    course.number = 6
    asked = course.next_case()
    assert (list(asked.earlier_images), asked.marking, asked.result) == (
        ["2021-03-09", "2022-03-15"],
        None,
        None,
    )
    case = course.answer("ACT", management="follow-up")
    since_first, since_last = (change.total_growth_mm for change in case.result.follow_up.visits)
    assert 3 < since_last < 5.5
    assert 3 < since_first - since_last < 5.5
    assert case.marking["skills"]["management"]["accepted"] == ["refer"]
    assert course.score.too_mild == 1
    with pytest.raises(api.InputError, match="No case is waiting"):
        course.answer("ACT")


def test_the_model_speaks_first_and_is_confidently_wrong(tmp_path):
    course = api.start_course()
    course.number = 8
    asked = course.next_case()
    assert "The model said enchondroma" in asked.question["history"]
    lesson = asked.save(tmp_path)
    assert (lesson.result, lesson.mask, len(lesson.arcs_ras_mm["ct"])) == (None, None, 1)
    marking = course.answer("enchondroma").marking
    assert marking["model_note"].endswith("It was confident, and wrong.")
    assert marking["skills"]["grade"]["too_mild"]
    with pytest.raises(api.InputError, match="There is no case 10: there are 9"):
        course.next_case()


@pytest.mark.parametrize("seed", [1, 2])
def test_the_model_is_deceived_by_the_design_and_not_by_a_lucky_seed(seed):
    exhibit = phantom_exhibit("a", replace(DECEIVING, seed=seed), LESSON_SERIES)
    result = api.grade(exhibit.case, "teaching", stability=False)
    assert (result.grade, result.probabilities["enchondroma"] > 0.75) == ("enchondroma", True)


def test_the_true_arc_runs_through_the_scalloping_on_either_side_and_in_each_bone():
    for lesion in [*(case.lesion for case in COURSE), *(quiz_lesion(1, number) for number in range(1, 12))]:
        centre, *ends = lesion.arc_points_mm()
        assert len(ends) == 2 * (lesion.eroded_arc_deg > 0)
        if ends:
            arc = Protractor("ct", centre, (0, 0, 1), [ends])
            (start_deg, sweep_deg), spot = arc.sweeps_deg[0], lesion.sign_points_mm()["scalloping_arc_deg"]
            assert sweep_deg == pytest.approx(lesion.eroded_arc_deg, abs=2)
            assert np.mod(arc.angle_deg(spot) - start_deg, 360) < sweep_deg


def test_a_record_keeps_first_answers_and_gives_the_summary(chondroid, sheet, tmp_path):
    record = tmp_path / "mine.json"
    ask = ("teach", "quiz", "--cohort", sheet, "--out", tmp_path / "case", "--record", record)
    first = chondroid(
        *ask, "--answer", "ACT", "--length-mm", 1, "--bactip", "ii c", "--management", "Discharge"
    )
    assert first.data["marking"]["skills"]["bactip"]["given"] == "IIC"
    length_mm = first.data["result"]["measurements"]["length_mm"]
    assert "keeps your first answer" in chondroid(*ask, "--answer", "ACT", "--length-mm", length_mm).summary
    assert "not to 'Quiz 2 on cohort.csv'" in chondroid(*ask, "--seed", 2, "--answer", "ACT").summary
    chondroid(*ask, "--number", 2, "--answer", "ACT")
    for name in ("s.pdf", "s.html"):
        summary = chondroid(
            "teach", "summary", record, "--learner", "Zoë <b>", "--out", tmp_path / name
        ).summary
        assert "Length: 0 of 2" in summary
    assert all(
        part in pdf_text(tmp_path / "s.pdf") for part in ("Zoë <b>", "2 cases answered", "you said 1 mm")
    )
    assert "Zoë &lt;b&gt;" in (tmp_path / "s.html").read_text("utf-8")
    assert "must end in" in chondroid("teach", "summary", record, "--out", tmp_path / "s.txt").summary


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b", "no record of answers"),
        ("null", "no record of answers"),
        ('{"case_id": "a"}', "no record of answers"),
        ('{"quiz": "a", "markings": {"1": {}}}', "no record of answers"),
        ('{"quiz": "a", "format": 2}', "later release"),
    ],
)
def test_another_file_is_neither_read_as_a_record_nor_replaced(chondroid, tmp_path, content, cause):
    (file := tmp_path / "other.json").write_text(content)
    answer = ("course", "--answer", "ACT", "--out", tmp_path / "case", "--record", file)
    for words in (("summary", file), answer):
        outcome = chondroid("teach", *words)
        assert (outcome.exit_code, cause in outcome.summary, file.read_text()) == (2, True, content)


def test_the_handout_keeps_the_answers_from_the_class(chondroid, tmp_path):
    data = chondroid("teach", "handout", "--count", 1, "--out", tmp_path).data
    cases, answers = pdf_text(data["cases"]), pdf_text(data["answers"])
    assert all(COURSE[0].story in words and "Synthetic" in words for words in (cases, answers))
    for secret in (COURSE[0].title.upper(), COURSE[0].lesson, "is accepted"):
        assert (secret in cases, secret in answers) == (False, True)
    assert chondroid("teach", "handout", "--count", 10, "--out", tmp_path).exit_code == 2


def test_a_teachers_handout_has_every_case_and_no_id(sheet, tmp_path):
    quiz = api.start_quiz(cohort=sheet)
    for path in quiz.save_handout(tmp_path):
        assert [part in pdf_text(path) for part in ("CASE 2", "phantom-", sheet.parent.name)] == [
            True,
            False,
            False,
        ]
        assert "T1 axial reformat" in pdf_text(
            path
        )  # its one scan is coronal, and an arc is read across the bone
    with pytest.raises(api.InputError, match="nothing to sum up"):
        quiz.save_summary(tmp_path / "s.pdf")
    (tmp_path / "none.csv").write_text("case_id,t1,grade\na,absent.nrrd,ACT")
    with pytest.raises(api.InputError, match="has no row with a grade"):
        api.start_quiz(cohort=tmp_path / "none.csv")
