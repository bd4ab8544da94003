import json
import shutil

import pytest

from chondroid.contract.requests import TypedRequest
from chondroid.teaching.bundled import TEACHING_SEGMENTER
from support.studies import QUICK_RECIPE, feature_sheet


@pytest.fixture
def panel(window, tmp_path):
    panel = window.panel("train")
    feature_sheet().to_csv(tmp_path / "table.csv", index=False)
    window.browse(panel.ui.sheetEdit, tmp_path / "table.csv")
    window.browse(panel.ui.outEdit, tmp_path / "study")
    return panel


def test_a_trained_model_is_listed_validated_and_shared(window, panel, tmp_path):
    ui = panel.ui
    (tmp_path / "quick.yaml").write_text(QUICK_RECIPE)
    window.user.answers = [str(tmp_path / "quick.yaml")]
    window.click(ui.recipeButton)
    window.type(ui.nameEdit, "<i>North/1")
    window.click(ui.runButton)
    auc = json.loads((tmp_path / "study" / "study.json").read_bytes())["metrics"]["auc"]["value"]
    assert "<i>North/1, trained on 56 patients with cartilage tumours of bone" in window.text(ui.modelsLabel)
    assert f"AUC {auc:.2f}" in window.text(ui.modelsLabel)

    feature_sheet(seed=1).to_csv(tmp_path / "other.csv", index=False)
    window.browse(ui.sheetEdit, tmp_path / "other.csv")
    window.browse(ui.outEdit, tmp_path / "validation")
    window.choose(ui.studyCombo, "Validate a model on this cohort")
    window.click(ui.runButton)
    assert "Choose the model" in window.message(panel.activity)
    window.choose(ui.modelCombo, "_i_North_1")
    window.click(ui.runButton)
    assert (
        "Tested at this centre: The share that it called enchondroma was 0% of 14 with grade 2-3"
        in window.text(ui.modelsLabel)
    ), window.message(panel.activity)

    window.user.answers = [str(tmp_path / "study" / "model.chondroid")]
    window.click(ui.importModelButton)
    assert len(panel.logic.models()) == 2  # the same file is not kept twice

    window.browse(ui.outEdit, tmp_path / "adapted")
    window.choose(ui.studyCombo, "Adapt a model to this cohort")
    window.type(ui.nameEdit, "South")
    window.type(ui.sensitivityEdit, "0.9")
    window.click(ui.runButton)
    assert "whole percentage" in window.message(panel.activity)
    window.type(ui.sensitivityEdit, "90%")
    window.click(ui.runButton)
    assert "Before adapting" in window.message(panel.activity)
    assert "adapted to 56 more" in window.text(ui.modelsLabel)


def test_a_damaged_model_is_refused_and_not_kept(window, panel, tmp_path):
    (tmp_path / "damaged.chondroid").write_bytes(b"PK")
    window.user.answers = [str(tmp_path / "damaged.chondroid")]
    window.click(panel.ui.importModelButton)
    assert "damaged.chondroid" in window.message(panel.listing)
    assert panel.logic.models() == ["teaching"]


def test_a_segmenter_file_joins_the_other_panels_and_a_damaged_one_does_not(window, panel, tmp_path):
    (tmp_path / "north").mkdir()
    (tmp_path / "damaged.segmenter").write_bytes(b"PK")
    window.user.answers = [str(tmp_path / "damaged.segmenter")]
    window.click(panel.ui.importSegmenterButton)
    assert "damaged.segmenter" in window.message(panel.segmenting)
    assert panel.logic.segmenters() == ["teaching"]
    window.user.answers = [str(shutil.copy(TEACHING_SEGMENTER, tmp_path / "north" / "knee.segmenter"))]
    window.click(panel.ui.importSegmenterButton)
    window.choose(window.panel("cohort").ui.segmenterCombo, "north knee")


def test_every_study_and_every_option_is_one_that_the_engine_takes(window, panel, monkeypatch):
    """The studies themselves are tested with the engine."""
    from ChondroidGradingLib.engine.workers import Worker

    parsed = []
    run = Worker.run

    def parse_only(worker, request, working_folder=None):
        parsed.append(request)
        return run(worker, TypedRequest(words=["no-such-command"]), working_folder)

    monkeypatch.setattr(Worker, "run", parse_only)
    ui = panel.ui
    typed = {
        "classesEdit": "a,b",
        "idEdit": "id",
        "labelEdit": "y",
        "predictorsEdit": "oedema",
        "protocolEdit": "paper",
        "sensitivityEdit": "90, 95",
        "againstEdit": "reader 1, bactip",
    }
    for name, text in typed.items():
        window.type(getattr(ui, name), text)
    window.choose(ui.schemeCombo, "leave-one-out")
    window.click(ui.unorderedCheck)
    for study in ("Train a model", "Reliability across readers", "Compare feature sets and classifiers"):
        window.choose(ui.studyCombo, study)
        window.click(ui.runButton)
    window.choose(ui.presetCombo, "paper")
    window.choose(ui.studyCombo, "The main paper's whole study")
    window.click(ui.runButton)
    window.click(ui.trainSegmenterButton)
    window.type(ui.orientationEdit, "LPS")
    window.user.answers = ["results"]
    window.click(ui.importFolderButton)

    train, reliability, compare, paper, segmenter, imported = parsed
    assert (train.sensitivity, train.against) == ((0.9, 0.95), ("reader 1", "bactip"))
    assert (paper.recipe, paper.outlines, paper.preset) == ("hybrid", "segmenter", "paper")
    assert (train.classes, train.predictors, train.scheme, train.unordered) == (
        ("a", "b"),
        ("oedema",),
        "leave-one-out",
        True,
    )
    assert (train.recipe, compare.recipe, compare.label) == ("default", "hybrid", "y")
    assert (reliability.command, reliability.protocol) == ("reliability", "paper")
    assert (segmenter.command, segmenter.preset, imported.orientation) == ("segmenter train", "paper", "LPS")


def test_the_recipes_that_come_with_the_engine_are_offered(panel):
    combo = panel.ui.recipeCombo
    assert {"default", "hybrid"} <= {combo.itemText(index) for index in range(combo.count)}
