"""A cohort's features as one table."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any, Unpack

import pandas as pd

from chondroid.api.case_features import ExtractSettings, extract_case
from chondroid.api.opening import open_segmenter, segmenter_checksum
from chondroid.api.tables import CohortSource, as_cohort, as_names, with_outlines, with_predictors
from chondroid.cohort.cohort_sheet import Cohort
from chondroid.cohort.nameless import without_paths
from chondroid.cohort.patients import join_patients
from chondroid.cohort.processes import Compute, ComputeOptions, Failure
from chondroid.cohort.running import run_rows
from chondroid.contract.case import Case, CohortRow, File, as_path
from chondroid.contract.errors import InputError
from chondroid.contract.typed import listing
from chondroid.features import columns
from chondroid.features.clinical import predictor_features
from chondroid.features.protocol import Protocol, load_protocol
from chondroid.features.table import NUMBER_FACTS, TEXT_FACTS, FeatureTable
from chondroid.imaging.fingerprint import outlines_digest, series_digests
from chondroid.imaging.seal import refuse_mixture
from chondroid.storage import cache
from chondroid.storage.session import Session
from chondroid.storage.weights import EFFICIENTNET
from chondroid.teaching.bundled import absolute_or_bundled

_FAMILIES = [family for family in columns.IMAGE_FAMILIES if family != columns.APPEARANCE]


def extract(
    cohort: CohortSource,
    *,
    protocol: File = "standard",
    features: Sequence[str] = ("radiomics", "deep_roi", "deep_volume"),
    id: str | None = None,
    label: str | None = None,
    classes: Sequence[str] = (),
    predictors: Sequence[str] = (),
    segmenter: File | None = None,
    outlines: str | None = None,
    weights: File | None = None,
    **compute: Unpack[ComputeOptions],
) -> FeatureTable:
    """Every case's features, by the same steps as grading. A case that fails is listed in `excluded`.

    `id` and `label` name the columns of case ids and of the outcome, `classes` are the outcomes as `train` takes
    them, and `predictors` are further columns to keep. With `outlines="segmenter"`, masks are set aside.
    """
    features, classes, predictors = map(as_names, (features, classes, predictors))
    if unknown := [family for family in features if family not in _FAMILIES]:
        raise InputError(f"'{unknown[0]}' is not a family of features. Use {', '.join(_FAMILIES)}.")
    cohort, warnings = with_outlines(as_cohort(cohort, id, label, classes), segmenter, outlines)
    settings = extract_settings(str(protocol), features, None, segmenter, weights)
    table = extract_table(
        cohort, replace(settings, readers=cohort.has_readers), predictors, Compute(**compute)
    )
    return replace(table, warnings=warnings, notes=(*warnings, *table.notes))


def extract_settings(
    protocol: str | dict[str, Any],
    families: Collection[str],
    needed_columns: Collection[str] | None,
    segmenter: File | None,
    weights: File | None,
) -> ExtractSettings:
    """Whatever would fail for every case fails here, before any work."""
    loaded = load_protocol(protocol)
    wanted = {*families, columns.APPEARANCE}
    if needed_columns is not None:
        wanted = {columns.parse_column(column).family for column in needed_columns}
    opened, folder = open_segmenter(segmenter, Session()), as_path(weights).absolute() if weights else None
    if wanted & {columns.ENCODER_ROI, columns.ENCODER_VOLUME}:
        loaded = _with_encoder(loaded, opened.checksum if opened else None)
    if wanted & {columns.DEEP_ROI, columns.DEEP_VOLUME}:
        EFFICIENTNET.fetch(folder)
    return ExtractSettings(
        loaded,
        tuple(family for family in columns.IMAGE_FAMILIES if family in wanted),
        None if needed_columns is None else tuple(needed_columns),
        absolute_or_bundled(segmenter),
        folder,
    )


def extract_table(
    cohort: Cohort, settings: ExtractSettings, predictors: Sequence[str], compute: Compute
) -> FeatureTable:
    rows = with_predictors(cohort, predictors).rows
    cases = {row.case.case_id: row.case for row in rows}
    further = {case_id: predictor_features(case, predictors) for case_id, case in cases.items()}
    found = _extract_rows(rows, settings, compute)
    failures = {case_id: value.reason for case_id, value in found.items() if isinstance(value, Failure)}
    read = {case_id: value for case_id, value in found.items() if case_id not in failures}
    refuse_mixture({case_id: value["phantom"] for case_id, value in read.items()}, "The cohort")
    unusable = {case_id: value["excluded"] for case_id, value in read.items() if "excluded" in value}
    usable = {case_id: value for case_id, value in read.items() if case_id not in unusable}
    if not usable:
        reasons = [f"{case_id}: {why}" for case_id, why in (failures | unusable).items()]
        raise InputError(f"No case of {cohort.name} gave features:\n{listing(reasons)}")
    readers = dict.fromkeys(reader for value in usable.values() for reader in value["readers"])
    return FeatureTable(
        values=_frame({case_id: value["values"] | further[case_id] for case_id, value in usable.items()}),
        facts=_facts([row for row in rows if row.case.case_id in usable], usable),
        protocol=settings.protocol.as_json(),
        phantom=any(value["phantom"] for value in usable.values()),
        readers={reader: _frame(_of_reader(usable, "readers", reader)) for reader in readers},
        readers_are_perturbations=settings.perturb,
        reader_dice={
            reader: pd.Series(_of_reader(usable, "dice", reader), dtype=float).dropna() for reader in readers
        },
        excluded={case_id: without_paths(why, cases[case_id].files) for case_id, why in failures.items()}
        | unusable,
        failed=tuple(failures),
        notes=(
            *cohort.notes,
            *(f"{case_id}: {note}" for case_id in usable for note in usable[case_id]["notes"]),
        ),
    )


def _extract_rows(rows: Sequence[CohortRow], settings: ExtractSettings, compute: Compute) -> dict[str, Any]:
    """In the sheet's order. A case whose files and settings are unchanged is not even opened."""
    common = {**asdict(settings), "segmenter": segmenter_checksum(settings.segmenter), "weights": None}
    missed = {}

    def already_done(case: Case) -> dict[str, Any] | None:
        key = cache.digest(common, series_digests(case.images), outlines_digest(case), asdict(case.fields))
        stored = cache.recall("cases", key)
        if stored is None:
            missed[case.case_id] = key
        return stored and _compact(stored)

    found = {}
    for case, value in run_rows(
        "Extracting features",
        rows,
        compute,
        lambda case: partial(extract_case, case, settings),
        already_done,
        lambda _: "extracted",
    ):
        if case.case_id in missed and not isinstance(value, Failure):
            cache.remember("cases", missed[case.case_id], _compact(value))
        found[case.case_id] = value
    return {row.case.case_id: found[row.case.case_id] for row in rows}


def _with_encoder(protocol: Protocol, checksum: str | None) -> Protocol:
    if checksum is None or protocol.segmenter_sha256 not in (None, checksum):
        raise InputError(
            "The encoder features come from a segmenter. Give --segmenter; with a trained model it must be the "
            "very segmenter that the model was trained with."
        )
    return replace(protocol, segmenter_sha256=checksum)


def _compact(extracted: dict[str, Any]) -> dict[str, Any]:
    """Thousands of long column names would otherwise be held once for every case."""
    for values in (extracted.get("values", {}), *extracted.get("readers", {}).values()):
        for column in list(values):
            values[sys.intern(column)] = values.pop(column)
    return extracted


def _frame(rows: dict[str, dict[str, float]]) -> pd.DataFrame:
    """Columns are sorted, so that neither the sheet's order nor the cache's state changes a model."""
    frame = pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name="case_id"), dtype=float)
    return frame.sort_index(axis=1)


def _of_reader(usable: dict[str, Any], part: str, reader: str) -> dict[str, Any]:
    return {case_id: value[part][reader] for case_id, value in usable.items() if reader in value["readers"]}


def _facts(rows: Sequence[CohortRow], usable: dict[str, Any]) -> pd.DataFrame:
    patients = join_patients(rows, {case_id: value["patient_key"] for case_id, value in usable.items()})
    records = [
        {
            "patient_id": patients[row.case.case_id],
            **{name: getattr(row, name) for name in ("grade", "grade_source", "centre", "split")},
            **usable[row.case.case_id]["facts"],
        }
        for row in rows
    ]
    facts = pd.DataFrame(records, index=pd.Index(list(usable), name="case_id"))
    texts = facts[list(TEXT_FACTS)].astype(object)
    return texts.where(texts.notna(), float("nan")).join(facts[list(NUMBER_FACTS)].astype(float))
