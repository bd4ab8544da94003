"""study.html, for train, compare, validate and adapt."""

import math
from typing import cast

import numpy as np
import pandas as pd

from chondroid.contract.grades import class_label
from chondroid.contract.records import Json
from chondroid.contract.result import ModelSummary
from chondroid.contract.wording import counted
from chondroid.model.local_validation import CHANCE_AUC
from chondroid.reports.study import record, results
from chondroid.reports.study.adaptation import adaptation_in_words, adaptation_section
from chondroid.reports.study.charts import family_chart, importance_chart
from chondroid.reports.study.comparison import comparison_section
from chondroid.reports.study.decisions import calls_in_words, decisions_section, in_use_section
from chondroid.reports.study.drawing import marking_phantoms
from chondroid.reports.study.flow import flow_chart
from chondroid.reports.study.nomogram import nomogram_chart, nomogram_scales
from chondroid.reports.study.page import P_VALUE, Block, StudyPage, StudySection, Table
from chondroid.reports.study.rivals import rivals_in_words, rivals_section
from chondroid.reports.study.sample_size import sample_size_section
from chondroid.reports.study.wording import (
    MAIN_METRICS,
    METRIC_LABELS,
    estimate_text,
    label_of,
    model_facts,
)
from chondroid.training.statistics.estimates import with_standard_error
from chondroid.training.studies.study import Study

_MOST_LOG_ODDS = 20  # beyond it, one unit of the column is far outside its range
_WALD = "Wald's 95% intervals and tests. They take the signs as given, though these patients also chose them."
_TITLES = {
    "train": "Training study",
    "compare": "Comparison",
    "validate": "External validation",
    "adapt": "Adaptation",
}


def study_page(study: Study) -> StudyPage:
    content = study.content
    subject = content["model"]["name"] if "model" in content else content["settings"]["recipe"]["name"]
    with marking_phantoms(content["phantom"]):
        sections = _sections(study)
    sheets = {"predictions": _predictions(study)}
    if content["kind"] != "validate":
        sheets["splits"] = _splits(study)
    title, footer = f"{_TITLES[content['kind']]}: {subject}", record.footer(content)
    return StudyPage(title, _lead(study), content["warnings"], sections, footer, sheets, content["phantom"])


def summary_in_words(study: Study) -> list[str]:
    content = study.content
    return [
        _lead(study),
        *(adaptation_in_words(content) if "adaptation" in content else ()),
        *rivals_in_words(content),
        *content["warnings"],
        *content.get("fitted", {}).get("notes", ()),
    ]


def _sections(study: Study) -> list[StudySection]:
    content = study.content
    sections = [comparison_section(study)] if "variants" in content else []
    if "adaptation" in content:
        sections.append(adaptation_section(content))
    sections += [decisions_section(content), results.performance_section(study)]
    if study.pairs:
        sections.append(rivals_section(study))
    if "withheld" in content:
        sections.append(in_use_section(content))
    sections += [results.questions_section(study), results.subgroups_section(content)]
    if "sample_size" in content:
        sections.append(sample_size_section(content))
    if "fitted" in content:
        sections.append(_model_section(content))
    return [
        *sections,
        _cohort_section(content),
        _method_section(content),
        record.checklist_section(study),
        record.settings_section(content),
    ]


def _lead(study: Study) -> str:
    content = study.content
    figures = ", ".join(
        f"{METRIC_LABELS[name] if name == 'auc' else name} {estimate_text(content['metrics'][name])}"
        for name in MAIN_METRICS
    )
    who = counted(
        content["flow"]["tested_patients"], "held-out phantom" if content["phantom"] else "held-out patient"
    )
    whose = "The variant picked in training scored " if "winner" in content else ""
    # A model that calls everything high misses nothing, which must not be the first thing read.
    is_chance = (content["metrics"]["auc"]["low"] or 0) <= CHANCE_AUC
    opening = "The model is not shown to be better than chance. " * is_chance
    opening += "After adapting: " * ("adaptation" in content)
    return f"{opening}{calls_in_words(content)} {whose}{figures} on {who}; {study.plan.description}."


def _model_section(content: Json) -> StudySection:
    fitted = content["fitted"]
    facts = [
        {"Property": name, "Value": text}
        for name, text in model_facts(ModelSummary.from_json(content["model"])).items()
    ]
    members = [{"Workflow": words} for words in fitted["members"]]
    blocks: list[Block] = [
        Table("model", "The saved model", facts),
        *fitted["notes"],
        Table("members", "Its members, as tuned", members, folded=len(members) > 6),
        *_nomogram_blocks(content),
    ]
    if fitted["importance"]:
        features = [
            {
                "Feature": each["feature"],
                "In words": each["description"],
                "Importance, %": 100 * each["share"],
            }
            for each in fitted["importance"]
        ]
        listed = Table("features", "Every feature that it uses, by its exact name", features, folded=True)
        blocks += [family_chart(fitted), importance_chart(fitted), listed]
    return StudySection("Model", blocks)


def _nomogram_blocks(content: Json) -> list[Block]:
    nomogram, classes = content["fitted"]["nomogram"], content["classes"]
    if not nomogram:
        return []
    outcomes = [class_label(name) + ("" if name == classes[-1] else " or higher") for name in classes[1:]]
    scales = nomogram_scales(nomogram, outcomes)
    terms = [
        {
            "Term": term["label"],
            "Log-odds for one unit": term["coefficient"],
            **_odds_ratio(term["coefficient"], term["standard_error"]),
        }
        for term in nomogram["terms"]
    ]
    terms += [
        {"Term": f"Intercept: {outcome}", "Log-odds for one unit": intercept}
        for outcome, intercept in zip(outcomes, nomogram["intercepts"], strict=True)
    ]
    cutoffs = [
        {
            "Model": label_of(name),
            **{f"Probability: {outcome}": at for outcome, at in zip(outcomes, each, strict=True)},
        }
        for name, each in content["fitted"]["youden_cutoffs"].items()
        if name in content["parts"]
    ]
    return [
        nomogram_chart(scales) if scales else "No term carried any weight, so there is no nomogram to draw.",
        Table("coefficients", "The combined logistic model", terms, _WALD),
        Table("cutoffs", "Youden's cut-offs, from the training patients", cutoffs),
    ]


def _odds_ratio(coefficient: float, error: float | None) -> Json:
    """A model of release 0.1.0 kept no standard errors."""
    log_odds = with_standard_error(coefficient, error or 0)
    if max(abs(log_odds["low"] or 0), abs(log_odds["high"] or 0)) >= _MOST_LOG_ODDS:
        return {"Odds ratio": None}
    if error is None:
        return {"Odds ratio": float(np.exp(coefficient))}
    ratio = {key: float(np.exp(value)) for key, value in cast(dict[str, float], log_odds).items()}
    return {"Odds ratio": ratio, P_VALUE: math.erfc(abs(coefficient / error) / math.sqrt(2))}


def _cohort_section(content: Json) -> StudySection:
    note = "Median (interquartile range), or lesions (share). The tests take one lesion of each patient."
    return StudySection(
        "Cohort",
        [
            flow_chart(content),
            Table("cohort", "By class", _characteristics(content["characteristics"]), note),
            Table(
                "cohort_by_side",
                "Training and test",
                _characteristics(content.get("characteristics_by_side", [])),
            ),
            *record.left_out_tables(content),
        ],
    )


def _characteristics(rows: list[Json]) -> list[Json]:
    # The space keeps a class that is called "Missing" or "p" from taking another column's place.
    return [
        {
            "Characteristic": row["characteristic"],
            **{f"{name} ": text for name, text in row["groups"].items()},
        }
        | {
            "Missing": row["missing"] or "",
            P_VALUE: "" if row["p"] is None else row["p"],
            "Test used": row["test"] or "",
        }
        for row in rows
    ]


def _method_section(content: Json) -> StudySection:
    splitting = content["splitting"]
    if content["kind"] == "validate":
        design = (
            "The saved model was applied unchanged. Patients whose scans or values it had seen were left out."
        )
    elif content["kind"] == "adapt":
        design = (
            f"The design was {splitting['description']}. In each split the harmonisation, calibration, cut-offs and "
            "scope were fitted on the training patients alone. The classifiers were not refitted. "
        )
    else:
        design = (
            f"The design was {splitting['description']}. In each split every step, from imputation to tuning and "
            "calibration, was fitted on the training patients alone. "
        )
    if splitting.get("tests_the_saved_model"):
        design += "The saved model is the one that was tested: it never saw the test set."
    elif "tests_the_saved_model" in splitting:
        design += "The saved model was then fitted on all the patients, so the figures describe its recipe."
    elif content["kind"] == "compare":
        design += "The variants are left uncalibrated, since calibration would hide what balancing does."
    ranking = (
        "A split tests too few patients to rank them, so the AUC pools all the splits' scores."
        if splitting["pooled"] and splitting["splits"] > 1
        else "The AUC compares only cases that the same fitted model scored."
    )
    intervals = (
        f"The 95% intervals come from {content['settings']['resamples']:,} bootstrap draws of patients, and are "
        "never narrower than a score interval for so many patients"
        + (", or than Nadeau and Bengio's interval for overlapping splits." if splitting["repeated"] else ".")
    )
    if splitting["variance_factor"] > 1:
        intervals += (
            " The tested patients also trained one another's models, so the variance is multiplied by "
            f"{splitting['variance_factor']:g}."
        )
    return StudySection("Method", [design, f"{ranking} {intervals}"])


def _predictions(study: Study) -> pd.DataFrame:
    held_out, classes = study.predictions, np.array(study.cohort.classes)
    predictions = pd.DataFrame(
        {
            "case_id": held_out.cases,
            "patient_id": held_out.patients,
            "split": held_out.splits + 1,
            "grade": classes[held_out.truth],
            "predicted": classes[held_out.called],
            **{f"p_{name}": held_out.probabilities[:, index] for index, name in enumerate(classes)},
        }
    )
    if withheld := study.content.get("withheld"):
        predictions["withheld"] = [" ".join(withheld["reasons"].get(case, ())) for case in held_out.cases]
    return predictions


def _splits(study: Study) -> pd.DataFrame:
    """As `--splits` reads them, so that another recipe can be run on the very same ones."""
    splits = pd.DataFrame(
        {
            f"{number}_{side}": pd.Series(study.cohort.cases[rows])
            for number, split in enumerate(study.plan.splits, 1)
            for side, rows in split._asdict().items()
        }
    )
    # Alone in its row, an id of several words would be read back as a remark.
    splits.insert(0, "row", splits.index + 1)
    return splits
