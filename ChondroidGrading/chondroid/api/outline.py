"""A draft outline, for a person to correct."""

from dataclasses import dataclass
from pathlib import Path

import SimpleITK as sitk

from chondroid.api.opening import open_segmenter
from chondroid.api.reading import from_study, scans_of
from chondroid.contract.case import Case, File, as_path
from chondroid.contract.errors import InputError
from chondroid.contract.sequences import series_label
from chondroid.imaging.drafts import as_stored
from chondroid.imaging.fingerprint import series_digests
from chondroid.imaging.identity import check_one_patient
from chondroid.imaging.images import write_image
from chondroid.segmentation.outlining import find_outlines, first_slice
from chondroid.storage.output_folder import OutputFolder
from chondroid.storage.session import Session

_FILE = "outline.nrrd"


@dataclass(frozen=True, eq=False)
class DraftOutline:
    """The mask holds its origin and doubts, which withhold a grade until its voxels are edited."""

    mask: sitk.Image | None  # on the grid of its series' input; None where nothing was found
    series: str
    source: str
    notes: tuple[str, ...]
    doubts: tuple[str, ...]

    def save(self, folder: File | OutputFolder) -> Path | None:
        """Writes outline.nrrd and returns its path. With no mask, an earlier draft there is removed."""
        folder = folder if isinstance(folder, OutputFolder) else outline_folder(folder, Case())
        with folder.replacing() as new:
            if self.mask is not None:
                write_image(new / _FILE, self.mask)
        return None if self.mask is None else folder.path / _FILE

    def __repr__(self) -> str:
        found = f"A draft outline on {series_label(self.series)}, to be checked and corrected"
        return "\n".join([*self.doubts, *self.notes, *[found] * (self.mask is not None)])


def outline(
    case: Case,
    *,
    study: File | None = None,
    segmenter: File | None = None,
    weights: File | None = None,
    one_slice: bool = False,
    session: Session | None = None,
) -> DraftOutline:
    """From the case's line, box or points, or with a segmenter.

    `weights` is a folder with SAM's, in place of the model hub. `one_slice` stops after the plane of the line, for
    a quick look. With a `session`, a call that only adds or drops points takes a fraction of a second.
    `study` is a folder, zip or DICOMDIR from which the case takes the series that it lacks.
    """
    if case.is_outlined:
        raise InputError("This case has an outline already. Leave out its mask to draft another.")
    if not case.prompts.finds_lesion and segmenter is None:
        raise InputError(
            "Give a --line from one end of the lesion to the other, a --box, a --point or a --segmenter."
        )
    if one_slice and case.line_ras_mm is None:
        raise InputError("--one-slice outlines the plane of a line. Give a --line.")
    case, chosen = from_study(case, study, needs_outline=False)
    session, folder = session or Session(), as_path(weights) if weights else None
    scans = scans_of(case, series_digests(case.images), session)
    check_one_patient(scans, case.fields)
    if one_slice:
        found = first_slice(case, scans, folder, session)
    else:
        found = find_outlines(case, scans, open_segmenter(segmenter, session), (), folder, session)
    mask = (
        None if found.mask is None else as_stored(found.mask, scans[found.series].stored_grid, found.origin)
    )
    return DraftOutline(mask, found.series, found.source, (*chosen, *found.notes), found.doubts)


def outline_folder(path: File, case: Case) -> OutputFolder:
    return OutputFolder(path, [_FILE], [_FILE], case.files.values())
