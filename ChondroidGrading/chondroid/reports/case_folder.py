"""A case's output folder. result.json vouches for the files beside it."""

import contextlib
import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import SimpleITK as sitk

from chondroid.contract.case import Case, File, as_path
from chondroid.contract.errors import ChondroidError, InputError
from chondroid.contract.progress import Progress, announce
from chondroid.contract.result import LAST_ATTEMPT_FILE, RESULT_FILE, Result
from chondroid.contract.signature import Signature
from chondroid.imaging.drafts import as_stored
from chondroid.imaging.images import write_image
from chondroid.imaging.itk_paths import for_writing
from chondroid.imaging.threads import meanwhile
from chondroid.lesion.history import History, MaskedImage, keep_earlier_pictures, keep_for_follow_up
from chondroid.lesion.located import LocatedLesion
from chondroid.reports.case.content import build_page, signed
from chondroid.reports.case.page import Page
from chondroid.reports.case_dicom import dicom_origin
from chondroid.reports.case_report import page_html, write_case_report
from chondroid.storage.atomic import write_json
from chondroid.storage.output_folder import OutputFolder, files_in

if TYPE_CHECKING:
    from chondroid.features.feature_sheet import FeatureSheet

_NOT_IDENTIFIED = (
    "The report names no patient, since there is no DICOM header and no name or number was given."
)
_ALWAYS = (RESULT_FILE, "report.html", "report.pdf")
_PATTERNS = (
    *_ALWAYS,
    LAST_ATTEMPT_FILE,
    "*.dcm",
    "features.csv",
    "masks/*",
    "transforms/*",
    "follow_up/*",
    "prepared/*",
)


@dataclass(frozen=True)
class Evidence:
    """What a result's files are made from."""

    case: Case
    lesion: LocatedLesion | None  # None with callipers alone
    history: History = field(default_factory=History)
    feature_sheet: "FeatureSheet | None" = None
    # Filled by the first save. Results of one lesion share it, since copying is quicker than compressing again.
    outline_files: dict[str, bytes] = field(default_factory=dict)

    @property
    def images(self) -> dict[str, MaskedImage]:
        return self.lesion.masked_images if self.lesion else {}

    def masks(self) -> dict[str, sitk.Image]:
        if self.lesion is None:
            return {}
        return {
            series: as_stored(view.mask, view.scan.stored_grid, self.lesion.outlines.origin_on(series))
            for series, view in self.lesion.views.items()
            if view.mask is not None
        }


def case_folder(path: File, case: Case, feature_table: bool = False) -> OutputFolder:
    if as_path(path).resolve() in {folder.resolve() for folder in case.prior}:
        raise InputError(f"--prior and --out are both {path}. Give this examination a folder of its own.")
    expected = [
        *_ALWAYS,
        *(f"masks/{series}.nrrd" for series in case.images),
        *["features.csv"] * feature_table,
    ]
    return OutputFolder(path, _PATTERNS, expected, case.files.values())


def write_case(
    folder: OutputFolder, result: Result, evidence: Evidence, signature: Signature, prepared: bool = True
) -> Result:
    """Returns the result as it is stored, with the list of its files."""
    announce(Progress("Writing the report"))
    with folder.replacing() as new:
        # ITK compresses the images, and frees the interpreter for the pages.
        with meanwhile(lambda: _write_images(new, evidence, prepared)):
            result, signature = _write_pages(new, result, evidence, signature)
        result = replace(
            result, provenance=replace(result.provenance, named=bool(signature), files=files_in(new))
        )
        write_json(new / RESULT_FILE, result.to_json())
    return result


def _write_pages(
    folder: Path, result: Result, evidence: Evidence, signature: Signature
) -> tuple[Result, Signature]:
    """Returns the result and the signature with what the DICOM headers add to them."""
    page = build_page(result, evidence.images, evidence.history)
    dicom, warnings, signature = _for_the_pacs(result, evidence, page, signature)
    if warnings:
        result = replace(result, warnings=[*result.warnings, *warnings])
        page = build_page(result, evidence.images, evidence.history)
    write_case_report(folder, signed(page, signature))
    for name, content in dicom.items():
        (folder / name).write_bytes(content)
    if evidence.feature_sheet:
        evidence.feature_sheet.write(folder)
    return result, signature


def report_html(result: Result, evidence: Evidence) -> str:
    return page_html(build_page(result, evidence.images, evidence.history))


def stored_result(path: Path) -> Result | None:
    """None unless a finished run's result and all of its files are there."""
    try:
        result = Result.from_json(json.loads((path / RESULT_FILE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    is_whole = result.status != "failed" and all((path / name).is_file() for name in result.provenance.files)
    return result if is_whole else None


def note_attempt(path: Path, failed: Result | None) -> None:
    """Records that the case failed, or that it no longer does. Finished work in the folder stays as it is."""
    # Where the folder itself is the trouble, results.csv alone tells of the failure.
    with contextlib.suppress(ChondroidError, OSError):
        OutputFolder(path, [RESULT_FILE]).recover()
        is_finished = (path / "report.html").exists() or (path / "masks").exists()
        name = LAST_ATTEMPT_FILE if is_finished else RESULT_FILE
        with OutputFolder(path, [name]).replacing() as new:
            if failed:
                write_json(new / name, failed.to_json())


def _for_the_pacs(
    result: Result, evidence: Evidence, page: Page, signature: Signature
) -> tuple[dict[str, bytes], list[str], Signature]:
    """The DICOM files, warnings about them, and the signature with what the headers add to it."""
    case = evidence.case
    origin = dicom_origin(evidence.lesion, case.dicom, case.patient_key) if evidence.lesion else None
    if origin is None or origin.scan is None:
        is_unnamed = signature.identify and not (signature.patient_name or signature.patient_number)
        return {}, [*(origin.warnings if origin else ()), *[_NOT_IDENTIFIED] * is_unnamed], signature
    # highdicom takes half a second to import.
    from chondroid.reports.dicom.objects import dicom_files
    from chondroid.reports.dicom.source_images import identified

    files, warnings = dicom_files(result, origin, page, signature)
    return (
        files,
        [*origin.warnings, *warnings],
        identified(signature, origin.scan) if signature.identify else signature,
    )


def _write_images(folder: Path, evidence: Evidence, prepared: bool) -> None:
    for name, content in (kept := dict(evidence.outline_files)).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    if evidence.lesion and not kept:
        _write_outlines(folder, evidence.lesion, evidence.masks())
        files = [file for part in ("masks", "transforms", "follow_up") for file in folder.glob(f"{part}/*")]
        evidence.outline_files.update(
            {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
        )
    keep_earlier_pictures(folder, evidence.history)
    if evidence.feature_sheet and prepared:
        evidence.feature_sheet.write_prepared(folder)


def _write_outlines(folder: Path, lesion: LocatedLesion, masks: dict[str, sitk.Image]) -> None:
    for series, mask in masks.items():
        write_image(folder / "masks" / f"{series}.nrrd", mask)
        if series != lesion.outlines.series:
            _write_transform(
                folder / "transforms" / f"{series}.tfm", lesion.views[series].alignment.transform
            )
    if lesion.measured:
        keep_for_follow_up(folder, lesion.masked_images[lesion.measured])


def _write_transform(path: Path, transform: sitk.Transform) -> None:
    path.parent.mkdir(exist_ok=True)
    with for_writing(path) as name:
        try:
            sitk.WriteTransform(transform.GetInverse(), name)
        except RuntimeError as error:
            raise OSError(f"{path} could not be written") from error
