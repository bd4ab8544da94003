"""What the verbs take as a cohort or a table: a path, a DataFrame, or what an earlier call returned."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from chondroid.cohort.cohort_sheet import Cohort, has_callipers, is_cohort, read_cohort
from chondroid.cohort.sheet_columns import refuse
from chondroid.contract.case import GIVEN, SEGMENTER, Case, File, as_path
from chondroid.contract.errors import InputError
from chondroid.contract.requests import comma_list
from chondroid.features.columns import EXTRA, sheet_column
from chondroid.features.foreign_table import read_extras
from chondroid.features.table import FeatureTable
from chondroid.features.table_file import read_table

CohortSource: TypeAlias = File | pd.DataFrame | Cohort | list[Case] | tuple[Case, ...]
TableSource: TypeAlias = CohortSource | FeatureTable


def holds_images(source: TableSource) -> bool:
    if isinstance(source, Cohort | list | tuple | FeatureTable):
        return not isinstance(source, FeatureTable)
    return is_cohort(sheet_source(source))


def holds_callipers(source: TableSource) -> bool:
    """Of a source that holds no images."""
    return not isinstance(source, Cohort | list | tuple | FeatureTable) and has_callipers(
        sheet_source(source)
    )


def as_cohort(
    source: TableSource, id: str | None, label: str | None = None, classes: Sequence[str] = ()
) -> Cohort:
    if isinstance(source, FeatureTable):
        raise InputError("This is a table of features, and images are needed. Give the cohort.")
    if not isinstance(source, Cohort | list | tuple):
        return read_cohort(source, id, label, classes)
    if id or label:
        raise InputError("This cohort has been read already. Give id and label to read_cohort.")
    return source if isinstance(source, Cohort) else Cohort.of(source)


def as_table(
    source: TableSource,
    id: str | None,
    label: str | None,
    predictors: Sequence[str],
    classes: Sequence[str] = (),
) -> FeatureTable:
    assert not isinstance(source, Cohort | list | tuple)
    # Through its rows, so that it gives just what its saved file would.
    sheet = source.to_frame(readers=True) if isinstance(source, FeatureTable) else sheet_source(source)
    return read_table(sheet, id, label, predictors, classes)


def as_names(names: Sequence[str] | None) -> list[str]:
    """A lone string is a list with commas, as on the command line."""
    return comma_list(names) if isinstance(names, str) else [str(name) for name in names or ()]


def with_outlines(
    cohort: Cohort, segmenter: File | None, outlines: str | None
) -> tuple[Cohort, tuple[str, ...]]:
    """The sheet's masks come before a segmenter, unless `outlines` says otherwise. Also gives what to warn of."""
    if outlines not in (None, GIVEN, SEGMENTER):
        raise InputError(f"outlines is '{outlines}'. Use '{GIVEN}' or '{SEGMENTER}'.")
    if outlines == SEGMENTER:
        if not segmenter:
            raise InputError("--outlines segmenter needs a segmenter. Give --segmenter.")
        rows = [
            replace(row, case=replace(row.case, mask=None, series_masks={}, segment=None))
            for row in cohort.rows
        ]
        return replace(cohort, rows=rows), ()
    masked = sum(row.case.is_outlined for row in cohort.rows)
    warning = (
        f"The segmenter did not outline {masked} of the {len(cohort.rows)} cases, as they have masks of their own. "
        "Give --outlines segmenter to use its outlines for all."
    )
    return cohort, (warning,) if segmenter and masked and not outlines else ()


def with_predictors(cohort: Cohort, names: Sequence[str]) -> Cohort:
    """Each case gets its values in the further columns that were named."""
    if not names or cohort.sheet is None:
        return cohort
    values, problems = read_extras(cohort.sheet, names, cohort.outcome_column)
    refuse(cohort.sheet, problems)
    by_row = pd.DataFrame(
        {name: values[sheet_column(EXTRA, name)] for name in names}, cohort.sheet.cells.index
    )
    rows = [
        replace(row, case=replace(row.case, predictors=by_row.loc[row.row_number].to_dict()))
        for row in cohort.rows
    ]
    return replace(cohort, rows=rows)


def sheet_source(source: File | pd.DataFrame) -> Path | pd.DataFrame:
    return source if isinstance(source, pd.DataFrame) else as_path(source)
