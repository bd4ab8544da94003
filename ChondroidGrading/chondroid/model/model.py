"""A fitted recipe with all that grading a patient needs: scope, conformal sets and explanations."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from chondroid.contract.case import File, as_path
from chondroid.contract.grades import class_label
from chondroid.contract.result import FeatureEffect, ModelSummary
from chondroid.model.conformal import class_thresholds, most_missed, patients_needed, plausible_classes
from chondroid.model.explanation import class_spreads, explain_case
from chondroid.model.fingerprints import Fingerprints
from chondroid.model.fitted import WHOLE_MODEL, Fitted
from chondroid.model.local_validation import with_local_standing
from chondroid.model.scope import Scope, Values, as_row

if TYPE_CHECKING:
    import pandas as pd

    from chondroid.features.table import FeatureTable


@dataclass(frozen=True)
class Assessment:
    probabilities: dict[str, float]
    grade: str
    plausible: list[str]
    reasons: list[str]  # if there are any, withhold all of the above
    notes: list[str]
    explanation: list[FeatureEffect]


@dataclass(frozen=True, eq=False)
class Model:
    """From `train` or `load_model`. It has `classes`, `summary()`, `predict(frame)` and `save(path)`."""

    about: dict[str, Any]  # what `summary` gives, less this computer's own record
    performance: dict[str, Any]
    protocol: dict[str, Any] | None
    fitted: Fitted
    scope: Scope
    thresholds: np.ndarray
    spreads: np.ndarray
    fingerprints: Fingerprints
    checksum: str | None = None  # of its file; None for a model that has just been trained

    @property
    def classes(self) -> list[str]:
        return list(self.fitted.classes)

    @property
    def ordinal(self) -> bool:
        return self.fitted.ordinal

    @property
    def phantom(self) -> bool:
        return self.about["phantom"]

    @property
    def needed_columns(self) -> list[str]:
        return [*self.fitted.needed_columns, *self.scope.needed_columns]

    def summary(self) -> ModelSummary:
        return with_local_standing(self.about, self.digest, is_new=self.checksum is None)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of its file, whether or not that has been written."""
        from chondroid.model.model_file import model_bytes

        return self.checksum or hashlib.sha256(model_bytes(self)).hexdigest()

    def save(self, path: File) -> None:
        from chondroid.model.model_file import save_model

        save_model(as_path(path), self)

    def predict(self, table: pd.DataFrame | FeatureTable, id: str | None = None) -> pd.DataFrame:
        """Scores a table of features, with every check that `grade_cohort` makes. The answer has the table's own
        index and order, and the columns `status`, `grade`, a `p_CLASS` for each class, `reasons` and `warnings`.
        A row whose grade is withheld has no probabilities."""
        from chondroid.model.scoring import score_table  # it needs pandas, which grading does not

        return score_table(self, table, id)

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} {name}" for name, count in self.about["class_counts"].items())
        return f"Model({self.about['name']!r}, trained on {'phantoms' if self.phantom else 'patients'}: {counts})"

    def has_seen(self, table: FeatureTable) -> pd.Series:
        """By case id: whether a scan or a row of values of its patient was in training."""
        patients = table.facts["patient_id"]
        return patients.isin(patients[self.fingerprints.matches(table)])

    def assess(
        self, values: Values, site: str | None, explain: bool = True, sequences: Sequence[str] = ()
    ) -> Assessment:
        """`sequences` are the case's own, so that those the model does not use can be noted."""
        row = as_row(values, self.fitted.columns)
        probabilities = self.fitted.predict_rows(row[None])[0]
        grade = int(self.fitted.decide(probabilities[None])[0])
        plausible = plausible_classes(probabilities, self.thresholds, grade, self.ordinal)
        reasons = self.scope.reasons(values, site)
        explanation = explain_case(self.fitted, self.spreads, row, grade) if explain and not reasons else []
        return Assessment(
            probabilities=dict(zip(self.classes, probabilities.tolist(), strict=True)),
            grade=self.classes[grade],
            plausible=[self.classes[index] for index in plausible],
            reasons=reasons,
            notes=self.scope.notes(values, site, sequences) + ([] if reasons else self._notes()),
            explanation=explanation,
        )

    def _notes(self) -> list[str]:
        small = [
            class_label(name) for name, low in zip(self.classes, self.thresholds, strict=True) if not low
        ]
        note = (
            f"This model can never rule out {' or '.join(small)}: that takes at least {patients_needed()} "
            "held-out patients of a class, and its cohort is too small."
        )
        return [note] if small else []


def build_model(
    fitted: Fitted,
    table: FeatureTable,
    held_out_probabilities: pd.DataFrame,
    performance: Mapping[str, Any],
    name: str,
    disease: str,
) -> Model:
    """`table` is what `fitted` learnt from. The probabilities have a column for each class; ids may repeat."""
    scope = Scope.of(table, fitted.columns)
    counts = _patient_counts(table, fitted.classes)
    thresholds = class_thresholds(held_out_probabilities, table, fitted.classes)
    return Model(
        about={
            "name": name,
            "recipe": fitted.recipe,
            "disease": disease,
            "class_counts": counts,
            "ordinal": fitted.ordinal,
            "sequences": list(scope.sequences),
            "site_groups": list(scope.site_groups),
            "phantom": table.phantom,
            "holds_patient_rows": fitted.core.holds_patient_rows,
            "ancestry": [],
            **performance,
            **about_decisions(fitted, counts, thresholds),
        },
        performance=dict(performance),
        protocol=table.protocol,
        fitted=fitted,
        scope=scope,
        thresholds=thresholds,
        spreads=class_spreads(fitted, table),
        fingerprints=Fingerprints.of(table, scope.features.columns),
    )


def adapted_model(
    parent: Model,
    fitted: Fitted,
    scope: Scope,
    thresholds: np.ndarray,
    spreads: np.ndarray,
    local: FeatureTable,
    performance: Mapping[str, Any],
    name: str,
) -> Model:
    """Its class counts remain those that it learnt from. Those that it was adapted to join its ancestry."""
    counts = _patient_counts(local, fitted.classes)
    step = {"name": parent.about["name"], "sha256": parent.digest, "class_counts": counts}
    about = {
        "name": name,
        "site_groups": list(scope.site_groups),
        "ancestry": [*parent.about["ancestry"], step],
    }
    return replace(
        parent,
        about={**parent.about, **about, **performance, **about_decisions(fitted, counts, thresholds)},
        performance=dict(performance),
        fitted=fitted,
        scope=scope,
        thresholds=thresholds,
        spreads=spreads,
        fingerprints=parent.fingerprints.including(local),
        checksum=None,
    )


def about_decisions(
    fitted: Fitted, held_out_counts: Mapping[str, int], thresholds: np.ndarray
) -> dict[str, Any]:
    return {
        "cutoffs": list(fitted.cutoffs.get(WHOLE_MODEL, ())),
        "cutoff_rule": fitted.cutoff_rule,
        "plausible_misses": {
            name: most_missed(held_out_counts[name])
            for name, low in zip(fitted.classes, thresholds, strict=True)
            if low
        },
    }


def _patient_counts(table: FeatureTable, classes: Sequence[str]) -> dict[str, int]:
    counts = table.facts.groupby("grade")["patient_id"].nunique()
    return {name: int(counts.get(name, 0)) for name in classes}
