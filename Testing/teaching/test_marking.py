"""The key, the marking and the score, on findings alone: no image is made."""

import itertools
import random
from dataclasses import replace

import pytest

from chondroid.contract.fields import parse_fields
from chondroid.contract.grades import CHONDROID_CLASSES
from chondroid.contract.lessons import CATEGORY_LABELS, MANAGEMENT_LABELS, VISIBLE_SIGNS, Answer
from chondroid.contract.quiz_score import Score, summary_sentences
from chondroid.contract.result import Result
from chondroid.contract.signs import EXCLUSION_LABELS
from chondroid.lesion.callipers import calliper_measurements
from chondroid.teaching.answer_key import answer_key, category_of, read_as
from chondroid.teaching.course import CLOSING_MINUTES, COURSE, OPENING_MINUTES
from chondroid.teaching.lesions import quiz_lesion
from chondroid.teaching.marking import mark, marking_lines
from support import clinical

SMALL, LONG, ATYPICAL, HIGH, ECCENTRIC, QUIET, _, PELVIC, DECEIVING = (case.lesion for case in COURSE)
RANDOM = [quiz_lesion(3, number) for number in range(1, 201)]


def result_of(lesion, **fields):
    sizes_mm = {"length_mm": lesion.length_mm, "width_mm": lesion.width_mm, "depth_mm": lesion.width_mm}
    return Result(
        case_id="a",
        fields=parse_fields({**lesion.fields, **dict.fromkeys(EXCLUSION_LABELS, "no"), **fields}),
        measurements=calliper_measurements(sizes_mm, "t1"),
        phantom=True,
    )


def key_of(lesion, **fields):
    return answer_key(result_of(lesion, **fields), lesion.grade, ["t1"])


def marked(lesion, grade="enchondroma", **reading):
    return mark(Answer(grade=grade, **reading), key_of(lesion), result_of(lesion), CHONDROID_CLASSES)


def perfect(lesion):
    key = key_of(lesion)
    return marked(
        lesion,
        lesion.grade,
        signs=[sign for sign in VISIBLE_SIGNS if lesion.signs[sign]],
        length_mm=lesion.length_mm,
        arc_deg=lesion.eroded_arc_deg,
        bactip=next(iter(key.categories)),
        management=next(iter(key.actions)),
    )


def shares(markings):
    return {skill: score.share for skill, score in Score.of(markings).skills.items()}


def test_ticking_nothing_earns_no_sign():
    score = Score.of([marked(ATYPICAL)])
    assert (score.signs_right, score.signs_known) == (0, 2)


@pytest.mark.parametrize("lesions", [[case.lesion for case in COURSE], RANDOM[:12]], ids=["course", "quiz"])
def test_no_habit_scores_and_a_perfect_reader_scores_all(lesions):
    assert set(shares([perfect(lesion) for lesion in lesions]).values()) == {1}
    habits = zip(
        itertools.cycle(CHONDROID_CLASSES),
        itertools.cycle([(), VISIBLE_SIGNS, ["entrapped_fat"], ["entrapped_fat", "deep_scalloping"]]),
        (20, 22, 30, 40, 50, 55, 70, 90),
        (0, 20, 36, 55, 65, 100, 120, 180),
        CATEGORY_LABELS,
        itertools.cycle(MANAGEMENT_LABELS),
    )
    for habit in habits:
        reading = dict(
            zip(("grade", "signs", "length_mm", "arc_deg", "bactip", "management"), habit, strict=True)
        )
        assert set(shares([marked(lesion, **reading) for lesion in lesions]).values()) == {0}, habit


def test_answering_at_random_scores_next_to_nothing():
    dice = random.Random(1)
    markings = [
        marked(
            lesion,
            dice.choice(CHONDROID_CLASSES),
            signs=dice.sample(VISIBLE_SIGNS, dice.randrange(4)),
            length_mm=dice.uniform(15, 100),
            arc_deg=dice.choice([0, dice.uniform(20, 200)]),
            bactip=dice.choice(list(CATEGORY_LABELS)),
            management=dice.choice(list(MANAGEMENT_LABELS)),
        )
        for lesion in RANDOM
    ]
    assert max(shares(markings).values()) < 0.05


def test_one_case_cannot_tell_skill_from_luck():
    assert set(shares([perfect(HIGH)]).values()) == {None}


@pytest.mark.parametrize(
    ("lesion", "grades", "categories", "actions"),
    [
        (SMALL, ["enchondroma"], ["IA"], ["none"]),
        (LONG, ["enchondroma"], ["IIA"], ["follow_up"]),
        (ATYPICAL, ["grade_1"], ["IIC"], ["refer"]),
        (HIGH, ["grade_2_3"], ["III"], ["refer"]),
        (ECCENTRIC, ["enchondroma", "grade_1"], ["IC"], ["refer", "follow_up"]),
        (replace(ECCENTRIC, pain=True), ["enchondroma", "grade_1"], ["IC"], ["refer"]),
        (QUIET, ["enchondroma", "grade_1"], ["IIB"], ["follow_up"]),
        (PELVIC, ["enchondroma", "grade_1"], ["none"], ["refer"]),
        (DECEIVING, ["grade_1", "grade_2_3"], ["III"], ["refer"]),
        (replace(SMALL, length_mm=39), ["enchondroma"], ["IA", "IIA"], ["none", "follow_up"]),
    ],
)
def test_what_a_case_accepts(lesion, grades, categories, actions):
    key = key_of(lesion)
    assert (key.sound_grades, list(key.categories), list(key.actions)) == (grades, categories, actions)


def test_a_sound_answer_to_a_case_that_cannot_be_told_is_not_wrong():
    hidden = marked(replace(SMALL, grade="grade_1"))
    grade = hidden["skills"]["grade"]
    assert (grade["judgement"], grade["too_mild"], Score.of([hidden]).learner_right) == ("sound", False, 1)
    assert "cannot be told from its images, which point to enchondroma" in grade["why"]
    assert marked(QUIET, "grade_2_3")["skills"]["grade"]["judgement"] == "wrong"


def test_the_feedback_agrees_with_itself_on_every_phantom():
    for lesion in RANDOM:
        key, marking = key_of(lesion), perfect(lesion)
        words, leanings = " ".join(marking_lines(marking)), {each["leaning"] for each in marking["pointers"]}
        assert {each["judgement"] for each in marking["skills"].values()} == {"right"}
        assert not any(slip in words for slip in ("missed", "You ticked", "Wrong", "Yours is"))
        assert ("cannot be told" in words) == (key.sound_grades != [lesion.grade])
        # The grades never depend on the truth, and each has a finding that points to it.
        assert key.sound_grades == key_of(replace(lesion, grade="grade_2_3")).sound_grades
        assert (
            "grade_2_3" not in key.sound_grades
            or "high_grade" in leanings
            or key.found.triage.bactip == "III"
        )
        assert "enchondroma" in key.sound_grades or leanings & {"malignant", "high_grade"}
        assert key.sound_grades != ["enchondroma"] or "malignant" not in leanings
        assert "enchondroma" in key.sound_grades or list(key.actions) == ["refer"]
        for measured in itertools.product(key.length_mm, key.arc_deg):
            assert category_of(read_as(key.found, ["t1"], *measured)) in key.categories


def test_a_models_opinion_is_judged_and_never_enters_the_key():
    result = replace(
        result_of(SMALL),
        model=clinical.model_summary(),
        grade="grade_2_3",
        probabilities={"enchondroma": 0.05, "grade_1": 0.05, "grade_2_3": 0.9},
    )
    key = answer_key(result, "enchondroma", ["t1"])
    marking = mark(Answer(grade="enchondroma"), key, result, CHONDROID_CLASSES)
    assert list(key.actions) == ["none"]
    assert marking["model_note"].endswith("(90%). It was confident, and wrong.")
    raised = mark(Answer(grade="enchondroma"), key, replace(result, grade="grade_1"), CHONDROID_CLASSES)
    assert raised["model_note"].endswith(
        "(5%), which is not its likeliest grade but passes its cut-off. It was wrong."
    )
    withheld = mark(Answer(grade="enchondroma"), key, replace(result, grade=None), CHONDROID_CLASSES)
    score = Score.of([marking, withheld])
    assert (score.model_right, score.model_withheld) == (0, 1)


def test_the_feedback_says_where_the_slip_lies():
    short = marked(LONG, length_mm=30, arc_deg=0, bactip="IA", management="none", signs=["oedema"])
    words = " ".join(marking_lines(short))
    assert all(
        part in words for part in ("Yours is short", "the slip is in those", "You missed entrapped fat")
    )
    assert (
        "Your own findings give IIA"
        in marked(LONG, length_mm=56, arc_deg=0, bactip="IB")["skills"]["bactip"]["why"]
    )
    assert "the scalloping is shallow" in marked(QUIET, signs=["deep_scalloping"])["sign_notes"][0]
    assert marked(QUIET, arc_deg=0)["skills"]["arc"]["judgement"] == "wrong"
    advice = " ".join(summary_sentences({2: short, 3: perfect(ATYPICAL)}))
    assert all(part in advice for part in ("reassured wrongly in case 2.", "ticked when absent: oedema (1)"))


@pytest.mark.parametrize("fields", [{"oedema": ""}, {"site": "hand"}, {"age": "9"}, {"fracture": "yes"}])
def test_a_case_that_the_rules_cannot_weigh_accepts_only_its_true_grade(fields):
    assert key_of(QUIET, **fields).sound_grades == []


def test_what_a_teachers_sheet_leaves_out_is_not_marked():
    result = replace(result_of(QUIET), fields=parse_fields({}))
    answer = Answer(grade="grade_1", signs=["oedema"], arc_deg=9, bactip="IA", management="none")
    marking = mark(answer, answer_key(result, "grade_1", ["t1"]), result, CHONDROID_CLASSES)
    assert list(Score.of([marking]).skills) == ["length", "grade"]
    assert "no answer: Arc, BACTIP, Management." in " ".join(marking_lines(marking))


def test_the_course_takes_45_minutes_with_the_traps_last():
    assert OPENING_MINUTES + sum(case.minutes for case in COURSE) + CLOSING_MINUTES == 45
    assert [case.part for case in COURSE] == ["Typical cases"] * 4 + ["Traps"] * 5
