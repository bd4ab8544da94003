"""Whether a case is like those that a model learnt from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from chondroid.contract.sequences import SEQUENCE_LABELS, SEQUENCES
from chondroid.contract.sites import GROUPS, OTHER, SITE_GROUPS, site_label
from chondroid.contract.wording import listed
from chondroid.features.columns import APPEARANCE, SHEET_FAMILIES, parse_column

if TYPE_CHECKING:
    import pandas as pd

    from chondroid.features.table import FeatureTable

MIN_CASES = 5  # fewer say nothing of what is usual, and their median would be one patient's value
_CENTILES = (10, 50, 90)
CENTILES_APART_SD = 2.563
_FEWEST_OF_A_CLASS = 3
_LEAST_APPEARANCE_SD = 0.03  # of the scan's range; some contrasts are the same in every training scan
_APPEARANCE_CAP_SD = 8.0
_FEATURE_CAP_SD = 5.0  # some features grow with the square of the volume, and one must not decide alone
_FOLDS = 10
_UNUSUAL_SHARE = 0.05  # of sound cases, shared among the checks, so that more sequences do not withhold more
_LIMIT_MARGIN = 1.2
_LEAST_LIMIT_SD = 2.0

Values: TypeAlias = "Mapping[str, float] | pd.Series"  # one case's, by column


def as_row(values: Values, columns: Sequence[str]) -> np.ndarray:
    """A column that is absent, or is not finite, is missing."""
    row = np.array([values.get(column) for column in columns], dtype=float)
    return np.where(np.isfinite(row), row, np.nan)


@dataclass(frozen=True)
class Usual:
    """The distance from it is the root mean square of robust z-scores, each capped."""

    columns: tuple[str, ...]
    centre: np.ndarray
    scale: np.ndarray
    cap: float
    limit: float
    # What is usual for each class. A rare class lies far from the cohort's centre just by being rare.
    others: tuple[Usual, ...] = ()

    @classmethod
    def of(
        cls, values: pd.DataFrame, grades: pd.Series, least_scale: float, cap: float, checks: int
    ) -> Usual:
        values = values.replace([np.inf, -np.inf], np.nan).sort_index()
        values = values.loc[:, values.count() >= MIN_CASES].dropna(how="all")
        if values.empty:
            return cls((), np.zeros(0), np.zeros(0), cap, _LEAST_LIMIT_SD)
        rows, labels = values.to_numpy(float), grades[values.index].to_numpy(str)
        nowhere = cls(
            tuple(values.columns), np.zeros(rows.shape[1]), np.full(rows.shape[1], least_scale), cap, 0
        )
        whole = nowhere._fitted_to(rows, checks)
        classes = [rows[labels == name] for name in np.unique(labels)]
        others = (whole._fitted_to(theirs, checks) for theirs in classes if len(theirs) >= _FEWEST_OF_A_CLASS)
        return replace(whole, others=tuple(others))

    def _fitted_to(self, rows: np.ndarray, checks: int) -> Usual:
        """The limit comes from cases that had no part in the centre and scale they are measured against."""
        folds = np.arange(len(rows)) % _FOLDS
        distances = [
            _distances(rows[folds == fold], *self._centre_and_scale(rows[folds != fold]), self.cap)
            for fold in np.unique(folds)
        ]
        limit = _LIMIT_MARGIN * float(np.quantile(np.concatenate(distances), 1 - _UNUSUAL_SHARE / checks))
        return Usual(self.columns, *self._centre_and_scale(rows), self.cap, max(limit, _LEAST_LIMIT_SD))

    def _centre_and_scale(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Never narrower than this one, which also stands in for a column that the rows lack."""
        is_known = ~np.isnan(rows)
        rows = np.where(is_known.sum(axis=0) > 1, rows, self.centre)
        low, centre, high = (np.percentile if is_known.all() else np.nanpercentile)(rows, _CENTILES, axis=0)
        if len(rows) < MIN_CASES:
            centre = np.nanmean(rows, axis=0)
        scale = np.maximum((high - low) / CENTILES_APART_SD, self.scale)
        return centre, np.where(scale > 0, scale, np.inf)  # a column that is nearly constant cannot be judged

    def distance(self, values: Values) -> float:
        return float(_distances(as_row(values, self.columns)[None], self.centre, self.scale, self.cap)[0])

    def holds(self, values: Values) -> bool:
        return self.distance(values) <= self.limit or any(other.holds(values) for other in self.others)


def _distances(rows: np.ndarray, centre: np.ndarray, scale: np.ndarray, cap: float) -> np.ndarray:
    squares = np.minimum(np.abs(rows - centre) / scale, cap) ** 2
    return np.sqrt(np.nansum(squares, axis=1) / np.maximum((~np.isnan(squares)).sum(axis=1), 1))


@dataclass(frozen=True)
class Scope:
    # Each that the model uses, with the columns that show a case has it.
    sequences: dict[str, tuple[str, ...]]
    appearance: dict[str, Usual]
    features: Usual
    site_groups: tuple[str, ...]

    @classmethod
    def of(cls, table: FeatureTable, predictors: Sequence[str]) -> Scope:
        appearance, grades = {}, table.facts["grade"]
        looks = [column for column in table.values.columns if parse_column(column).family == APPEARANCE]
        checks = 1 + len(_by_sequence(predictors) or _by_sequence(looks))
        for sequence, columns in _by_sequence(looks).items():
            usual = Usual.of(
                table.values[list(columns)], grades, _LEAST_APPEARANCE_SD, _APPEARANCE_CAP_SD, checks
            )
            if usual.columns:
                appearance[sequence] = usual
        # A model of shape alone still holds only for outlines drawn on the sequences that it saw.
        sequences = _by_sequence(predictors) or {name: usual.columns for name, usual in appearance.items()}
        measured = [column for column in predictors if parse_column(column).family not in SHEET_FAMILIES]
        groups = {SITE_GROUPS.get(site, OTHER) for site in table.facts["site"].dropna()}
        return cls(
            sequences=sequences,
            appearance={name: usual for name, usual in appearance.items() if name in sequences},
            features=Usual.of(table.values[measured], grades, 0, _FEATURE_CAP_SD, checks),
            site_groups=tuple(group for group in GROUPS if group in groups),
        )

    @property
    def needed_columns(self) -> list[str]:
        return [column for usual in self.appearance.values() for column in usual.columns]

    def reasons(self, values: Values, site: str | None) -> list[str]:
        """Why the case is outside the scope."""
        reasons = []
        if self.sequences and not self._present(values):
            reasons.append(f"The model needs {_listed(list(self.sequences), 'or')}, and this case has none.")
        elif self.features.columns and not _has_any(values, self.features.columns):
            reasons.append("This case has none of the features that the model uses.")
        for sequence, usual in self.appearance.items():
            if not usual.holds(values):
                label = SEQUENCE_LABELS[sequence]
                reasons.append(
                    f"The scan given as {label}, with its outline, does not look like the {label} scans that "
                    "the model learnt from. Check the sequence and the outline."
                )
        if not self.features.holds(values):
            distance = self.features.distance(values)
            reasons.append(
                "The lesion is unlike those of any grade that the model learnt from. Its features are far from "
                f"theirs: {distance:.2f} standard deviations on average, and the limit is {self.features.limit:.2f}."
            )
        group = site and SITE_GROUPS.get(site, OTHER)
        if group and self.site_groups and group not in self.site_groups:
            reasons.insert(
                0,
                f"The model learnt from no lesion in this part of the skeleton ({site_label(group)}). "
                f"The model covers: {', '.join(map(site_label, self.site_groups))}.",
            )
        return reasons

    def notes(self, values: Values, site: str | None, given: Sequence[str]) -> list[str]:
        notes = []
        present = self._present(values)
        if unused := [sequence for sequence in given if sequence not in self.sequences]:
            notes.append(f"The model does not use {_listed(unused, 'or')}.")
        if present and (lacking := [sequence for sequence in self.sequences if sequence not in present]):
            notes.append(f"The model can also use {_listed(lacking, 'and')}, which this case lacks.")
        if site and not self.site_groups:
            notes.append(
                "The model was trained without sites, so it is not known whether it covers this one."
            )
        return notes

    def _present(self, values: Values) -> list[str]:
        return [name for name, shown in self.sequences.items() if _has_any(values, shown)]


def _has_any(values: Values, columns: Sequence[str]) -> bool:
    return not np.isnan(as_row(values, columns)).all()


def _by_sequence(columns: Sequence[str]) -> dict[str, tuple[str, ...]]:
    found = {
        name: tuple(each for each in columns if parse_column(each).sequence == name) for name in SEQUENCES
    }
    return {name: theirs for name, theirs in found.items() if theirs}


def _listed(sequences: list[str], conjunction: str) -> str:
    return listed([SEQUENCE_LABELS[sequence] for sequence in sequences], conjunction)
