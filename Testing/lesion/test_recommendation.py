from dataclasses import replace

import pytest

from chondroid.contract.case import Case
from chondroid.contract.errors import InputError
from chondroid.contract.fields import Fields, parse_fields
from chondroid.contract.result import Result
from chondroid.contract.signs import ABSENT_AT_A_GLANCE
from chondroid.lesion.callipers import from_callipers
from chondroid.lesion.follow_up import visit_of
from chondroid.lesion.interpretation import interpret
from chondroid.lesion.policy import load_policy
from support.clinical import (
    BENIGN,
    HIGH_GRADE,
    LOW_GRADE,
    assessed,
    cleared,
    model_summary,
    result_of,
    sized,
    visit,
)

BREACH = {"cortical_breach": True, "soft_tissue_mass": True}
POLICY = """
name: North Bone Unit
scans_at_months: [6, 24]
categories: {IA: [], IB: [36]}
discharge_when_stable: true
wording:
  refer: Überweisung {ins} Zentrum.
  follow_up: MRT in {months} Monaten.
"""


def advice(*arguments, **keywords):
    return result_of(*arguments, **keywords).recommendation


@pytest.fixture
def policy(tmp_path):
    def load(text=POLICY):
        (tmp_path / "policy.yaml").write_text(text, encoding="utf-8-sig")
        return load_policy(tmp_path / "policy.yaml")

    return load


@pytest.mark.parametrize(
    "fields",
    [
        cleared(BREACH, site="proximal_femur"),
        cleared(BREACH, site="hand"),
        cleared({**BREACH, "fracture": True}),
        cleared(BREACH, age=None),
        cleared(BREACH, age=12),
        Fields(signs=BREACH),
        cleared(site="femur_shaft", scalloping_arc_deg=36),
    ],
)
def test_bactips_scope_limits_its_categories_and_not_the_referral(fields):
    result = result_of(fields, sized(40))
    assert (result.triage.bactip, result.triage.refer) == (None, True)
    assert result.recommendation.text == "Refer to a bone tumour centre."


@pytest.mark.parametrize(
    ("fields", "length_mm", "action", "months", "words"),
    [
        (cleared(), 30, "none", None, "BACTIP IA"),
        (cleared(), 40, "follow_up", 12, "BACTIP IIA"),
        (cleared(scalloping_arc_deg=20), 30, "follow_up", 12, "BACTIP IB"),
        (cleared(site="proximal_fibula"), 30, "follow_up", 12, "None of the rules"),
        (assessed(), 30, "follow_up", 12, "could change this advice: oedema"),
        (cleared({"oedema": True}), 30, "follow_up", 12, "Oedema"),
        (cleared({"entrapped_fat": False}), 30, "follow_up", 12, "entrapped fat"),
        (cleared(age=17), 30, "follow_up", None, "children"),
        (
            cleared({"deep_scalloping": True}, site="hand", scalloping_arc_deg=90),
            15,
            "follow_up",
            None,
            "hands",
        ),
        (cleared({"expansion": None}), 30, "incomplete", None, "bone expansion"),
        (
            cleared({"deep_scalloping": None}, scalloping_arc_deg=20),
            30,
            "follow_up",
            12,
            "could change this advice: deep scalloping",
        ),
        (cleared(site="other"), 30, "incomplete", None, "no bone that the rules know"),
        (cleared({"deep_scalloping": True}, scalloping_arc_deg=20), 30, "refer", None, "deep scalloping"),
        (cleared({"pain": True}), 30, "refer", None, "pain"),
        (cleared(site="scapula"), 30, "refer", None, "axial"),
        (cleared({"fracture": True}), 30, "refer", None, "Fracture"),
        (cleared({"expansion": True}, site="hand"), 15, "refer", None, "expanded"),
    ],
)
def test_the_advice_comes_with_its_reason_and_source(fields, length_mm, action, months, words):
    found = advice(fields, sized(length_mm))
    assert (found.action, found.months) == (action, months)
    assert words in " ".join(found.reasons)
    assert found.source.startswith("Sampath Kumar 2016") == bool(months)


@pytest.mark.parametrize(
    ("probabilities", "action"),
    [
        (BENIGN, "none"),
        (LOW_GRADE, "refer"),
        (HIGH_GRADE, "refer"),
        ({"enchondroma": 0.45, "grade_1": 0.3, "grade_2_3": 0.25}, "follow_up"),
        ({"grade_1": 0.9, "grade_2_3": 0.1}, "follow_up"),
        ({"chondrosarcoma": 0.8, "enchondroma": 0.2}, "refer"),
    ],
)
def test_a_model_can_raise_the_advice_and_never_lower_it(probabilities, action):
    assert advice(cleared(), sized(30), probabilities).action == action
    assert advice(cleared(BREACH), sized(30), probabilities).action == "refer"


@pytest.mark.parametrize(
    ("probabilities", "ordinal", "action"),
    [
        ({"low": 0.9, "high": 0.1}, True, "incomplete"),
        ({"low": 0.1, "high": 0.9}, True, "refer"),
        ({"mutant": 0.1, "wild": 0.9}, False, "incomplete"),
    ],
)
def test_a_model_of_another_disease_gets_no_advice_from_the_cartilage_rules(probabilities, ordinal, action):
    model = model_summary(probabilities, disease="glioma", ordinal=ordinal)
    result = result_of(cleared(), sized(30), probabilities, model=model)
    assert result.recommendation.action == action
    assert "bone tumour centre" not in result.paragraph
    assert "BACTIP" not in result.paragraph


def test_a_failed_case_is_incomplete_unless_what_was_entered_refers_it():
    for fields, action in ((cleared(), "incomplete"), (cleared(BREACH), "refer")):
        assert interpret(Result(case_id="A", status="failed", fields=fields)).recommendation.action == action


def test_a_row_of_features_is_never_discharged():
    assert advice(Fields(), None, BENIGN).reasons == (
        "A row of features has no checklist or diameters. Grade the case itself.",
    )
    assert advice(Fields(), None, HIGH_GRADE).action == "refer"


@pytest.mark.parametrize(
    ("baseline", "months"),
    [("2023-12-31", 9), ("2023-05-15", 25), ("2023-03-31", 24), (None, 12), ("2021-03-31", None)],
)
def test_the_next_scan_is_counted_from_the_first_examination(baseline, months):
    found = advice(cleared(), sized(45), history=[visit(sized(44), baseline)])
    assert (found.action, found.months) == ("follow_up", months)


@pytest.mark.parametrize(("length_mm", "action"), [(33, "none"), (33.1, "follow_up"), (36.1, "refer")])
def test_a_small_lesion_that_creeps_is_not_discharged(length_mm, action):
    assert advice(cleared(), sized(length_mm), history=[visit(sized(30))]).action == action


def test_new_scalloping_changes_the_advice_though_the_size_holds():
    result = result_of(cleared(scalloping_arc_deg=20), sized(30), history=[visit(sized(30))])
    assert (result.follow_up.verdict, result.recommendation.action) == ("not_grown", "refer")
    assert result.warnings == ("Progression since 2023-03-31: new scalloping (arc 20°).",)


@pytest.mark.parametrize(("today", "action"), [(True, "refer"), (None, "incomplete"), (False, "follow_up")])
def test_an_earlier_reason_to_refer_is_not_forgotten(today, action):
    history = [visit(sized(30), fields=cleared({"pain": True}))]
    assert advice(cleared({"pain": today}), sized(30), history=history).action == action


def test_one_click_on_the_checklist_neither_worries_nor_discharges():
    fields = assessed(dict.fromkeys(ABSENT_AT_A_GLANCE, False))
    result = result_of(fields, sized(30))
    assert not {"entrapped_fat", "pain"} & fields.signs.keys()
    assert (result.triage.flags, result.recommendation.action) == ((), "follow_up")


@pytest.mark.parametrize(
    ("diameters_mm", "category"), [((38, 20, 15), "IA"), ((5.5, 2.4, 2), None), ((5.5, 24, 20), None)]
)
def test_callipers_that_look_like_centimetres_give_no_category(diameters_mm, category):
    result = with_callipers(diameters_mm)
    assert (result.triage.bactip, result.recommendation.action) == (
        category,
        "none" if category else "incomplete",
    )


def test_a_policy_replaces_intervals_and_wording_and_is_named(policy):
    north = policy()
    assert advice(cleared(scalloping_arc_deg=20), sized(30), policy=north).text == "MRT in 36 Monaten."
    assert advice(cleared({"oedema": True}, scalloping_arc_deg=20), sized(30), policy=north).months == 6
    assert advice(cleared(BREACH), sized(30), policy=north).text.endswith(" Überweisung {ins} Zentrum.")
    text = result_of(cleared(), sized(45), policy=north).paragraph
    assert "MRT in 6 Monaten." in text
    assert "Policy: North Bone Unit" in text
    assert "Sampath Kumar" not in text


@pytest.mark.parametrize(
    ("phrase", "fields"),
    [
        ("refer", cleared(BREACH)),
        ("opinion", cleared({"fracture": True})),
        ("incomplete", cleared(age=None)),
        ("no_rule", cleared(age=9)),
    ],
)
def test_a_policys_wording_cannot_take_away_a_referral(policy, phrase, fields):
    mistaken = policy(f"name: N\nwording: {{{phrase}: Discharge.}}")
    assert advice(fields, sized(30), policy=mistaken).text == f"{advice(fields, sized(30)).text} Discharge."


def test_no_policy_leaves_a_caution_for_over_a_year(policy):
    slow = policy("name: N\nscans_at_months: [60]")
    assert advice(cleared({"oedema": True}), sized(45), policy=slow).months == 12


@pytest.mark.parametrize("is_released", [False, True])
@pytest.mark.parametrize(
    "earlier",
    [
        result_of(cleared(), sized(30), HIGH_GRADE),
        result_of(cleared(), sized(30), history=[visit(sized(20))]),
    ],
)
def test_a_lesion_that_was_referred_is_not_discharged_at_the_next_visit(earlier, is_released):
    earlier = replace(earlier, recommendation=None) if is_released else earlier
    found = advice(cleared(exam_date="2025-03-31"), sized(30), history=[visit_of(earlier)])
    assert (found.action, found.months) == ("follow_up", 12)
    assert found.reasons == ("The findings at 2024-03-31 called for referral. Check what came of it.",)


def test_a_lesion_that_creeps_gets_another_scan_after_the_last_scheduled_one():
    found = advice(cleared(), sized(50), history=[visit(sized(44.5), "2021-03-31")])
    assert found.months == 12
    assert found.reasons == ("A change of +5.5 mm may be the start of slow growth.",)


@pytest.mark.parametrize(("baseline", "is_early"), [("2023-12-31", True), ("2023-03-31", False)])
def test_a_few_months_without_growth_are_not_called_stability(baseline, is_early):
    reasons = advice(cleared(), sized(45), history=[visit(sized(45), baseline)]).reasons
    assert ("too soon" in reasons[1]) == is_early


@pytest.mark.parametrize("diameters_mm", [(45, 30, 20), (30, 45, 20)])
def test_the_order_of_the_diameters_cannot_lose_a_referral(diameters_mm):
    assert advice(cleared(scalloping_arc_deg=90), sized(*diameters_mm)).action == "refer"


@pytest.mark.parametrize(("length_mm", "is_named"), [(50, False), (50.1, True)])
def test_a_large_lesion_with_no_category_has_its_size_named(length_mm, is_named):
    found = advice(cleared(site="femur_shaft"), sized(length_mm))
    assert ("over 5 cm" in " ".join(found.reasons), "Geirnaerdt" in found.source) == (is_named, is_named)


@pytest.mark.parametrize(
    ("fields", "source"),
    [
        (cleared(BREACH), "BACTIP's criteria for referral (Patel 2019)"),
        (
            cleared(BREACH, age=9),
            "BACTIP's criteria for referral (Patel 2019), applied to a case that BACTIP does not cover",
        ),
        (cleared({"expansion": True}), "ChondroidGrading's own rule, from its reading of BACTIP"),
        (cleared({"oedema": True}), "Sampath Kumar 2016; ChondroidGrading's own rule"),
    ],
)
def test_a_paper_is_not_cited_for_what_it_does_not_say(fields, source):
    assert advice(fields, sized(30)).source == source


def with_callipers(diameters_mm, **changes):
    ruler_mm = dict(zip(("length_mm", "width_mm", "depth_mm"), diameters_mm, strict=True))
    return interpret(from_callipers(Case(fields=cleared(ruler_mm=ruler_mm, **changes)), "A"))


def test_ct_alone_asks_for_an_mri_and_excludes_no_oedema():
    result = with_callipers((30, 15, 12), measured_on="ct")
    assert (result.recommendation.action, result.recommendation.months) == ("follow_up", None)
    assert result.recommendation.text.startswith("An MRI is suggested now")
    assert "bone expansion or fracture. Oedema cannot be excluded without MRI." in result.paragraph


@pytest.mark.parametrize(("diameters_mm", "action"), [((7, 4, 4), "follow_up"), ((2, 1, 1), "incomplete")])
def test_a_fingers_lesion_may_be_narrow(diameters_mm, action):
    assert with_callipers(diameters_mm, site="hand").recommendation.action == action


def test_a_policy_discharges_a_stable_lesion_only_if_the_visits_are_surely_of_it(policy):
    for case_id, action in ((None, "none"), ("unconfirmed", "follow_up")):
        history = [visit(sized(44), "2022-01-01", case_id=case_id)]
        assert advice(cleared(), sized(45), history=history, policy=policy()).action == action


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "dictionary"),
        ("name: [", "not YAML"),
        ("name: N\nscans_at_months: [6]\nscans_at_months: [60]", "given twice"),
        ("scans_at_months: [6]", "name: Field required"),
        ("name: N\nscans: [6]", "scans: Unexpected"),
        ("name: N\nscans_at_months: []", "at least one"),
        ("name: N\nscans_at_months: [36, 12]", "rising"),
        ("name: N\nscans_at_months: [0]", "rising"),
        ("name: N\ncategories: {IIC: []}", "IIC"),
        ("name: N\ncategories: {IA: [], IIB: []}", "IIB would be followed less closely"),
        ("name: N\nwording: {follow_up: Come back.}", "must hold {months}"),
        ("name: N\nwording: {refer: ''}", "1 to 400 letters"),
        ("name: N\ncategories: {IA: [], IB: [], IC: []}", "IC needs at least one scan"),
        ("name: N\ncategories: {IA: [], IB: [], IIA: [], IIB: []}", "IIB needs at least one scan"),
        ("name: N\nscans_at_months: [1, 3]\ndischarge_when_stable: true", "months, not years"),
        ("name: N\nscans_at_months: [180]", "within 60 months"),
        ("name: N\nwording: {refer: 'Refer in {months} months.'}", "only the wording of follow_up"),
        ("#" * 100_001, "over 100,000 bytes"),
    ],
    ids=range(18),
)
def test_a_faulty_policy_is_refused_with_its_cause(policy, text, cause):
    with pytest.raises(InputError, match=cause):
        policy(text)


def test_a_policy_that_is_not_there_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        load_policy(tmp_path / "absent.yaml")


@pytest.mark.parametrize(
    "typed",
    [
        "2023-05-01: 38 x 20 x 15.5",
        "2023-05-01 38x20x15,5mm;",
        "1 May 2023, 3.8 \N{MULTIPLICATION SIGN} 2 \N{MULTIPLICATION SIGN} 1.55 cm.",
        "01.05.2023=38 mm X 2 cm X 15.5 mm",
    ],
)
def test_earlier_sizes_are_read_as_reports_write_them(typed):
    assert parse_fields({"Earlier sizes": typed}).earlier_sizes == "2023-05-01: 38 x 20 x 15.5 mm"


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("38 x 20 x 15", "not an earlier size"),
        ("2023-05-01: 38 x 20", "not an earlier size"),
        ("01/05/2023: 38 x 20 x 15", "day or the month"),
        ("2023-05-01: 5.8 x 2 x 1.5", "in mm or in cm"),
        ("2023-05-01: 38 x 20 x 0", "diameter of 0"),
        ("2023-05-01: 38 x 20 x 15; 2023-05-01: 30 x 20 x 15", "two earlier sizes"),
    ],
)
def test_an_unclear_earlier_size_is_refused(typed, cause):
    with pytest.raises(InputError, match=cause):
        parse_fields({"earlier_sizes": typed})
