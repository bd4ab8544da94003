"""The worker starts on a lesion before Grade is pressed."""

import numpy as np
import pytest

from chondroid import worker as engine
from chondroid.contract.messages import Mailbox
from chondroid.contract.requests import GradeRequest
from chondroid.storage import weights
from chondroid.storage.session import Session

_IMAGE_WORK = {"Reading", "Aligning"}


@pytest.fixture
def panel(window, nodes):
    panel = window.panel("grade")
    window.pause()
    panel.lesion.model = "teaching"
    window.choose(panel.ui.outlineCombo, panel.ui.outlineCombo.itemText(1))
    return panel


def _let_it_start(window, panel):
    worker = panel.logic.workers.warm
    panel.ahead.stop()
    panel.ahead.quiet_seconds = 0
    panel.refresh()
    window.run_until(lambda: worker.works_ahead)
    return worker


def _grade(panel):
    stages = set()
    result = panel.logic.grade(panel.lesion, wait=False).wait(lambda progress: stages.add(progress.stage))
    return result, stages


def test_grade_finds_the_images_done_and_still_reads_the_checklist(window, panel, nodes):
    # So that nothing which an earlier test left in the worker's memory is of this scan.
    nodes.t1.SetOrigin([mm + 1e-5 for mm in nodes.t1.GetOrigin()])
    worker = _let_it_start(window, panel)
    window.run_until(lambda: not worker.works_ahead)
    assert panel.logic.result(panel.lesion) is None
    assert not window.message(panel.activity)
    assert "Traceback" not in worker.process.last_lines(50)
    assert not list(worker._mailbox.folder.rglob("*.nrrd"))
    window.click(panel.fields.signs["oedema"]["yes"])
    assert not worker.works_ahead
    result, stages = _grade(panel)
    assert not stages & _IMAGE_WORK
    assert not any(stage.startswith("Checking") for stage in stages)
    assert result["stability"]
    assert result["fields"]["signs"]["oedema"]


def test_an_outline_that_changed_afterwards_is_measured_as_it_is_now(window, panel, nodes):
    from ChondroidGradingLib.scene.voxels import Voxels, segment_voxels, volume_voxels

    worker = _let_it_start(window, panel)
    window.run_until(lambda: not worker.works_ahead)
    panel.ahead.quiet_seconds = 3600
    before = segment_voxels(*panel.lesion.outline).cropped
    half = Voxels(before.values[:, : before.values.shape[1] // 2], before.to_world)
    segment = nodes.outline.GetSegmentation().GetSegment(panel.lesion.outline[1])
    segment.AddRepresentation("Binary labelmap", half.as_labelmap())
    nodes.outline.Modified()
    result, stages = _grade(panel)
    voxel_ml = abs(float(np.linalg.det(volume_voxels(nodes.t1).to_world))) / 1000
    assert "Aligning" in stages
    assert result["measurements"]["volume_ml"] == pytest.approx(half.values.sum() * voxel_ml, rel=0.1)


def test_a_request_takes_the_same_worker_and_the_work_ahead_then_starts_again(window, panel):
    worker = _let_it_start(window, panel)
    assert panel.logic.command("doctor", "--only", "python")["checks"][0]["ok"]
    assert panel.logic.workers.warm is worker
    panel.refresh()
    window.run_until(lambda: worker.works_ahead)


@pytest.mark.parametrize("leave", ["module", "scene"])
def test_leaving_ends_it_and_no_copy_of_a_scan_stays(window, panel, leave):
    import slicer

    worker = _let_it_start(window, panel)
    window.select_module("SegmentEditor") if leave == "module" else slicer.mrmlScene.Clear()
    window.pause()
    assert not worker.works_ahead
    window.run_until(lambda: not list(worker._mailbox.folder.glob("*/*.nrrd")))


def test_a_scan_that_would_hold_slicer_up_waits_for_grade(panel, monkeypatch):
    from ChondroidGradingLib.actions import ahead

    assert ahead.inputs(panel.lesion)
    monkeypatch.setattr(ahead, "LARGEST_SCAN_MB", 0.01)
    assert ahead.inputs(panel.lesion) is None


@pytest.fixture
def ahead(tmp_path, phantoms, monkeypatch):
    monkeypatch.setenv("CHONDROID_CACHE", str(tmp_path / "cache"))
    ahead, case = Mailbox(tmp_path).new_ahead(), phantoms.case
    request = GradeRequest(
        images={"t1": case["t1"]}, masks={"": case["mask"]}, model="teaching", out=ahead.folder / "out"
    )
    ahead.send_request(request, ahead.folder)
    return ahead


def test_it_gives_way_in_the_middle_of_the_features_and_keeps_what_is_whole(ahead, monkeypatch):
    import SimpleITK as sitk

    from chondroid.features import extraction

    cut, session = extraction.radiomics_input, Session()
    threads = sitk.ProcessObject.GetGlobalDefaultNumberOfThreads()
    monkeypatch.setattr(extraction, "radiomics_input", lambda *given: ahead.ask_to_stop() or cut(*given))
    engine.work_ahead(ahead, session)
    assert "lesion" in session._kept
    assert "features" not in session._kept
    assert not ahead.folder.exists()
    assert sitk.ProcessObject.GetGlobalDefaultNumberOfThreads() == threads


def test_the_feature_table_is_kept_with_its_files_until_the_outline_changes(phantoms, tmp_path):
    import SimpleITK as sitk

    import chondroid

    session, mask = Session(), sitk.ReadImage(phantoms.case["mask"])

    def graded(name, mask):
        case = chondroid.Case({"t1": phantoms.case["t1"]}, mask)
        found = chondroid.grade(case, feature_table=True, session=session)
        found.save(tmp_path / name)
        files = [tmp_path / name / "features.csv", *(tmp_path / name).glob("prepared/*")]
        return found._evidence.feature_sheet, {path.name: path.read_bytes() for path in files}

    (sheet, files), (same_sheet, same_files) = graded("first", mask), graded("again", mask)
    assert same_sheet is sheet
    assert same_files == files
    _, others = graded("grown", sitk.BinaryDilate(mask, [1, 1, 0]))
    assert {name for name in files if others[name] != files[name]} == {"features.csv", "t1_mask.nrrd"}
    chondroid.grade(
        chondroid.Case({"t1": phantoms.case["t1"]}, mask), feature_table=True, session=session
    ).save(tmp_path / "bare", prepared=False)
    assert (tmp_path / "bare/features.csv").read_bytes() == files["features.csv"]
    assert not (tmp_path / "bare/prepared").exists()


def test_it_never_downloads(ahead, monkeypatch):
    downloads = []
    monkeypatch.setattr(weights.Pretrained, "find", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *given, **_: downloads.append(given))
    monkeypatch.setattr(engine, "answer", lambda *_: weights.EFFICIENTNET.fetch())
    engine.work_ahead(ahead, Session())
    assert not downloads


def test_a_bug_in_it_is_logged_and_does_not_end_the_worker(ahead, monkeypatch, capsys):
    monkeypatch.setattr(engine, "answer", lambda *_: 1 / 0)
    engine.work_ahead(ahead, Session())
    assert "ZeroDivisionError" in capsys.readouterr().err
    assert not ahead.folder.exists()
