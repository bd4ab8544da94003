"""Reading a case's scans. A session keeps each of the last case's, for outlining and grading alike."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from chondroid.contract.case import Case, File, as_path
from chondroid.imaging.fingerprint import outlines_digest
from chondroid.imaging.images import Scan, is_dicom_source
from chondroid.lesion.located import read_scans
from chondroid.storage.session import Session

# These hold the scans that they were made from.
_MADE_FROM_SCANS = ("lesion", "cortex", "features", "perturbed", "feature sheet", "outline files")


def from_study(case: Case, study: File | None, needs_outline: bool) -> tuple[Case, list[str]]:
    """The case with what it lacks taken from a study, if one is given, and notes on what was chosen."""
    if study is None:
        return case, []
    from chondroid.cohort.study import with_study  # it loads pydicom

    return with_study(case, as_path(study), needs_outline)


def scans_of(case: Case, digests: Mapping[str, str | None], session: Session) -> dict[str, Scan]:
    """`digests` are the case's `series_digests`."""

    def key(series: str, scan: Scan) -> Any:
        source = case.images[series]
        # A DICOM scan points back to its files, so the same content in another place is read again.
        place = source.resolve() if isinstance(source, Path) and is_dicom_source(source) else None
        # Another outline may lie in another slab.
        return digests[series], place, scan.dicom and scan.dicom.follows_lesion and outlines_digest(case)

    kept: dict[str, tuple[Any, Scan]] = session.reuse("scans", None, dict)
    known = {
        series: scan
        for series, (old, scan) in dict(kept).items()
        if series in case.images and old == key(series, scan)
    }
    if known.keys() != case.images.keys():
        session.forget(*_MADE_FROM_SCANS)
        kept.clear()  # first, so that two cases never fill the memory together
    scans = read_scans(case, known)
    kept.update({series: (key(series, scan), scan) for series, scan in scans.items()})
    return scans
