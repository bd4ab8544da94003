"""What a researcher types by mistake, and what a study of another disease says."""

import numpy as np
import pytest

import chondroid as api
from support.studies import feature_sheet

SHEET = feature_sheet((10, 10, 10)).assign(grade=np.random.default_rng(1).permutation([0, 1] * 15))
CASE = api.Case(case_id="a", fields={"length_mm": 30, "width_mm": 20, "depth_mm": 10})


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    recipe = tmp_path_factory.mktemp("recipe") / "quick.yaml"
    recipe.write_text("{steps: [scale], classifiers: [logistic]}")
    sheet = SHEET.assign(grade=SHEET["grade"].astype(str).mask(SHEET.index == 0))
    return api.train(sheet, recipe=recipe, classes=[0, 1], disease="lipomatous tumours", folds=3, jobs=1)


def test_a_study_of_noise_says_so_first_and_names_its_numbered_classes(noise):
    assert noise.summary.startswith("The model is not shown to be better than chance.")
    assert "called class 0" in noise.summary
    assert list(noise.excluded) == [SHEET["case_id"][0]]


def test_each_slip_is_told_what_to_give(noise, tmp_path):
    slips = {
        "given as TrainedStudy": lambda: api.grade(CASE, noise),
        "such as a study's": lambda: api.grade_cohort(SHEET, noise),
        "is a folder": lambda: api.validate(SHEET, tmp_path),
        "rows of features to grade_cohort": lambda: api.grade(SHEET.iloc[0], noise.model),
        "by their ids": lambda: api.Cohort.of([CASE]).without(CASE),
    }
    for remedy, slip in slips.items():
        with pytest.raises(api.InputError, match=remedy):
            slip()
    with pytest.raises(KeyError, match="has no case 0"):
        api.Cohort.of([CASE])[0]


def test_a_result_of_another_disease_does_not_speak_of_cartilage(noise):
    row = next(iter(api.grade_cohort(SHEET, noise.model)))
    assert "The model is for lipomatous tumours" in row.paragraph
    assert "taken to be a cartilage tumour" not in row.paragraph


def test_saving_a_result_as_a_cells_last_line_prints_one_line(tmp_path):
    assert len(repr(api.grade(CASE).save(tmp_path))) < 300
