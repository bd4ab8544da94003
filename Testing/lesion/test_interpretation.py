import pytest

from chondroid.contract.result import Stability
from chondroid.lesion.interpretation import interpret
from support.clinical import BENIGN, HIGH_GRADE, LOW_GRADE, assessed, model_summary, result_of, sized, visit

SARCOMA = {"low": 0.6, "intermediate": 0.3, "high": 0.1}


@pytest.mark.parametrize(
    ("site", "name"),
    [
        ("distal_femur", "Atypical cartilaginous tumour"),
        ("hand", "Atypical cartilaginous tumour"),
        ("pelvis", "Chondrosarcoma grade 1"),
        ("scapula", "Chondrosarcoma grade 1"),
        (None, "Atypical cartilaginous tumour / chondrosarcoma grade 1"),
        ("other", "Atypical cartilaginous tumour / chondrosarcoma grade 1"),
    ],
)
def test_the_who_name_follows_the_site(site, name):
    assert result_of(assessed(site=site), sized(50), LOW_GRADE).grade_name == name


@pytest.mark.parametrize(
    ("probabilities", "answers"),
    [
        (LOW_GRADE, {"not_benign": 0.8, "high_grade": 0.1}),
        ({"grade_1": 0.7, "grade_2_3": 0.3}, {"high_grade": 0.3}),
        ({"enchondroma": 0.7, "grade_1": 0.3}, {"not_benign": 0.3}),
        ({"enchondroma": 0.7, "grade_2_3": 0.3}, {"not_benign": 0.3}),
    ],
)
def test_only_questions_that_the_classes_span_are_answered(probabilities, answers):
    assert result_of(None, sized(50), probabilities).answers == pytest.approx(answers)


@pytest.mark.parametrize("probabilities", [SARCOMA, {"grade_1": 0.6, "grade_2": 0.3, "grade_3": 0.1}])
def test_other_classes_get_no_who_name_and_no_clinical_answer(probabilities):
    result = result_of(None, sized(50), probabilities)
    assert not {"grade_name", "answers"} & set(result.to_json())
    assert "cartilaginous" not in result.paragraph


@pytest.mark.parametrize(
    ("fields", "length_mm", "probabilities", "cause"),
    [
        (assessed({"cortical_breach": True}), 30, BENIGN, "cortical breach and BACTIP III"),
        (assessed({"expansion": True}, site="pelvis"), 30, LOW_GRADE, "bone expansion"),
        (assessed({"soft_tissue_mass": True}), 30, SARCOMA, "soft-tissue mass"),
        (assessed(scalloping_arc_deg=90), 50, BENIGN, "BACTIP IIC"),
        (assessed({"deep_scalloping": True}, scalloping_arc_deg=20), 30, BENIGN, "deep scalloping"),
        (assessed(site="pelvis"), 30, BENIGN, "an axial site"),
        (assessed({"expansion": True}), 30, {"chondrosarcoma": 0.2, "enchondroma": 0.8}, "bone expansion"),
        (assessed(), 30, {"enchondroma": 0.2, "chondrosarcoma": 0.8}, "BACTIP IA lesions were all benign"),
        (assessed(), 30, LOW_GRADE, "BACTIP IA lesions were all benign"),
        (assessed(), 50, HIGH_GRADE, "BACTIP IIA is not"),
    ],
)
def test_disagreement_between_rules_and_model_comes_first(fields, length_mm, probabilities, cause):
    result = result_of(fields, sized(length_mm), probabilities, warnings=["Another."])
    assert result.warnings[0].startswith("The rules and the model disagree")
    assert result.warnings[0] in result.text["Impression"]
    assert cause in result.warnings[0]
    assert result.warnings[1:] == ("Another.",)


@pytest.mark.parametrize(
    ("fields", "probabilities"),
    [
        (assessed(), BENIGN),
        (assessed(scalloping_arc_deg=90), LOW_GRADE),
        (assessed({"expansion": True}), HIGH_GRADE),
    ],
)
def test_agreement_raises_no_warning(fields, probabilities):
    assert result_of(fields, sized(50), probabilities).warnings == ()


def test_growth_contradicts_a_benign_grade():
    assert "despite growth" in result_of(None, sized(30), BENIGN, [visit(sized(20))]).warnings[0]


@pytest.mark.parametrize(
    ("earlier", "warns"), [(sized(20), True), (sized(30, doubted=True), True), (sized(30), False)]
)
def test_growth_that_is_not_ruled_out_is_a_warning_even_with_no_model(earlier, warns):
    result = result_of(None, sized(30), history=[visit(earlier)])
    assert result.warnings == result.follow_up.sentences[:warns]


def test_doubts_about_the_model_precede_other_warnings_and_are_said_once():
    model = model_summary(beat_baselines=False, validated_here=False)
    stability = Stability(False, {"grown by 1 mm": "grade_1"})
    result = result_of(None, sized(30), BENIGN, model=model, stability=stability, warnings=["Another."])
    for warning, words in zip(
        result.warnings, ("simple rule", "not validated here", "outline", "Another"), strict=True
    ):
        assert words in warning
    assert interpret(result) == result


@pytest.mark.parametrize(
    ("plausible", "sentence"),
    [
        (["enchondroma"], "Plausible grades: enchondroma only"),
        (["enchondroma", "grade_1"], "enchondroma and atypical cartilaginous tumour"),
        (list(BENIGN), "No grade can be ruled out"),
    ],
)
def test_the_paragraph_says_what_cannot_be_ruled_out(plausible, sentence):
    assert sentence in result_of(None, sized(30), BENIGN, plausible=plausible).paragraph


def test_no_probability_is_printed_as_certain():
    paragraph = result_of(None, sized(30), {"enchondroma": 0.999, "grade_1": 0.001}).paragraph
    assert "probability >99%. Chance that it is not benign: <1%" in paragraph


def test_a_model_cannot_rule_out_a_grade_that_it_never_saw():
    paragraph = result_of(None, sized(30), {"enchondroma": 0.95, "grade_1": 0.05}).paragraph
    assert "never saw chondrosarcoma grade 2-3, and cannot rule it out" in paragraph
    assert "never saw" not in result_of(None, sized(30), BENIGN).paragraph
    assert "never saw" not in result_of(None, sized(30), SARCOMA).paragraph


def test_a_model_that_failed_here_is_not_merely_awaiting_validation():
    model = model_summary(validated_here=False, shortcomings=["It is not shown to be better than chance."])
    (warning,) = result_of(None, sized(30), BENIGN, model=model).warnings
    assert "fell short when last tested. It is not shown to be better than chance." in warning


def test_the_paragraph_keeps_a_users_words_on_one_line():
    fields = assessed(site="other", site_as_typed="left\n넓적다리 <b>")
    paragraph = result_of(fields, sized(30), {"IDH-mutant": 0.7, "IDH-wild": 0.3}).paragraph
    assert "in the left 넓적다리 <b> measures" in paragraph
    assert "IDH-mutant, probability 70%" in paragraph


@pytest.mark.parametrize(("benign", "warns"), [(0.49, True), (0.5, False)])
def test_an_enchondroma_that_is_more_likely_malignant_says_so_first(benign, warns):
    result = result_of(None, sized(30), {"enchondroma": benign, "grade_1": 0.75 - benign, "grade_2_3": 0.25})
    assert result.grade == "enchondroma"
    assert result.warnings == ("A higher grade than the model's is more likely than not (51%).",) * warns


@pytest.mark.parametrize(("probabilities", "warns"), [(LOW_GRADE, True), (HIGH_GRADE, False)])
def test_the_grade_of_part_of_a_lesion_may_be_too_low(probabilities, warns):
    result = result_of(assessed(scalloping_arc_deg=90), sized(50, lower_bound=True), probabilities)
    assert ("its grade may be too low" in result.paragraph) == warns
