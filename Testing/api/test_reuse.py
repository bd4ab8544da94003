"""What a session or a batch reuses, and what it must not."""

import shutil

import pytest
from pydicom import dcmread

import chondroid as api
from chondroid.api.grade import Keys
from chondroid.api.reading import scans_of
from chondroid.imaging.fingerprint import series_digests
from support.dicom import write_series
from support.pipeline import balls, save, textured

MASK = balls((30, 30, 33, 12))


def read(session, *arguments, **options):
    case = api.Case(*arguments, **options)
    return scans_of(case, series_digests(case.images), session)


def test_a_batch_files_its_objects_again_when_only_the_dicom_source_changes(tmp_path):
    for patient in ("A", "B"):
        write_series(tmp_path / patient, textured(), PatientID=patient)
    files = {"t1": save(tmp_path, "t1.nrrd", textured())}, save(tmp_path, "mask.nrrd", MASK)
    for patient in ("A", "B"):
        case = api.Case(*files, case_id="one", dicom={"t1": tmp_path / patient})
        api.grade_cohort([case], out=tmp_path / "out", jobs=1)
        assert dcmread(tmp_path / "out/one/outline.seg.dcm").PatientID == patient


def test_a_result_depends_on_the_earlier_visits_pictures(tmp_path):
    api.grade(api.Case({"t1": textured()}, MASK)).save(tmp_path)
    case = api.Case({"t1": textured(1)}, MASK, prior=tmp_path)
    before = Keys.of(case, None, None, True, None).result
    shutil.copy(tmp_path / "follow_up/mask.nrrd", tmp_path / "follow_up/image.nrrd")
    assert Keys.of(case, None, None, True, None).result != before


def test_a_scan_is_read_once_for_any_prompts_and_for_grading(session):
    images = {"t1": textured(), "t2fs": textured(1)}
    first = read(session, {"t1": images["t1"]}, points_ras_mm=[(-30, -30, 33)])["t1"]
    assert read(session, {"t1": images["t1"]}, points_ras_mm=[(-31, -30, 33)])["t1"] is first
    graded = api.grade(api.Case(images, MASK), session=session)
    assert graded._evidence.lesion.views["t1"].scan is first
    assert read(session, {**images, "t1": textured(2)})["t1"] is not first


def test_a_series_with_a_hole_is_checked_again_for_another_outline(session, tmp_path):
    write_series(tmp_path, textured())[19].unlink()
    assert read(session, {"t1": tmp_path}, MASK)["t1"] is read(session, {"t1": tmp_path}, MASK)["t1"]
    with pytest.raises(api.InputError, match="in or beside the lesion"):
        read(session, {"t1": tmp_path}, balls((30, 30, 50, 12)))
