"""Measures a recipe on held-out patients, then keeps a model and its study."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Unpack

from chondroid.api.against import Rivals
from chondroid.api.opening import ModelSource
from chondroid.api.studies import (
    StudyOptions,
    StudyResult,
    as_sensitivities,
    cohort_and_plan,
    table_for_model,
)
from chondroid.api.tables import TableSource
from chondroid.contract.case import File
from chondroid.contract.errors import check_share
from chondroid.contract.names import is_chondroid
from chondroid.model.model import Model, build_model
from chondroid.reports.study.folder import MODEL_FILE_NAME, Writers
from chondroid.training.recipe import load_recipe
from chondroid.training.studies.sample_size import MARGIN, patients_for_margin
from chondroid.training.studies.study import claims_of
from chondroid.training.studies.training import train_and_measure


@dataclass(frozen=True, eq=False, repr=False)
class TrainedStudy(StudyResult):
    """A `StudyResult` with the `model` that it made."""

    model: Model

    def _further_files(self) -> Writers:
        return {MODEL_FILE_NAME: self.model.save}


def train(
    cohort: TableSource,
    *,
    recipe: File = "default",
    name: str | None = None,
    disease: str | None = None,
    sensitivity: float | Sequence[float] = (),
    against: Sequence[ModelSource] | ModelSource = (),
    margin: float = MARGIN,
    learning_curve: bool = False,
    seed: int = 0,
    **options: Unpack[StudyOptions],
) -> TrainedStudy:
    """Trains on a cohort's images or on a table of features. `name` and `disease` are for the model's reports.

    `sensitivity` sets the cut-offs: one share for every step between the classes, or one for each. `against` names
    columns, models, "bactip" or "signs" to compare the model with. The study says how many patients would give each
    class's sensitivity to within `margin`. The default recipe draws a learning curve unasked.
    """
    check_share("margin", margin)
    loaded = load_recipe(str(recipe))
    evaluation = loaded.evaluation.model_copy(update={"learning_curve": True} if learning_curve else {})
    wanted = as_sensitivities(sensitivity) or loaded.sensitivity
    loaded = loaded.model_copy(update={"sensitivity": wanted, "evaluation": evaluation})
    rivals = Rivals.named(against, cohort, options.get("id"), options.get("label"))
    labelled, plan = cohort_and_plan(
        cohort, loaded, loaded.protocol, loaded.families, seed, options, rivals.kept_out_of
    )
    compared = rivals.comparing(labelled, partial(table_for_model, cohort, options), seed)
    trained = train_and_measure(loaded, labelled, plan, seed, options.get("jobs"), rivals.has_signs)
    study = compared(trained.study)
    model = build_model(
        trained.fitted,
        trained.learnt_from.table,
        trained.held_out,
        claims_of(study.content),
        name or f"{loaded.name} model",
        disease or ("cartilage tumours of bone" if is_chondroid(labelled.classes) else "an unstated disease"),
    )
    study.content.update(
        model=model.summary().to_json(), sample_size=patients_for_margin(study.content, margin)
    )
    return TrainedStudy.of(study, model=model)
