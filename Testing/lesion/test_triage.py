import numpy as np
import pytest

from chondroid.contract.names import triage_headline
from chondroid.contract.result import Result
from chondroid.contract.signs import EXCLUSION_LABELS
from chondroid.contract.thresholds import AGGRESSIVE_SIGNS
from chondroid.imaging.geometry import Grid
from chondroid.lesion.measurements import measure
from chondroid.lesion.triage import triage
from support.clinical import assessed, sized, solid
from support.pipeline import case_arguments


def triaged(length_mm=30, sequences=("t1",), lower_bound=False, **fields):
    return triage(assessed(**fields), sized(length_mm, lower_bound=lower_bound), sequences)


def said(outcome, part="reasons"):
    return " ".join(getattr(outcome, part))


@pytest.mark.parametrize(
    ("length_mm", "arc_deg", "category"),
    [
        (39.99, 0, "IA"),
        (39.99, 0.1, "IB"),
        (39.99, 35.9, "IB"),
        (39.99, 36, "IC"),
        (40, 0, "IIA"),
        (40, 35.9, "IIB"),
        (40, 36, "IIC"),
    ],
)
def test_a_value_on_a_cut_off_takes_the_higher_category(length_mm, arc_deg, category):
    outcome = triaged(length_mm, scalloping_arc_deg=arc_deg)
    assert outcome.bactip == category
    assert outcome.refer == ("Refer" in said(outcome)) == (category == "IIC")


def test_printed_values_stay_on_their_side_of_the_cut_offs():
    reasons = said(triaged(39.96, scalloping_arc_deg=35.7))
    assert "39.96 mm (under 4 cm)" in reasons
    assert "35.7° (under 36°)" in reasons


@pytest.mark.parametrize("sign", AGGRESSIVE_SIGNS)
def test_one_aggressive_sign_gives_iii_whatever_else_is_unknown(sign):
    signs = {**dict.fromkeys(AGGRESSIVE_SIGNS), sign: True}
    outcome = triage(assessed(signs, scalloping_arc_deg=None), None, ["t2fs.cor"])
    assert (outcome.bactip, outcome.refer) == ("III", True)
    assert ("our reading" in said(outcome)) == (sign in ("expansion", "periosteal_reaction"))


@pytest.mark.parametrize("sign", AGGRESSIVE_SIGNS)
def test_a_sign_that_was_not_assessed_does_not_count_as_absent(sign):
    outcome = triaged(signs={sign: None})
    assert outcome.bactip is None
    assert "Not assessed" in said(outcome)


def test_what_is_at_least_iic_is_referred_even_with_a_sign_not_assessed():
    outcome = triaged(50, scalloping_arc_deg=90, signs={"expansion": None})
    assert (outcome.bactip, outcome.refer) == (None, True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"site": "proximal_fibula"}, "the site is proximal fibula"),
        ({"site": "femur"}, "the part of the femur"),
        ({"site": None}, "no site was given"),
        ({"age": 17.9}, "age is 17"),
        ({"age": None}, "no age was given"),
        ({"sequences": ["ct.ax"]}, "no MRI"),
        ({"scalloping_arc_deg": None}, "arc of scalloping was not assessed"),
        ({"length_mm": 39.9, "lower_bound": True}, "only a lower bound"),
        *(({"signs": {key: True}}, label) for key, label in EXCLUSION_LABELS.items()),
    ],
)
def test_no_category_comes_with_its_cause_and_is_no_reassurance(change, cause):
    outcome = triaged(**change)
    assert outcome.bactip is None
    assert cause in said(outcome)
    assert "no reassurance" in said(outcome)


@pytest.mark.parametrize("site", ["proximal_humerus", "distal_femur", "proximal_tibia"])
def test_it_applies_at_its_three_sites_from_the_age_of_18(site):
    assert triaged(site=site, age=18).bactip == "IA"


def test_a_lower_bound_of_4_cm_is_enough_for_category_ii():
    outcome = triaged(40, lower_bound=True)
    assert outcome.bactip == "IIA"
    assert "could raise the category" in said(outcome, "flags")


@pytest.mark.parametrize(
    ("length_mm", "ruler_mm", "category"), [(39.9, {}, None), (40, {}, "IIA"), (20, {"length_mm": 30}, "IA")]
)
def test_a_doubted_outline_cannot_show_that_a_lesion_is_short(length_mm, ruler_mm, category):
    outcome = triage(assessed(ruler_mm=ruler_mm), sized(length_mm, doubted=True), ["t1"])
    assert outcome.bactip == category
    assert ("in doubt" in said(outcome)) == (category is None)


def test_a_category_names_the_exclusions_that_were_not_assessed():
    none_present = dict.fromkeys(EXCLUSION_LABELS, False)
    assert "they were not assessed: fracture." in said(triaged(signs={**none_present, "fracture": None}))
    assert "Not assessed" not in said(triaged(signs=none_present))


def test_the_readers_length_decides_even_with_no_outline():
    assert triaged(30, ruler_mm={"length_mm": 41}).bactip == "IIA"
    assert triage(assessed(ruler_mm={"length_mm": 41}), None, ["t1"]).bactip == "IIA"
    assert triage(assessed(), None, ["t1"]).bactip is None


@pytest.mark.parametrize("change", [{"site": "hand"}, {"age": 9}, {"sequences": ["ct"]}])
def test_an_aggressive_sign_shows_where_bactip_does_not_apply(change):
    outcome = triaged(signs={"cortical_breach": True}, **change)
    assert outcome.bactip is None
    assert "Aggressive sign present: cortical breach" in said(outcome, "flags")


def test_an_exclusion_withholds_even_category_iii_but_not_the_sign():
    outcome = triaged(signs={"fracture": True, "periosteal_reaction": True})
    assert outcome.bactip is None
    assert "periosteal reaction" in said(outcome, "flags")


@pytest.mark.parametrize(("site", "flagged"), [("pelvis", True), ("scapula", True), ("hand", False)])
def test_an_axial_site_is_flagged(site, flagged):
    assert ("Axial site" in said(triaged(site=site), "flags")) == flagged


def test_murphey_signs_show_beside_a_ia():
    outcome = triaged(signs={"pain": True})
    assert outcome.bactip == "IA"
    assert outcome.flags == ("Favours chondrosarcoma (Murphey 1998): pain from the lesion.",)


@pytest.mark.parametrize("site", ["hand", "foot"])
def test_murpheys_signs_are_not_applied_where_that_study_did_not_look(site):
    flags = said(
        triaged(site=site, scalloping_arc_deg=90, signs={"pain": True, "deep_scalloping": True}), "flags"
    )
    assert "Murphey" not in flags
    assert "pain from the lesion and deep scalloping" in flags


@pytest.mark.parametrize(
    ("signs", "words"), [({"oedema": True}, "Oedema"), ({"entrapped_fat": False}, "The absence of")]
)
def test_oedema_and_the_loss_of_entrapped_fat_are_flagged(signs, words):
    assert said(triaged(signs=signs), "flags").startswith(words)
    assert not triaged(signs={key: not answer for key, answer in signs.items()}).flags


@pytest.mark.parametrize(
    ("change", "headline"),
    [
        ({"signs": {"expansion": None}}, "BACTIP incomplete"),
        ({"scalloping_arc_deg": None}, "BACTIP incomplete"),
        ({"age": None}, "BACTIP incomplete"),
        ({"site": None}, "BACTIP incomplete"),
        ({"site": "femur"}, "BACTIP incomplete"),
        ({"site": "fibula"}, "BACTIP does not apply"),
        ({"site": "hand", "age": None}, "BACTIP does not apply"),
        ({"age": 12, "signs": {"cortical_breach": True}}, "BACTIP does not apply, but refer"),
    ],
)
def test_what_is_merely_incomplete_is_not_said_not_to_apply(change, headline):
    assert triage_headline(triaged(**change)) == headline


def test_contradictory_entries_are_named():
    assert "contradict" in said(triaged(signs={"deep_scalloping": True}), "flags")
    assert "contradict" not in said(triaged(signs={"deep_scalloping": True}, scalloping_arc_deg=20), "flags")
    assert "no cortical breach" in said(triaged(signs={"soft_tissue_mass": True}), "flags")


@pytest.mark.parametrize(("width_mm", "flagged"), [(39.9, False), (40, True)])
def test_a_short_lesion_that_is_4_cm_across_is_flagged(width_mm, flagged):
    assert bool(triage(assessed(), sized(30, width_mm), ["t1"]).flags) == flagged


@pytest.mark.parametrize(("length_mm", "category"), [(4.5, None), (38, "IA")])
def test_a_length_typed_in_centimetres_does_not_make_a_lesion_short(length_mm, category):
    ruler_mm = {"length_mm": length_mm}
    measurements = measure(solid("ellipsoid", (45, 20, 18)), "t1", False, ruler_mm)
    outcome = triage(assessed(ruler_mm=ruler_mm), measurements, ["t1"])
    assert outcome.bactip == category
    assert ("that they are in mm" in said(outcome, "flags")) == (category is None)


def test_an_outline_on_a_scan_that_cannot_be_used_is_no_ia(chondroid, tmp_path):
    mask = solid("ellipsoid", (25, 20, 18))
    noise = Grid.of(mask).image_from(np.random.default_rng(0).uniform(size=mask.GetSize()[::-1]))
    entries = [
        "age=50",
        "site=distal_femur",
        "scalloping_arc_deg=0",
        *(f"{key}=no" for key in AGGRESSIVE_SIGNS),
    ]
    arguments = [
        *case_arguments(tmp_path / "in", {"t1": noise}, mask),
        *(f"--set={each}" for each in entries),
    ]
    outcome = Result.from_json(
        chondroid("grade", *arguments, "--out", tmp_path / "out").data["result"]
    ).triage
    assert (outcome.bactip, "outline is in doubt" in said(outcome)) == (None, True)
