"""The proposal through the doors, and the rule that only the reader's figure counts."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import chondroid as api
from chondroid.contract.signs import CHECKLIST_LABELS
from chondroid.model.descriptions import describe
from chondroid.model.prediction import with_grade
from support.clinical import pdf_text
from support.erosions import turned
from support.tubes import eroded, files_of, tube

SIGNS = {
    key: "yes" if key == "entrapped_fat" else "no" for key in CHECKLIST_LABELS if key != "deep_scalloping"
}
PATIENT = {"age": 50, "site": "distal_femur", "side": "left", **SIGNS}


@pytest.fixture(scope="module")
def graded():
    session = api.Session()

    def grade(inserted, prior=(), **fields):
        case = api.Case(
            images={"t1": inserted.image}, mask=inserted.mask, fields=PATIENT | fields, prior=prior
        )
        return api.grade(case, session=session)

    return grade


def test_a_proposal_of_no_scalloping_gives_no_category(graded):
    result = graded(eroded(0, length_mm=30))
    assert result.cortex.arc_deg == 0
    assert result.fields.scalloping_arc_deg is None
    assert (result.triage.bactip, result.recommendation.action) == (None, "incomplete")


def test_an_unassessed_proposal_raises_a_flag_and_gives_no_category(graded):
    result = graded(eroded())
    assert "which the reader has not assessed" in result.triage.flags[0]
    assert (result.triage.bactip, result.recommendation.action) == (None, "incomplete")


def test_the_readers_zero_stands_but_is_flagged_and_bars_discharge(graded):
    whole, worn = (graded(eroded(arc, length_mm=34), scalloping_arc_deg=0) for arc in (0, 120))
    assert whole.triage.bactip == worn.triage.bactip == "IA"
    assert (whole.recommendation.action, worn.recommendation.action) == ("none", "follow_up")
    assert "but the reader entered an arc of 0°" in worn.paragraph


def test_the_report_says_whose_figure_it_shows(graded, tmp_path):
    proposed = graded(eroded()).cortex.protractor
    moved = replace(proposed, arcs=[[proposed.point_at(angle, 18) for angle in (80, 110)]])
    for number, (fields, bactip, words) in enumerate(
        [
            ({}, None, ["Proposal: arc", "the triage does not use the proposal"]),
            ({"scalloping_arc_deg": 95}, "IIC", ["Proposal: arc", "95°: entered by the reader"]),
            (
                {"protractor": proposed.as_text()},
                "IIC",
                ["Reader: arc", "°: the proposal, accepted by the reader"],
            ),
            ({"protractor": moved.as_text()}, "IIB", ["Reader: arc 30°", "30°: measured by the reader"]),
        ]
    ):
        result = graded(eroded(), **fields).save(tmp_path / str(number))
        text = " ".join(pdf_text((tmp_path / str(number) / "report.pdf").read_bytes()).split())
        assert result.triage.bactip == bactip
        assert [word for word in words if word not in text] == []


def test_an_earlier_visits_map_stands_beside_todays(graded, tmp_path):
    graded(eroded(25), exam_date="2023-01-05").save(tmp_path / "then")
    result = graded(eroded(), prior=[tmp_path / "then"], exam_date="2024-01-05")
    result.save(tmp_path / "now")
    assert result.history[0].cortex.arc_deg < 36 < result.cortex.arc_deg
    assert (tmp_path / "now" / "report.html").read_text("utf-8").count(">Front<") == 2


def test_the_commands_give_the_same_proposal(graded, chondroid, tmp_path):
    image, mask = files_of(eroded(), tmp_path / "in")
    expected = graded(eroded()).cortex.arc_deg
    outcome = chondroid("cortex", f"--image=t1={image}", "--mask", mask)
    assert outcome.data["cortex"]["arc_deg"] == expected
    assert f"scalloping over {expected:g}°" in outcome.summary
    (tmp_path / "cohort.csv").write_text(f"case_id,t1,mask\none,{image},{mask}\n")
    frame = api.grade_cohort(tmp_path / "cohort.csv", out=tmp_path / "out", jobs=1).to_frame()
    assert frame["proposed_arc_deg"].tolist() == [expected]
    assert (
        json.loads((tmp_path / "out" / "one" / "result.json").read_bytes())["cortex"]["arc_deg"] == expected
    )


def test_without_a_fit_scan_or_site_the_figures_are_null_with_a_reason(graded):
    lesion = eroded()
    on_t2 = api.cortex(api.Case(images={"t2fs": lesion.image}, mask=lesion.mask))
    in_pelvis = graded(lesion, site="pelvis").cortex
    assert (on_t2.arc_deg, in_pelvis.arc_deg) == (None, None)
    assert "CT or a T1" in on_t2.reason
    assert "tubular bone" in in_pelvis.reason


def test_a_scan_that_cuts_the_lesion_cannot_clear_it():
    whole = eroded(0)
    found = api.cortex(api.Case(images={"t1": whole.image[:, :, :27]}, mask=whole.mask[:, :, :27]))
    assert found.arc_deg is None


def test_ct_is_preferred_and_the_length_stays_on_t1():
    ct, t1 = eroded(sequence="ct"), eroded()
    case = api.Case(images={"t1": t1.image, "ct": ct.image}, series_masks={"t1": t1.mask, "ct": ct.mask})
    result = api.grade(case)
    assert (result.cortex.series, result.measurements.series) == ("ct", "t1")
    assert result.measurements.along_bone


def test_t1_cannot_clear_a_wall_that_ct_left_in_doubt():
    ct, t1 = eroded(80, 0.14, "ct"), eroded(0)
    case = api.Case(images={"t1": t1.image, "ct": ct.image}, series_masks={"t1": t1.mask, "ct": ct.mask})
    found = api.cortex(case)
    assert (found.series, found.arc_deg) == ("ct", None)


@pytest.mark.parametrize(("t1_arc_deg", "series"), [(0, "ct"), (200, "t1")])
def test_a_lower_bound_stands_unless_another_scan_shows_more(t1_arc_deg, series):
    ct, t1 = eroded(200, sequence="ct"), eroded(t1_arc_deg)
    images = {"t1": t1.image, "ct": ct.image[:, ::5]}
    found = api.cortex(api.Case(images=images, series_masks={"t1": t1.mask, "ct": ct.mask[:, ::5]}))
    assert (found.series, found.lower_bound) == (series, series == "ct")


def test_a_wider_arc_on_another_scan_does_not_undo_a_breach():
    ct, t1 = eroded(70, 1.5, "ct"), eroded(200)
    images = {"t1": t1.image, "ct": ct.image[:, ::5]}
    found = api.cortex(api.Case(images=images, series_masks={"t1": t1.mask, "ct": ct.mask[:, ::5]}))
    assert (found.series, found.breach_suspected, found.lower_bound) == ("t1", True, True)


def test_a_squat_lesion_in_a_tilted_bone_is_measured_along_the_bone(graded):
    upright = eroded(0, length_mm=15)
    image, mask = turned(upright, 35, (0, 1, 0), resample=True)
    measured = graded(replace(upright, image=image, mask=mask)).measurements
    assert measured.length_mm == pytest.approx(15, abs=2)
    assert measured.by_outline_mm["length_mm"] > 18


def test_the_proposals_figures_are_features_and_missing_where_untold(graded, tmp_path):
    thin = tube("t1", 1.2).insert(np.random.default_rng(0))
    rows = [
        "{},{},{}".format(name, *files_of(lesion, tmp_path / name))
        for name, lesion in (("worn", eroded()), ("thin", thin))
    ]
    (tmp_path / "cohort.csv").write_text("\n".join(["case_id,t1,mask", *rows]))
    frame = api.extract(tmp_path / "cohort.csv", features=["cortex"], jobs=1).to_frame()
    worn_deg, thin_deg = frame["cortex__t1__lesion__arc_deg"]
    assert worn_deg == graded(eroded()).cortex.arc_deg
    assert np.isnan(thin_deg)
    assert describe("cortex__t1__lesion__arc_deg") == "Proposed arc of scalloping on T1"


def test_a_recipe_learns_from_the_proposal_and_its_model_does_not_guess_at_an_unseen_cortex(tmp_path):
    worn = np.arange(24) % 2
    arcs_deg = worn * np.linspace(60, 140, 24)
    frame = pd.DataFrame(
        {
            "case_id": [f"case{number}" for number in range(24)],
            "grade": np.where(worn, "grade_1", "enchondroma"),
            "cortex__t1__lesion__arc_deg": arcs_deg,
        }
    )
    frame.to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "recipe.yaml").write_text("families: [cortex]\nsteps: [scale]\nclassifiers: [logistic]\n")
    options = {"classes": ["enchondroma", "grade_1"], "folds": 2, "repeats": 1, "jobs": 1}
    model = api.train(tmp_path / "table.csv", recipe=tmp_path / "recipe.yaml", **options).model
    told, untold = (
        with_grade(api.Result(case_id="new"), model, {"cortex__t1__lesion__arc_deg": arc_deg}, ["t1"])
        for arc_deg in (100.0, np.nan)
    )
    assert (told.grade, untold.grade) == ("grade_1", None)
    assert any("cannot be told" in reason for reason in untold.reasons)
