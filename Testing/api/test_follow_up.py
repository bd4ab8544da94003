import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

import chondroid as api
from chondroid.contract.errors import InputError
from chondroid.contract.fields import fields_as_text
from chondroid.imaging.geometry import Grid, resample_mask, voxel_count
from chondroid.lesion.history import KEPT_FILES, read_history
from chondroid.teaching.phantoms.lesion import draw_lesion
from chondroid.teaching.phantoms.scanner import scan_phantom
from support.clinical import cleared, pdf_text, result_of, sized, solid, visit
from support.dicom import write_series
from support.pipeline import balls, case_arguments, moved, read_result, textured
from support.shared_data import DATA, needs_shared

LESION = replace(draw_lesion(5, "enchondroma"), length_mm=30)
CHECKLIST = fields_as_text(cleared(age=None, exam_date=None))
RELEASED = Path(__file__).parents[1] / "released" / "stored" / "result"


def examine(image, mask, year, prior=None, fields=None, **more):
    fields = {**CHECKLIST, "age": year - 1970, "exam_date": f"{year}-01-10", **(fields or {})}
    return api.grade(api.Case({"t1": image}, mask, fields=fields, prior=prior, case_id=str(year), **more))


def callipers(length_mm, year, prior=None, **fields):
    sizes = {"length_mm": length_mm, "width_mm": 15, "depth_mm": 12}
    return examine(None, None, year, prior, {**sizes, **fields})


def lying_elsewhere(image):
    """As at another visit: far along the table, and turned by 5 degrees."""
    return moved(image, sitk.Euler3DTransform((0, 0, 0), 0, np.radians(5), 0, (60, -35, 240)))


@pytest.fixture(scope="module")
def scan():
    return scan_phantom(LESION, ["t1"], "small")["t1"]


@pytest.fixture(scope="module")
def bone(scan):
    """The phantom's voxels as those of a patient, who can also have visits with callipers."""
    grid = Grid.of(scan.image)
    return grid.image_from(sitk.GetArrayFromImage(scan.image) + 1), scan.mask


@pytest.fixture
def prior(tmp_path, bone):
    image = lying_elsewhere(bone[0])
    image.SetMetaData("PatientName", "Testname")
    examine(image, lying_elsewhere(bone[1]), 2023).save(tmp_path / "früher")
    return tmp_path / "früher"


def test_the_same_lesion_lying_elsewhere_is_aligned_and_unchanged(bone, prior):
    result = examine(*bone, 2024, prior)
    assert (result.follow_up.verdict, result.follow_up.aligned, result.warnings) == ("not_grown", True, ())
    assert result.follow_up.total_growth_mm == pytest.approx(0, abs=0.05)
    today = tuple(sitk.DICOMOrient(each, "LPS") for each in bone)
    earlier = resample_mask(read_history([prior], result, today).pictures[0][1], Grid.of(today[1]))
    assert voxel_count(earlier != today[1]) < 0.04 * voxel_count(today[1])


def test_grade_compares_from_the_earlier_folder_alone(chondroid, scan, tmp_path):
    def grade(name, phantom, *arguments):
        files = case_arguments(tmp_path / "inputs", {"t1": phantom.image}, phantom.mask)
        outcome = chondroid("grade", *files, "--patient-id", "p1", "--out", tmp_path / name, *arguments)
        shutil.rmtree(tmp_path / "inputs")
        return outcome.data["result"]

    grade("then", scan, "--set", "exam_date=2023-01-10")
    grown = scan_phantom(replace(LESION, length_mm=42), ["t1"], "small")["t1"]
    summary = grade("now", grown, "--set", "exam_date=2024-01-10", "--prior", tmp_path / "then")["follow_up"]
    assert (summary["verdict"], summary["unconfirmed"]) == ("grown", ["side", "site"])
    assert summary["change"]["length_mm"] == pytest.approx(12, abs=2.5)
    text = pdf_text(tmp_path / "now" / "report.pdf")
    for words in (
        "Earlier: 2023-01-10",
        "Now: 2024-01-10",
        "12 months earlier",
        "Grown: +",
        "same side and site",
    ):
        assert words in text


@needs_shared
def test_slow_growth_in_a_real_bone_shows_through_a_chain_of_results(tmp_path):
    prior = None
    for number in (1, 2, 3):
        scans = DATA / "inserted_lesions" / f"visit_{number}"
        result = examine(scans / "t1.nrrd", scans / "truth.nrrd", 2020 + number, prior)
        result.save(prior := tmp_path / str(number))
        shutil.rmtree(tmp_path / str(number - 1), ignore_errors=True)
    assert [change.verdict for change in result.follow_up.visits] == ["grown", "not_grown"]
    assert result.follow_up.total_growth_mm == pytest.approx(10.4, abs=1)
    assert result.recommendation.action == "refer"
    assert "Earlier: 2021-01-10" in pdf_text(prior / "report.pdf")


@pytest.mark.parametrize("years", [(2021, 2022), (2022, 2021), (2021, "chained", 2022), ("chained",)])
def test_every_prior_counts_once_in_any_order(chondroid, tmp_path, years):
    callipers(30, 2021).save(tmp_path / "2021")
    callipers(34.5, 2022).save(tmp_path / "2022")
    callipers(34.5, 2022, tmp_path / "2021").save(tmp_path / "chained")
    sizes = [
        f"--set={entry}" for entry in ("length_mm=39", "width_mm=15", "depth_mm=12", "exam_date=2023-01-10")
    ]
    chondroid(
        "grade", *sizes, *(f"--prior={tmp_path / str(year)}" for year in years), "--out", tmp_path / "now"
    )
    result = read_result(tmp_path / "now")
    assert [visit["case_id"] for visit in result["history"]] == ["2021", "2022"]
    assert (result["follow_up"]["verdict"], result["follow_up"]["mm_per_year"]) == (
        "grown",
        pytest.approx(4.5, 0.01),
    )


def test_a_size_from_an_old_report_stays_in_the_history(tmp_path):
    callipers(34, 2022, earlier_sizes="2019-06-01: 1.2 x 3 x 1.5 cm").save(tmp_path / "2022")
    follow_up = callipers(37, 2023, tmp_path / "2022").follow_up
    assert (follow_up.verdict, follow_up.earlier_date, follow_up.total_growth_mm) == (
        "grown",
        "2019-06-01",
        7,
    )
    with pytest.raises(InputError, match=r"old report is dated 2024-01-01, which is later"):
        callipers(34, 2022, earlier_sizes="2024-01-01: 30 x 15 x 12")


def test_images_pass_through_a_visit_with_callipers_alone(bone, prior, tmp_path):
    callipers(30, 2024, prior).save(tmp_path / "2024")
    shutil.rmtree(prior)
    assert [visit.aligned for visit in examine(*bone, 2025, tmp_path / "2024").history] == [True, None]


def test_another_limb_further_back_in_the_chain_is_refused(tmp_path):
    callipers(30, 2021).save(tmp_path / "2021")
    callipers(30, 2022, tmp_path / "2021", side="").save(tmp_path / "2022")
    with pytest.raises(InputError, match="side is left and this one's is right"):
        callipers(30, 2023, tmp_path / "2022", side="right")


def test_more_visits_than_the_limit_are_refused():
    with pytest.raises(InputError, match="51 earlier visits"):
        callipers(30, 2023, earlier_sizes=";".join(f"{year}-01-01: 30x15x12" for year in range(1960, 2011)))


def test_an_outline_in_doubt_at_either_visit_is_not_called_stable(bone, prior, tmp_path):
    doubted = examine(*bone, 2024, prior, outline_source="click", outline_doubts=("It may have leaked.",))
    assert (doubted.follow_up.verdict, doubted.recommendation.action) == ("uncertain", "incomplete")
    doubted.save(tmp_path / "2024")
    assert examine(bone[0] + 1, bone[1], 2025, tmp_path / "2024").follow_up.verdict == "uncertain"


def test_a_folder_of_the_first_release_brings_its_doubts_and_the_visit_before_it(tmp_path):
    old = shutil.copytree(RELEASED, tmp_path / "old")
    content = json.loads((old / "result.json").read_bytes())
    sizes = {"length_mm": 20, "width_mm": 15, "depth_mm": 12, "volume_ml": 2.0, "lower_bound": False}
    content["follow_up"] = {"verdict": "grown", "earlier_case_id": "first", "earlier_date": "2001-01-01"}
    content["follow_up"] |= {"earlier": sizes, "slice_mm": 3.0, "unconfirmed": ["side"]}
    content["fields"] |= {"side": "left", "site": "distal_femur"}
    content["provenance"]["patient_id"] = "p17"
    content["reasons"] = ["Hardly any bright marrow borders the one-click outline. Check it on every slice."]
    (old / "result.json").write_text(json.dumps(content))
    first, second = read_history([old], api.Result(case_id="now", phantom=True), None).visits
    assert (first.case_id, first.measurements.length_mm, first.measurements.doubted) == ("first", 20, False)
    assert (first.fields.side, first.fields.site, first.provenance.patient_id) == (
        None,
        "distal_femur",
        "p17",
    )
    assert (second.measurements.doubted, second.measurements.slice_mm > 1) == (True, True)


def test_a_scan_is_not_compared_with_itself(bone, tmp_path):
    examine(*bone, 2023).save(tmp_path)
    with pytest.raises(InputError, match="the very scan"):
        examine(*bone, 2024, tmp_path)


def test_sizes_are_still_compared_when_the_images_cannot_be_aligned(prior):
    mask = solid("ellipsoid", (60, 25, 22))
    noise = Grid.of(mask).image_from(np.random.default_rng(0).normal(size=mask.GetSize()[::-1]))
    result = examine(noise, mask, 2024, prior)
    assert (result.follow_up.total_growth_mm > 6, result.follow_up.aligned) == (True, False)
    assert "nothing confirms that it is the same patient's" in result.warnings[1]


def test_no_header_of_the_scan_is_kept(prior):
    assert not any(b"Testname" in (prior / name).read_bytes() for name in KEPT_FILES)


def test_an_examination_with_no_outline_is_not_compared_but_its_signs_are():
    result = result_of(cleared(scalloping_arc_deg=20), history=[visit(sized(30))])
    assert (result.follow_up.verdict, result.recommendation.action) == ("not_compared", "refer")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("result.json", "{", "no readable result"),
        ("result.json", "[]", "no readable result"),
        ("result.json", json.dumps({"format": 2, "measurements": None}), "later release"),
        ("result.json", json.dumps({"format": 1, "measurements": {}}), "lacks 'case_id'"),
        ("result.json", json.dumps(result_of().to_json()), "was not measured"),
        (KEPT_FILES[0], "", "missing or damaged"),
    ],
    ids=range(6),
)
def test_an_unusable_earlier_folder_is_refused_with_its_cause(prior, name, content, cause):
    (prior / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        callipers(30, 2024, prior)


@needs_shared
def test_an_earlier_scan_is_outlined_at_its_own_size_and_stays_in_doubt(tmp_path):
    today, then = (DATA / "inserted_lesions" / name for name in ("tib_cortex", "tib_before"))
    earlier = lying_elsewhere(sitk.ReadImage(then / "t1.nrrd"))
    draft = api.outline_earlier(api.Case({"t1": today / "t1.nrrd"}, today / "truth.nrrd"), earlier)
    truth = sitk.GetArrayFromImage(sitk.ReadImage(then / "truth.nrrd")) > 0
    found = sitk.GetArrayFromImage(draft.mask) > 0
    assert 2 * (truth & found).sum() / (truth.sum() + found.sum()) > 0.8
    assert examine(earlier, draft.save(tmp_path), 2023).measurements.doubted


def test_an_earlier_scan_that_cannot_serve_is_refused(chondroid, bone, tmp_path):
    today = case_arguments(tmp_path / "in", {"t1": bone[0]}, bone[1])
    noise = Grid.of(bone[0]).image_from(np.random.default_rng(0).normal(size=bone[0].GetSize()[::-1]))
    for image, cause in ((noise, "does not align"), (bone[0], "today's own scan")):
        sitk.WriteImage(image, tmp_path / "earlier.nrrd")
        outcome = chondroid(
            "outline-earlier", *today, "--earlier", tmp_path / "earlier.nrrd", "--out", tmp_path / "o"
        )
        assert (outcome.exit_code, cause in outcome.summary) == (2, True)
    with pytest.raises(InputError, match="no outline"):
        api.outline_earlier(api.Case({"t1": bone[0]}), noise)


@pytest.mark.parametrize(
    ("header", "cause"), [({"PatientID": "other"}, "different patients"), ({"Laterality": "R"}, "both sides")]
)
def test_an_earlier_series_of_another_patient_or_limb_is_not_outlined(tmp_path, header, cause):
    write_series(tmp_path / "today", textured(), Laterality="L")
    write_series(tmp_path / "then", textured(1), **header)
    with pytest.raises(InputError, match=cause):
        api.outline_earlier(api.Case({"t1": tmp_path / "today"}, balls((30, 30, 33, 12))), tmp_path / "then")


@needs_shared
def test_where_the_earlier_scan_shows_no_lesion_the_draft_says_that_it_is_a_copy():
    today = DATA / "inserted_lesions" / "visit_1"
    image, mask = sitk.ReadImage(today / "t1.nrrd"), sitk.ReadImage(today / "truth.nrrd") > 0
    values, near = (
        sitk.GetArrayFromImage(image),
        sitk.GetArrayFromImage(sitk.BinaryDilate(mask, (2, 2, 1))) > 0,
    )
    values[near] = np.percentile(values[near], 95)  # as bright as the marrow about it
    draft = api.outline_earlier(api.Case({"t1": image}, mask), Grid.of(image).image_from(values))
    assert "a copy of the later one" in draft.doubts[0]
