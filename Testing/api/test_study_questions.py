"""What reviewers ask of a study: honest claims, rivals on the same patients, stability and sample size."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.api import Logit, add_constant
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint

import chondroid as api
from chondroid.api.tables import with_outlines
from chondroid.cohort.cohort_sheet import Cohort
from chondroid.training.statistics.paired import mcnemar_p, net_benefit_gain
from support.learning import CLASSES
from support.studies import QUICK_RECIPE, as_table, binary, feature_sheet, read_study, run_study

SIZES = (40, 14, 12)
TRUTH = np.repeat(np.arange(3), SIZES)
SHEET = feature_sheet(SIZES, signal=1.2)
NO_SIGNS = dict.fromkeys(("expansion", "periosteal_reaction", "soft_tissue_mass"), "no")


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    path = tmp_path_factory.mktemp("recipe") / "quick.yaml"
    path.write_text(QUICK_RECIPE)
    return path


@pytest.fixture(scope="module")
def other(recipe):
    return api.train(feature_sheet(SIZES, signal=1.2, seed=1), recipe=recipe, name="South", folds=2).model


def with_opinions(sheet):
    random = np.random.default_rng(1)
    read = np.where(random.random(len(TRUTH)) < 0.5, TRUTH, 0)
    return sheet.assign(
        radiologist=np.array(["Enchondroma", "ACT", "CS grade 2"])[read],
        likert=np.clip(TRUTH * 2 + 1 + random.integers(-1, 2, len(TRUTH)), 1, 5),
        age=50,
        site="distal_femur",
        length_mm=random.uniform(20, 60, len(TRUTH)),
        scalloping_arc_deg=np.where(random.random(len(TRUTH)) < 0.2 + 0.3 * TRUTH, 90, 0),
        cortical_breach=np.where(random.random(len(TRUTH)) < 0.25 * TRUTH, "yes", "no"),
        **NO_SIGNS,
    )


@pytest.fixture(scope="module")
def study(recipe, other):
    against = ["radiologist", "likert", "bactip", "signs", other]
    return api.train(with_opinions(SHEET), recipe=recipe, against=against, learning_curve=True, margin=0.15)


def test_a_study_leads_with_the_cancers_called_benign_and_each_grades_sensitivity(study):
    missed = study.content["missed"]
    assert study.summary.startswith(f"{missed['count']:g} of 26 cancers called benign on average")
    assert "Sensitivity: enchondroma" in study.summary.splitlines()[0]
    summary = study.model.summary()
    assert (summary.calls, summary.evidence) == (
        study.content["calls"],
        "stratified 5-fold cross-validation, 3 times",
    )
    assert list(study.content["withheld"]["plausible_by_class"]) == list(CLASSES)


def test_one_random_split_is_shown_beside_the_claim_and_is_no_part_of_it(recipe, study):
    split = api.train(with_opinions(SHEET).drop(columns="likert"), recipe=recipe, test_share=0.2)
    assert split.model.summary().metrics == split.metrics == study.metrics
    assert sum(map(sum, split.content["random_split"]["confusion"])) == 13


def test_each_rival_is_compared_on_each_question_that_it_answers(study, tmp_path):
    found = [(each["second"], list(each["measures"])) for each in study.content["against"]]
    rates = ["auc", "sensitivity", "specificity"]
    assert found == [
        *[("radiologist", rates)] * 2,
        *[("likert", ["auc"])] * 2,
        ("BACTIP", rates),
        *[("South", rates)] * 2,
        *[("Signs alone", rates)] * 2,
    ]
    assert "likert" not in [each["feature"] for each in study.content["selection"]["features"]]
    study.save(tmp_path)
    assert {"against_net_benefit.svg", "learning_curve.svg", "patients_needed.csv"} <= {
        path.name for path in tmp_path.glob("*/*")
    }


def test_the_rivals_figures_are_their_own(study):
    sheet, (reader, *_, bactip, _, _, signs, _) = with_opinions(SHEET), study.content["against"]
    expected = np.mean(sheet["radiologist"][TRUTH > 0] != "Enchondroma")
    assert reader["measures"]["sensitivity"]["second"]["value"] == pytest.approx(expected)
    assert reader["measures"]["sensitivity"]["p"] < 0.05
    refers = (sheet["cortical_breach"] == "yes") | (
        (sheet["length_mm"] >= 40) & (sheet["scalloping_arc_deg"] >= 36)
    )
    assert bactip["measures"]["sensitivity"]["second"]["value"] == pytest.approx(refers[TRUTH > 0].mean())
    assert signs["auc_gain"]["low"] > 0


def test_a_model_of_noise_adds_nothing_to_the_signs(recipe):
    sheets = [with_opinions(feature_sheet(SIZES, signal=0, seed=seed)) for seed in range(4)]
    studies = [
        api.train(sheet.drop(columns="likert"), recipe=recipe, against="signs", folds=3) for sheet in sheets
    ]
    assert np.mean([study.content["against"][0]["auc_gain"]["value"] for study in studies]) < 0.02


def test_validate_compares_too_and_takes_words_and_categories(chondroid, other, tmp_path):
    other.save(tmp_path / "south.chondroid")
    sheet = with_opinions(SHEET).assign(
        verdict=np.where(TRUTH == 2, "Malignant", "benign"), bactip=np.array(["IA", "IIC", ""])[TRUTH]
    )
    against = ("--against", "verdict", "--against", "bactip", "--against", "signs")
    outcome = run_study(
        chondroid, "validate", sheet, tmp_path / "out", "--model", tmp_path / "south.chondroid", *against
    )
    assert outcome.exit_code == 0, outcome.summary
    verdict, bactip, signs, _ = read_study(tmp_path / "out")["against"]
    assert verdict["measures"]["sensitivity"]["second"]["value"] == pytest.approx(12 / 26)
    assert (bactip["patients"], signs["first"]) == ({"no": 40, "yes": 14}, "Signs and model")


@pytest.mark.parametrize(
    ("against", "message"),
    [
        ("radiolgist", "is not a column, a model file"),
        ("remark", "holds unsure"),
        ("bactip", "gives none of these"),
        ("signs", "No sign was assessed"),
        ("blank", "is empty"),
    ],
)
def test_a_rival_that_cannot_be_compared_is_refused(recipe, against, message):
    with pytest.raises(api.InputError, match=message):
        api.train(SHEET.assign(remark="unsure", blank=""), recipe=recipe, against=against)


def test_a_rival_model_is_never_scored_on_its_own_patients(recipe, other):
    with pytest.raises(api.InputError, match="trained on these very patients"):
        api.train(feature_sheet(SIZES, signal=1.2, seed=1), recipe=recipe, against=other)


def test_mcnemars_test_and_net_benefit_are_the_textbooks():
    truth, first, second = np.random.default_rng(0).random((3, 80)) < [[0.5], [0.8], [0.5]]
    table = pd.crosstab(first[truth], second[truth])
    assert mcnemar_p(binary(truth, first), binary(truth, second), 1) == pytest.approx(mcnemar(table).pvalue)
    thrice = [
        binary(np.tile(truth, 3), np.tile(each, 3), np.tile(np.arange(80), 3)) for each in (first, second)
    ]
    assert mcnemar_p(*thrice, 1) == pytest.approx(mcnemar(table).pvalue)
    own, _, gain = net_benefit_gain(binary(truth, first), first, second, 0.2)
    assert own == pytest.approx(np.mean(first & truth) - np.mean(first & ~truth) / 4)
    assert net_benefit_gain(thrice[0], np.tile(first, 3), np.tile(second, 3), 0.2)[2] == pytest.approx(gain)


def test_telling_features_are_selected_in_every_split_and_noise_is_not(study):
    shares = {each["feature"]: each["share"] for each in study.content["selection"]["features"]}
    assert [shares[f"feature_{letter}"] for letter in "abc"] == [1, 1, 1]
    assert 0.6 <= study.content["selection"]["overlap"] < 1


def test_the_learning_curve_and_the_patients_needed(study):
    assert [each["training_patients"] for each in study.content["learning_curve"]] == pytest.approx(
        [13, 26, 40, 53], abs=1
    )
    high = study.content["sample_size"]["classes"]["grade_2_3"]
    rate, effective = (
        (study.content["calls"]["grade_2_3"]["sensitivity"]["value"] * 12 + 2) / 16,
        high["needed"] / 1.5,
    )
    assert np.ptp(proportion_confint(rate * effective, effective, method="wilson")) == pytest.approx(
        0.3, abs=0.01
    )
    assert high["more"] == high["needed"] - 12


def test_the_nomograms_odds_ratios_have_walds_intervals(tmp_path):
    random, recipe = np.random.default_rng(0), tmp_path / "signs.yaml"
    recipe.write_text("{families: [radiomics, signs], classifiers: [logistic], combine: nomogram}")
    sheet = feature_sheet((100, 100), signal=0)
    breach = random.random(200) < np.repeat([0.2, 0.6], 100)
    study = api.train(sheet.assign(cortical_breach=np.where(breach, "yes", "no")), recipe=recipe, folds=2)
    study.save(tmp_path / "out")
    row = pd.read_csv(tmp_path / "out" / "study_files" / "coefficients.csv").iloc[1]
    expected = np.exp(Logit(np.repeat([0, 1], 100), add_constant(1.0 * breach)).fit(disp=False).conf_int()[1])
    assert row[["Odds ratio low", "Odds ratio high"]].tolist() == pytest.approx(expected, rel=0.06)


def test_cases_that_are_left_out_are_counted_by_true_grade(recipe):
    study = api.train(
        SHEET.assign(fracture=np.where(np.arange(66) >= 62, "yes", "no")), recipe=recipe, folds=2
    )
    assert "4 cases left out (Grade 2-3: 4)" in study.summary
    table = as_table(SHEET).excluding({"s0-065": "It failed."})
    assert "1 case left out (Grade 2-3: 1)" in api.train(table, recipe=recipe, folds=2).summary


def test_a_segmenter_that_masks_override_is_never_passed_over_in_silence(recipe):
    cohort = Cohort.of([api.Case(images={"t1": "t1.nrrd"}, mask=mask) for mask in ("mask.nrrd", None)])
    kept, [warning] = with_outlines(cohort, "teaching", None)
    assert (kept, "did not outline 1 of the 2 cases" in warning) == (cohort, True)
    outlined, warnings = with_outlines(cohort, "teaching", "segmenter")
    assert ([row.case.mask for row in outlined.rows], warnings) == ([None, None], ())
    with pytest.raises(api.InputError, match="Give --segmenter"):
        with_outlines(cohort, None, "segmenter")
    assert "segmenter was not used" in api.train(SHEET, recipe=recipe, folds=2, segmenter="teaching").summary
