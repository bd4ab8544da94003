"""Cohort sheets: a row for each lesion, with the paths of its images."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import TypeVar

import pandas as pd

from chondroid.cohort.sheet_columns import (
    HEADER_HINTS,
    RowFacts,
    find_columns,
    headers_found,
    id_problems,
    read_facts,
    refuse,
)
from chondroid.cohort.sheets import UNNAMED, Sheet, cell_problem, read_sheet
from chondroid.contract.case import Case, CohortRow, File, Point, as_path
from chondroid.contract.errors import InputError
from chondroid.contract.fields import DIAMETERS
from chondroid.contract.prompts import Span
from chondroid.contract.sequences import ALL_SERIES, SEQUENCES, parse_series
from chondroid.contract.typed import is_missing, listing, plain
from chondroid.imaging.locations import on_disk

# What `scan` and `add-case` keep for themselves and for the user.
OWN_COLUMNS = ("patient_key", "image_keys", "unsure", "not_used")
_READER_MASK = re.compile(r"mask\s*@\s*(.+)", re.IGNORECASE)
_NOT_ACQUIRED = ("none", "no", "not acquired", "not done")
_NUMBER = re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?")


@dataclass(frozen=True, eq=False)
class Cohort:
    """A sheet's `rows`, with their `problems`. Iterate over its cases, or look one up by its id."""

    rows: list[CohortRow]
    notes: list[str]
    sheet: Sheet | None = None
    outcome_column: str | None = None

    @classmethod
    def of(cls, cases: Sequence[Case]) -> "Cohort":
        named = [
            replace(case, case_id=case.case_id or f"case {number}") for number, case in enumerate(cases, 1)
        ]
        if len({case.case_id for case in named}) < max(len(named), 1):
            raise InputError("A list of cases needs at least one, and a different case_id for each.")
        return cls([CohortRow(case, number) for number, case in enumerate(named, 1)], [])

    @property
    def name(self) -> str:
        return str(self.sheet.path) if self.sheet else "the list of cases"

    @property
    def problems(self) -> list[str]:
        """Of single rows, each with its row, column and cause."""
        return [problem for row in self.rows for problem in row.problems]

    @property
    def gaps(self) -> list[str]:
        """What some commands need and others do not."""
        lacking = {
            "no outline or prompt, and need a segmenter": [
                row
                for row in self.rows
                if not (
                    row.case.is_outlined
                    or row.case.line_ras_mm
                    or row.case.box_ras_mm
                    or row.case.points_ras_mm
                )
            ],
            "no grade, and are left out of training": [row for row in self.rows if row.grade is None],
        }
        return [
            f"These rows have {what}: {', '.join(str(row.row_number) for row in found)}."
            for what, found in lacking.items()
            if found
        ]

    @property
    def has_readers(self) -> bool:
        return any(case.reader_masks for case in self)

    def without(self, *case_ids: str) -> "Cohort":
        """For holding cases out of training."""
        if not all(isinstance(case_id, str) for case_id in case_ids):
            raise InputError("Name the cases by their ids, as in without('001', '002').")
        left_out = set(case_ids)
        if unknown := left_out - {case.case_id for case in self}:
            raise InputError(f"{self.name} has no case '{min(unknown)}'. Check the id.")
        return replace(self, rows=[row for row in self.rows if row.case.case_id not in left_out])

    def __iter__(self) -> Iterator[Case]:
        return (row.case for row in self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, case_id: str) -> Case:
        for case in self:
            if case.case_id == case_id:
                return case
        raise KeyError(f"{self.name} has no case {case_id!r}. Give an id, or use list(cohort) for positions.")

    def __repr__(self) -> str:
        grades = Counter(row.grade or "no grade" for row in self.rows)
        counts = ", ".join(f"{count} {grade}" for grade, count in grades.items())
        return listing([f"A cohort of {len(self)} cases: {counts}.", *self.problems, *self.notes])


def is_cohort(source: Path | pd.DataFrame) -> bool:
    """False for a table of ready values. A table may well have a column of numbers called ADC or T1."""
    sheet = read_sheet(source, HEADER_HINTS, head_only=True)
    columns, _ = find_columns(sheet, None, None)
    images = [columns[series] for series in ALL_SERIES if series in columns]
    texts = {text for column in images for text in sheet.cells[column] if not is_missing(text)}
    numbers_only = bool(texts) and all(
        _NUMBER.fullmatch(text) and not (sheet.path.parent / text).exists() for text in texts
    )
    return bool(images) and not numbers_only


def has_callipers(source: Path | pd.DataFrame) -> bool:
    return find_columns(read_sheet(source, HEADER_HINTS, head_only=True), None, None)[0].keys() >= {
        *DIAMETERS
    }


def read_cohort(
    sheet: File | pd.DataFrame, id: str | None = None, label: str | None = None, classes: Sequence[str] = ()
) -> Cohort:
    """Reads a sheet with a row for each lesion, and opens no image. Paths start from the sheet's folder, or
    for a DataFrame from the working folder. `id` and `label` name the columns of case ids and of the outcome.

    Faults of the whole sheet are refused, all at once; a row's own are left in `problems`.
    """
    source = sheet if isinstance(sheet, pd.DataFrame) else as_path(sheet)
    return _cohort(read_sheet(source, [*HEADER_HINTS, *filter(None, (id, label))]), id, label, classes)


def _cohort(sheet: Sheet, id_column: str | None, label_column: str | None, classes: Sequence[str]) -> Cohort:
    columns, problems = find_columns(sheet, id_column, label_column)
    if "case_id" not in columns and not id_column:
        problems.append(f"There is no case_id column. {headers_found(sheet)}")
    if not (columns.keys() & set(ALL_SERIES) or columns.keys() >= {*DIAMETERS}):
        problems.append(f"There is no image column: one of {', '.join(SEQUENCES)}. {headers_found(sheet)}")
    if sheet.cells.empty:
        problems.append("There is no row below the header. Add a row for each lesion.")
    readers, reader_problems = reader_columns(sheet)
    facts, notes = read_facts(sheet, columns, [str(name) for name in classes])
    others = [column for column in sheet.columns if column not in {*columns.values(), *readers.values()}]
    rows = []
    for row, cells in zip(facts, sheet.cells.to_dict("records"), strict=True):
        extra = {column: cells[column] for column in others if not column.startswith(UNNAMED)}
        rows.append(
            _row(row, _Cells(sheet.path.absolute().parent, row.number, cells), columns, readers, extra)
        )
    problems += reader_problems + id_problems(facts, columns)
    if problems:
        readable = "case_id" in columns and columns.keys() & set(ALL_SERIES)
        refuse(sheet, problems + [problem for row in rows if readable for problem in row.problems])
    if unread := [column for column in others if column not in OWN_COLUMNS and any(sheet.cells[column])]:
        notes.append(f"These columns are not used unless you name them: {', '.join(unread)}.")
    return Cohort(rows, [*sheet.notes, *notes], sheet, columns.get("grade"))


def reader_columns(sheet: Sheet) -> tuple[dict[str, str], list[str]]:
    """The `mask@READER` columns by reader, and their faults."""
    readers: dict[str, str] = {}
    problems = []
    for header, column in zip(sheet.headers, sheet.columns, strict=True):
        if (match := _READER_MASK.fullmatch(header)) and readers.setdefault(match[1], column) != column:
            problems.append(f"There are two columns called '{header}'. Keep one.")
    return readers, problems


def resolve_path(folder: Path, text: str) -> Path:
    """A path as typed on any system. Windows and macOS ignore letter case, so their sheets do too."""
    typed = text.strip('"')
    path = folder / Path(typed if typed.startswith("\\\\") else typed.replace("\\", "/"))
    if on_disk(path).exists():
        return path
    found = Path(path.anchor)
    for part in path.parts[bool(path.anchor) :]:
        if not (found / part).exists() and found.is_dir():
            alike = [entry.name for entry in found.iterdir() if _folded(entry.name) == _folded(part)]
            part = alike[0] if len(alike) == 1 else part
        found /= part
    return found


_Value = TypeVar("_Value")


class _Cells:
    """One row's cells, collecting the problems of those that are read."""

    def __init__(self, folder: Path, number: int, texts: dict[str, str]) -> None:
        self._folder = folder
        self._number = number
        self._texts = texts
        self.problems: list[str] = []

    def text(self, column: str | None) -> str | None:
        return None if column is None or is_missing(self._texts[column]) else self._texts[column]

    def path(self, column: str | None) -> Path | None:
        text = self.text(column)
        if column is None or text is None or plain(text) in _NOT_ACQUIRED:
            return None
        return self._found(column, text)

    def several_paths(self, column: str | None) -> list[Path]:
        """With ; between them, unless the whole cell is the name of one."""
        whole = _Cells(self._folder, self._number, self._texts)
        path, text = whole.path(column), self.text(column)
        if column is None or text is None or path is None:
            return []
        if not whole.problems:
            return [path]
        return [self._found(column, part.strip()) for part in text.split(";") if part.strip()]

    def _found(self, column: str, text: str) -> Path:
        try:
            path = resolve_path(self._folder, text)
        except OSError as error:
            self.problems.append(
                cell_problem(self._number, column, f"The path cannot be opened ({error.strerror}).")
            )
            return self._folder / text
        if not on_disk(path).exists():
            elsewhere = PureWindowsPath(text).drive and not Path(text).drive
            fault = (
                "The cell holds a path on a Windows computer"
                if elsewhere
                else f"{path.absolute()} does not exist"
            )
            remedy = "Give the path from the sheet's folder, or leave the cell empty."
            self.problems.append(cell_problem(self._number, column, f"{fault}. {remedy}"))
        return path

    def paths(self, columns: dict[str, str | None]) -> dict[str, Path]:
        return {name: path for name, column in columns.items() if (path := self.path(column))}

    def parsed(self, column: str | None, parse: Callable[[str], _Value]) -> _Value | None:
        text = self.text(column)
        if column is None or text is None:
            return None
        try:
            return parse(text)
        except InputError as error:
            self.problems.append(cell_problem(self._number, column, str(error)))
            return None


def _row(
    facts: RowFacts, cells: _Cells, columns: dict[str, str], readers: dict[str, str], extra: dict[str, str]
) -> CohortRow:
    case = Case(
        case_id=facts.case_id or f"row {facts.number}",
        images=cells.paths({series: columns.get(series) for series in ALL_SERIES}),
        mask=cells.path(columns.get("mask")),
        series_masks=cells.paths({series: columns.get(f"mask_{series}") for series in ALL_SERIES}),
        reader_masks=cells.paths(dict(readers)),
        exclusion_mask=cells.path(columns.get("exclusion_mask")),
        prior=cells.several_paths(columns.get("prior")),
        segment=cells.text(columns.get("segment")),
        line_ras_mm=cells.parsed(columns.get("line"), _parse_span),
        box_ras_mm=cells.parsed(columns.get("box"), _parse_span),
        points_ras_mm=cells.parsed(columns.get("point"), _parse_points),
        not_points_ras_mm=cells.parsed(columns.get("not_point"), _parse_points),
        on=cells.parsed(columns.get("on"), parse_series),
        fields=facts.fields,
        patient_id=facts.patient_id,
    )
    problems = [*cells.problems, *facts.problems]
    if not facts.case_id and "case_id" in columns:
        problems.append(cell_problem(facts.number, columns["case_id"], "The id is empty. Fill it in."))
    if not case.images and (lacking := [key for key in DIAMETERS if key not in case.fields.ruler_mm]):
        problems.append(
            f"Row {facts.number} names no image, and has no {lacking[0]}. Give an image, or all three diameters."
        )
    for series in case.series_masks:
        if series not in case.images:
            fault = f"The row has no {series} image for this outline. Add the image, or move the outline."
            problems.append(cell_problem(facts.number, columns[f"mask_{series}"], fault))
    return CohortRow(
        case, facts.number, facts.grade, facts.grade_source, facts.centre, facts.split, extra, tuple(problems)
    )


def _parse_span(text: str) -> Span:
    if len(ends := _parse_points(text)) != 2:
        raise InputError(
            f"'{text}' is not two points. Write R,A,S:R,A,S in millimetres, as in 12,-40,8:14,-38,52."
        )
    return ends[0], ends[1]


def _parse_points(text: str) -> list[Point]:
    return [_parse_point(part) for part in text.split(":")]


def _parse_point(text: str) -> Point:
    inner = text.strip("()[] ").replace("\N{MINUS SIGN}", "-")
    for parts in (inner.split(";"), inner.split(", "), inner.split(), inner.split(",")):
        if len(parts) == 3 and all(re.fullmatch(r"[-+]?\d+(?:[.,]\d+)?", part.strip()) for part in parts):
            right, anterior, superior = (float(part.replace(",", ".")) for part in parts)
            if math.isfinite(right + anterior + superior):
                return right, anterior, superior
    raise InputError(f"'{text}' is not three numbers. Write R,A,S in millimetres, as in 12.5,-40,8.")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
