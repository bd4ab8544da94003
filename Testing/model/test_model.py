"""Scope, conformal sets and explanations."""

import numpy as np
import pandas as pd
import pytest

from chondroid.features.protocol import load_protocol
from chondroid.model.conformal import class_thresholds, plausible_classes
from chondroid.model.descriptions import describe
from chondroid.model.feature_words import FEATURE_WORDS, TEXTURE_WORDS
from chondroid.model.shapley import shapley_values
from support.learning import CLASSES, as_table, columns_of, make_model, make_table

SITE = "proximal_tibia"
TRAINING = make_table(sizes=(60, 40, 30))
UNSEEN = make_table(sizes=(60, 40, 30), seed=1)


@pytest.fixture(scope="module")
def model():
    return make_model(TRAINING)


@pytest.fixture
def case():
    return UNSEEN.values.iloc[0].copy()


class TestScope:
    def test_cases_like_the_cohort_are_seldom_withheld(self, model):
        withheld = [
            bool(model.assess(row, SITE, explain=False).reasons) for _, row in UNSEEN.values.iterrows()
        ]
        assert np.mean(withheld) <= 0.1

    def test_features_far_from_the_cohort_are_withheld_and_not_explained(self, model, case):
        case[case.index.str.startswith("radiomics")] += 10
        assessment = model.assess(case, SITE)
        [reason] = assessment.reasons
        assert "unlike those of any grade" in reason
        assert not assessment.explanation

    def test_one_wild_feature_does_not_withhold_alone(self, model, case):
        case[model.fitted.columns[0]] = 1e12
        assert not model.assess(case, SITE).reasons

    def test_a_scan_that_looks_like_another_sequence_is_named(self, model, case):
        case[case.index.str.startswith("appearance__t2")] += 5
        [reason] = model.assess(case, SITE).reasons
        assert "The scan given as T2" in reason

    def test_a_case_with_none_of_the_models_sequences_is_withheld(self, model, case):
        case = case.drop(columns_of(UNSEEN, "t1") + columns_of(UNSEEN, "t2"))
        assessment = model.assess(case, SITE, sequences=["ct"])
        assert assessment.reasons == ["The model needs T1 or T2, and this case has none."]
        assert "The model does not use CT." in assessment.notes

    @pytest.mark.parametrize("nothing", [np.nan, np.inf, None])
    def test_one_missing_sequence_is_only_noted(self, model, case, nothing):
        assessment = model.assess({**case, **dict.fromkeys(columns_of(UNSEEN, "t2"), nothing)}, SITE)
        assert not assessment.reasons
        assert "The model can also use T2, which this case lacks." in assessment.notes
        assert not any("__t2__" in effect.feature for effect in assessment.explanation)

    @pytest.mark.parametrize(
        ("site", "withheld"), [("pelvis", True), ("other", True), (SITE, False), (None, False)]
    )
    def test_a_skeletal_group_absent_from_training_is_withheld(self, model, case, site, withheld):
        assert (
            any("part of the skeleton" in reason for reason in model.assess(case, site).reasons) == withheld
        )

    def test_a_model_of_a_plain_table_needs_one_of_its_columns_and_cannot_check_the_site(self):
        values = TRAINING.values.filter(like="radiomics__t1").rename(columns=lambda name: name[-8:])
        assessment = make_model(as_table(values, TRAINING.facts["grade"])).assess({}, "pelvis")
        assert assessment.reasons == ["This case has none of the features that the model uses."]
        assert "trained without sites" in assessment.notes[0]


class TestConformal:
    def thresholds(self, scores, patients=None):
        held_out = pd.DataFrame({"a": scores}, index=[f"case-{row}" for row in range(len(scores))])
        return class_thresholds(held_out, as_table(held_out, "a" * len(scores), patients), ("a",))

    @pytest.mark.parametrize(("patients", "rank"), [(8, 0), (9, 1), (18, 1), (19, 2), (99, 10)])
    def test_the_threshold_is_the_finite_sample_rank(self, patients, rank):
        assert self.thresholds(np.arange(patients, 0, -1) / 100) == pytest.approx([rank / 100])

    def test_a_patient_with_many_lesions_counts_once(self):
        assert self.thresholds(np.linspace(0.1, 0.9, 24), patients=np.arange(24) // 3) == [0]

    def test_ordered_classes_form_a_run_that_holds_the_grade(self):
        probabilities, thresholds = np.array([0.5, 0.1, 0.4]), np.array([0.6, 0.2, 0.3])
        assert plausible_classes(probabilities, thresholds, 0, ordinal=True) == [0, 1, 2]
        assert plausible_classes(probabilities, thresholds, 0, ordinal=False) == [0, 2]

    def test_each_class_is_covered_however_rare(self):
        covered, sizes = {name: [] for name in CLASSES}, []
        for seed in range(8):
            model = make_model(make_table(sizes=(100, 25, 20), signal=0.8, width=4, seed=seed))
            unseen = make_table(sizes=(40, 40, 40), signal=0.8, width=4, seed=100 + seed)
            for row, truth in zip(unseen.values.to_dict("records"), unseen.facts["grade"], strict=True):
                plausible = model.assess(row, None, explain=False).plausible
                covered[truth].append(truth in plausible)
                sizes.append(len(plausible))
        assert min(np.mean(hits) for hits in covered.values()) > 0.86
        assert np.mean(sizes) < 2.3

    def test_a_class_too_small_to_rule_out_is_always_plausible_and_the_note_says_why(self):
        table = make_table(sizes=(40, 20, 8), signal=3)
        benign = table.values[table.facts["grade"] == "enchondroma"].iloc[0]
        assessment = make_model(table).assess(benign, None)
        assert (assessment.grade, assessment.plausible) == ("enchondroma", list(CLASSES))
        assert "can never rule out" in assessment.notes[0]


class TestExplanation:
    def test_shapley_values_are_exact_for_sums_and_pairs(self):
        def function(rows):
            return 2 * rows[:, 0] + rows[:, 1] * rows[:, 2]

        assert shapley_values(function, np.array([1.0, 2, 3, 4]), np.zeros((1, 4))) == pytest.approx(
            [2, 3, 3, 0]
        )

    def test_the_feature_that_was_raised_comes_first_with_its_spread_by_class(self, model):
        case = TRAINING.values[TRAINING.facts["grade"] == "grade_1"].median()
        raised = model.fitted.importance().index[0]
        case[raised] += 6
        assessment = model.assess(case, SITE)
        first = assessment.explanation[0]
        assert assessment.grade == "grade_2_3"
        assert (first.feature, first.value) == (raised, case[raised])
        assert first.effect > 0
        medians = TRAINING.values[raised].groupby(TRAINING.facts["grade"]).median()
        assert {name: centiles[2] for name, centiles in first.spread.items()} == pytest.approx(dict(medians))

    def test_a_class_of_four_shows_no_spread_since_it_would_show_its_patients(self):
        table = make_table(sizes=(30, 20, 4))
        explanation = make_model(table).assess(table.values.median(), None).explanation
        assert {name for effect in explanation for name in effect.spread} == set(CLASSES[:2])

    @pytest.mark.parametrize(
        ("column", "words"),
        [
            ("radiomics__shape__lesion__original_shape_Sphericity", "Roundness"),
            ("radiomics__ct__rim_5mm__original_firstorder_Mean", "Mean density on CT (5 mm rim)"),
            (
                "radiomics__t1__lesion__log-sigma-2-0-mm-3D_glszm_SmallAreaEmphasis",
                "Share of small even zones on T1 (structures of about 2 mm)",
            ),
            (
                "radiomics__t2__lesion__wavelet-LLH_firstorder_Entropy",
                "Variety of signal on T2 (fine detail head to foot)",
            ),
            ("deep_roi__t1__lesion__0042", "Learnt image pattern 42 in the lesion on T1"),
            ("clinical__male", "Male sex"),
            ("VOLUME_ET", "VOLUME_ET"),
        ],
    )
    def test_features_are_named_in_plain_words(self, column, words):
        assert describe(column) == words

    def test_every_feature_of_the_standard_protocol_has_words(self):
        from radiomics import getFeatureClasses

        for kind, listed in load_protocol("standard").parameters["mr"]["featureClass"].items():
            usual = [
                name for name, is_old in getFeatureClasses()[kind].getFeatureNames().items() if not is_old
            ]
            assert not [
                name
                for name in listed or usual
                if name not in FEATURE_WORDS and (kind, name) not in TEXTURE_WORDS
            ]
