"""The grade follows cut-offs, in new model files and in released ones."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import beta

from chondroid.contract.errors import InputError
from chondroid.contract.model_claims import (
    calls_sentence,
    cutoff_sentences,
    misses_sentences,
    overcall_sentences,
)
from chondroid.model.conformal import most_missed
from chondroid.model.decision import called_classes, prevalence_cutoffs
from chondroid.model.model_file import load_model, read_summary
from chondroid.model.scope import Scope
from chondroid.training.fitting import fit_recipe
from support.learning import CLASSES, QUICK, labels_of, make_table, recipe_from
from support.simulated_cohorts import PAPER_MIX, WORLDS, World, default_model

WORLD = WORLDS["few features"]
NEW = WORLD.cohort((1180, 510, 360), 2)
TRUTH = labels_of(NEW)
RELEASED = Path(__file__).parents[1] / "released" / "stored" / "models"
PHRASES = dict(zip(CLASSES, ("enchondroma", "grade 1", "grade 2-3"), strict=True))


@pytest.fixture(scope="module")
def model():
    return default_model(WORLD)


def fit(text, sizes=PAPER_MIX, classes=CLASSES, ordinal=True, seed=1):
    recipe = recipe_from(f"{{classifiers: [logistic: {{c: 0.1}}], {text}}}")
    return fit_recipe(recipe, WORLD.cohort(sizes, seed), classes, ordinal, 0)


def test_the_grade_is_the_highest_step_that_reaches_its_cutoff():
    probabilities = np.array([[0.9, 0.07, 0.03], [0.75, 0.2, 0.05], [0.7, 0.2, 0.1], [0.85, 0.05, 0.1]])
    assert called_classes(probabilities, (0.2, 0.1)).tolist() == [0, 1, 2, 2]


@pytest.mark.parametrize("sizes", [PAPER_MIX, (10, 10, 10), (5, 15, 80), (20, 80), (5, 5, 5, 85)])
def test_by_default_it_is_never_below_the_likeliest_class(sizes):
    probabilities = np.random.default_rng(0).dirichlet(np.ones(len(sizes)), 2000)
    assert (called_classes(probabilities, prevalence_cutoffs(sizes)) >= probabilities.argmax(axis=1)).all()


def test_at_the_papers_mix_the_rare_grades_are_found_and_the_probabilities_stay_calibrated(model):
    probabilities = model.fitted.predict(NEW.values)
    called = model.fitted.decide(probabilities)
    benign, grade_1, high = (np.mean(called[index == TRUTH] == 0) for index in range(3))
    assert (benign >= 0.65, grade_1 <= 0.35, high <= 0.05) == (True, True, True)
    assert np.mean(probabilities[TRUTH == 1].argmax(axis=1) == 0) > 0.5
    weights = (np.array(PAPER_MIX) / np.bincount(TRUTH))[TRUTH]
    assert np.average(probabilities, 0, weights) == pytest.approx(np.divide(PAPER_MIX, 147), abs=0.04)


def test_most_of_grade_1_is_spared_the_high_grade_and_most_high_grades_get_it(model):
    called = model.fitted.decide(model.fitted.predict(NEW.values))
    benign, grade_1, high = (np.mean(called[index == TRUTH] == 2) for index in range(3))
    assert (benign < 0.03, grade_1 < 0.35, high > 0.75) == (True, True, True)


def test_the_highest_grade_comes_with_how_often_the_one_below_was_given_it(model):
    def tested(share):
        return {"grade_1": {"patients": 17, "called_highest": {"value": share}}}

    summary = replace(model.summary(), calls=tested(0.24))
    [sentence] = overcall_sentences(summary, "grade_2_3", PHRASES)
    assert "also gave this grade to 24% of 17 patients with grade 1." in sentence
    assert "40%" in overcall_sentences(replace(summary, local_calls=tested(0.4)), "grade_2_3", PHRASES)[0]
    assert not overcall_sentences(summary, "grade_1", PHRASES)
    assert not overcall_sentences(replace(summary, calls=None), "grade_2_3", PHRASES)


def test_a_model_that_the_first_release_trained_here_is_not_validated_by_that(tmp_path, monkeypatch):
    monkeypatch.setenv("CHONDROID_DATA", str(tmp_path))
    released = load_model(RELEASED / "default.chondroid")
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / f"{released.digest}.json").write_text('{"metrics": null}')
    assert not released.summary().validated_here
    assert "not the grades that it gives" in released.summary().shortcomings[0]


def test_a_centre_gets_the_sensitivity_that_it_asks_for():
    found = []
    for seed in range(3, 9):
        fitted = fit("sensitivity: [0.95, 0.6]", (120, 40, 40), seed=seed)
        called = fitted.decide(fitted.predict(NEW.values))
        found.append([np.mean(called[step < TRUTH] > step) for step in (0, 1)])
    assert np.mean(found, axis=0) == pytest.approx([0.95, 0.6], abs=0.06)


def test_a_sensitivity_that_too_few_patients_cannot_support_says_what_they_do():
    [note] = [note for note in fit("sensitivity: 0.95").notes if "sensitivity" in note]
    assert "above Grade 1 takes 19 such patients, and there are 12" in note
    assert "supports 92%" in note


@pytest.mark.parametrize(
    ("wanted", "ordinal", "message"), [("[0.9, 0.9, 0.9]", True, "each of the 2"), (0.9, False, "order")]
)
def test_a_sensitivity_that_fits_no_step_is_refused(wanted, ordinal, message):
    with pytest.raises(InputError, match=message):
        fit(f"sensitivity: {wanted}", ordinal=ordinal)


def test_balancing_without_calibration_is_not_corrected_for_twice():
    assert fit("steps: [balance], calibrate: false").cutoffs["model"] == pytest.approx((1 / 2, 1 / 3))
    assert fit("calibrate: false").cutoffs["model"] == pytest.approx((29 / 147, (12 / 147 * 12 / 29) ** 0.5))


def test_a_released_file_gets_cutoffs_at_its_prevalence_and_a_nomogram_uses_its_own():
    summary = read_summary(RELEASED / "default.chondroid")
    assert summary.cutoffs == pytest.approx(prevalence_cutoffs(list(summary.class_counts.values())))
    fitted = load_model(RELEASED / "nomogram.chondroid").fitted
    high = fitted.cutoffs["combined"][1]
    around = np.array([[0, 1 - high + step, high - step] for step in (1e-6, -1e-6)])
    assert (fitted.cutoff_rule, fitted.decide(around).tolist()) == ("youden", [1, 2])


def test_a_grade_that_is_not_the_likeliest_is_explained(model):
    summary = replace(model.summary(), cutoffs=(0.2, 0.08))
    probabilities = dict(zip(CLASSES, (0.7, 0.25, 0.05), strict=True))
    [sentence] = cutoff_sentences(summary, probabilities, "grade_1", PHRASES)
    assert (
        "is enchondroma, but the chance of grade 1 or higher (30%) reaches the model's cut-off of 20%"
        in sentence
    )
    [lower] = cutoff_sentences(
        replace(summary, cutoffs=(0.2, 0.6)),
        dict(zip(CLASSES, (0.1, 0.4, 0.5), strict=True)),
        "grade_1",
        PHRASES,
    )
    assert "the chance of grade 2-3 (50%) is under the model's cut-off of 60%" in lower
    assert not cutoff_sentences(summary, probabilities, "enchondroma", PHRASES)


def test_the_plausible_classes_promise_only_what_their_patients_support(model):
    for patients, rank in ((12, 1), (29, 3), (118, 11), (2000, 200)):
        assert most_missed(patients) == pytest.approx(
            beta.ppf(0.95, rank, patients + 1 - rank) + 0.005, abs=0.005
        )
    [sentence] = misses_sentences(model.summary(), {"grade_2_3": "grade 2-3"})
    assert "up to 23% of cases of grade 2-3" in sentence


def test_a_class_that_was_never_tested_is_named_as_such():
    calls = {
        name: {"patients": count, "called_lowest": {"value": 0.8}}
        for name, count in zip(CLASSES, (50, 5, 0), strict=True)
    }
    assert calls_sentence(calls, PHRASES).startswith(
        "The share that it called enchondroma was an untested share with grade 2-3, 80% of 5"
    )


@pytest.mark.parametrize("rare", [3, 5])
def test_a_rare_class_is_not_out_of_scope_for_being_rare(rare):
    world = World(width=12, telling=12, signal=2)
    table, new = world.cohort((130, 0, rare), 1), world.cohort((0, 0, 50), 2)
    scope = Scope.of(table, list(table.values))
    rows = new.values.to_dict("records")
    assert np.mean([scope.features.distance(row) > scope.features.limit for row in rows]) > 0.8
    assert np.mean([bool(scope.reasons(row, None)) for row in rows]) < 0.1
    assert all(scope.reasons(row, None) for row in (-3 * new.values).to_dict("records"))


def test_classes_without_an_order_get_the_likeliest():
    fitted = fit_recipe(recipe_from(QUICK), make_table(width=4), CLASSES, False, 0)
    assert fitted.decide(np.array([[0.4, 0.25, 0.35]])).tolist() == [0]
