"""A grade in words: WHO 2020 names and the two clinical answers, where a model's classes support them."""

import re
from collections.abc import Collection, Mapping

from chondroid.contract.grades import CHONDROID_CLASSES, class_label
from chondroid.contract.model_claims import cutoff_sentences, misses_sentences, overcall_sentences
from chondroid.contract.result import ModelSummary, Recommendation, Result, Triage
from chondroid.contract.sites import AXIAL, HAND_OR_FOOT, LONG_BONE, SITE_GROUPS
from chondroid.contract.wording import INTENDED_USE, listed, percent

ENCHONDROMA, GRADE_1, GRADE_2_3 = CHONDROID_CLASSES
ANSWER_LABELS = {"not_benign": "Chance that it is not benign", "high_grade": "Chance of a high grade"}

_IN_LIMBS = "Atypical cartilaginous tumour"
_IN_AXIAL_SKELETON = "Chondrosarcoma grade 1"
_GRADE_1_NAMES = {LONG_BONE: _IN_LIMBS, HAND_OR_FOOT: _IN_LIMBS, AXIAL: _IN_AXIAL_SKELETON}


def is_chondroid(classes: Collection[str]) -> bool:
    return set(classes) <= set(CHONDROID_CLASSES)


def is_of_another_disease(model: ModelSummary | None) -> bool:
    """Then the lesion is not taken to be a cartilage tumour, and the rules for those say nothing of it."""
    return bool(
        model
        and ENCHONDROMA not in model.class_counts
        and not re.search("(?i)cartilag|chondr", model.disease)
    )


def intended_use(model: ModelSummary | None) -> str:
    if model and is_of_another_disease(model):
        return f"Research use only. The model is for {model.disease}, and does not make that diagnosis."
    return INTENDED_USE


def triage_headline(triage: Triage) -> str:
    if triage.bactip:
        return f"BACTIP {triage.bactip}{': refer' * triage.refer}"
    state = {True: "BACTIP incomplete", False: "BACTIP does not apply", None: "No BACTIP category"}
    return state[triage.applies] + ", but refer" * triage.refer


def source_sentence(recommendation: Recommendation) -> str:
    policy = f" Policy: {recommendation.policy}." if recommendation.policy else ""
    return f"Basis: {recommendation.source}.{policy}"


def class_names(classes: Collection[str], site: str | None) -> dict[str, str]:
    """What a report calls each class. One histology has two WHO names, and the site chooses between them."""
    if not is_chondroid(classes):
        return {name: class_label(name) for name in classes}
    group = SITE_GROUPS[site] if site else ""
    who_names = {
        ENCHONDROMA: "Enchondroma",
        GRADE_1: _GRADE_1_NAMES.get(group, f"{_IN_LIMBS} / {_IN_AXIAL_SKELETON.lower()}"),
        GRADE_2_3: "Chondrosarcoma grade 2-3",
    }
    return {name: who_names[name] for name in classes}


def class_phrases(classes: Collection[str], site: str | None) -> dict[str, str]:
    """The names as they stand inside a sentence. A user's own class keeps its capitals."""
    names = class_names(classes, site)
    return {name: text if text == name else text.lower() for name, text in names.items()}


def short_phrase(name: str) -> str:
    return name if class_label(name) == name else class_label(name).lower()


def clinical_answers(probabilities: Mapping[str, float]) -> dict[str, float]:
    """A question is answered only by a model that was trained on both sides of it."""
    answers: dict[str, float] = {}
    if not is_chondroid(probabilities):
        return answers
    if ENCHONDROMA in probabilities:
        answers["not_benign"] = 1 - probabilities[ENCHONDROMA]
    if GRADE_1 in probabilities and GRADE_2_3 in probabilities:
        answers["high_grade"] = probabilities[GRADE_2_3]
    return answers


def answer_sentences(result: Result) -> list[str]:
    answers = [f"{ANSWER_LABELS[key]}: {percent(value)}." for key, value in (result.answers or {}).items()]
    if not (result.model and result.probabilities and result.grade):
        return answers
    phrases = class_phrases(result.probabilities, result.fields.site)
    return [
        *answers,
        *cutoff_sentences(result.model, result.probabilities, result.grade, phrases),
        *overcall_sentences(result.model, result.grade, phrases),
    ]


def plausible_sentences(result: Result) -> list[str]:
    """What a graded result rules out, and what it does not."""
    classes, site = list(result.probabilities or ()), result.fields.site
    plausible, phrases = result.plausible or classes, class_phrases(classes, site)
    if len(plausible) == len(classes):
        sentences = ["No grade can be ruled out."]
    else:
        kept = listed([phrases[name] for name in plausible]) + " only" * (len(plausible) == 1)
        sentences = [f"Plausible grades: {kept}."]
        ruled_out = {name: short_phrase(name) for name in classes if name not in plausible}
        sentences += misses_sentences(result.model, ruled_out) if result.model else []
    for name, phrase in class_phrases(CHONDROID_CLASSES, site).items():
        if is_chondroid(classes) and name not in classes:
            sentences.append(f"This model never saw {phrase}, and cannot rule it out.")
    return sentences
