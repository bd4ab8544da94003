"""A lesion's earlier visits, from their output folders and from old reports, and their images beside today's."""

import itertools
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import SimpleITK as sitk

from chondroid.contract.earlier_sizes import parse_earlier_sizes
from chondroid.contract.errors import InputError
from chondroid.contract.fields import DIAMETERS, Fields
from chondroid.contract.result import RESULT_FILE, RESULT_FORMAT, Provenance, Result, Visit
from chondroid.imaging.geometry import box_corners_mm, crop_around, move_image, voxel_count
from chondroid.imaging.images import write_image
from chondroid.imaging.itk_paths import for_reading
from chondroid.imaging.other_visit import motion_onto
from chondroid.lesion.callipers import calliper_measurements
from chondroid.lesion.follow_up import visit_of
from chondroid.lesion.likeness import check_like_sequences, check_same_lesion, check_two_scans

MaskedImage: TypeAlias = tuple[sitk.Image, sitk.Image | None]  # an image, and the outline on its grid

FOLDER = "follow_up"
KEPT_FILES = f"{FOLDER}/image.nrrd", f"{FOLDER}/mask.nrrd"
MOST_VISITS = 50
MOST_PICTURED = 4  # the baseline, and the latest three
# Enough of the bone to align by, and to fill a key image of a lesion that has since grown.
_MARGIN_MM = 35.0
_NEEDED_KEYS = {"case_id", "fields", "measurements", "outline", "phantom", "provenance", "triage"}
# Release 0.1.0 recorded its doubts about an outline only as reasons to give no grade.
_RELEASED_DOUBT = re.compile("(automatic|one-click) outline|segmenter|The outlines on|cannot be used")


@dataclass(frozen=True)
class History:
    visits: Sequence[Visit] = ()  # the oldest first
    pictures: Mapping[int, MaskedImage] = field(default_factory=dict)  # by visit, lying as today's scan does


@dataclass
class _Found:
    visit: Visit
    files: Sequence[Path] = ()  # its image and outline. Those of one folder lie alike.


def read_history(folders: Sequence[Path], result: Result, today: MaskedImage | None) -> History:
    """`today` is the measured series, if there is one."""
    found = _typed_visits(result.fields)
    priors = [_read_prior(folder) for folder in folders]
    for *_, own in priors:
        check_same_lesion(own.visit, result)
        check_like_sequences(own.visit, result)
    for prior in priors:
        for entry in prior:
            _add(found, entry, is_first_hand=entry is prior[-1])
    if len(found) > MOST_VISITS:
        raise InputError(f"There are {len(found)} earlier visits; the limit is {MOST_VISITS}. Give fewer.")
    found = _by_date(found)
    for entry in found:
        check_same_lesion(entry.visit, result)
        check_two_scans(entry.visit, result)
    for first, second in itertools.combinations(found, 2):
        check_same_lesion(first.visit, second.visit)
    return _with_pictures(found, today)


def prior_files(folder: Path) -> list[Path]:
    """All that `read_history` may read of an earlier examination's folder."""
    return [folder / RESULT_FILE, *sorted(folder.glob(f"{FOLDER}/*.nrrd"))]


def keep_for_follow_up(folder: Path, today: MaskedImage) -> None:
    """Keeps the measured series around the lesion, so that a later comparison needs no other file."""
    corners_mm = box_corners_mm(today[1])
    _write_picture(folder, KEPT_FILES, [crop_around(whole, corners_mm, _MARGIN_MM) for whole in today])


def keep_earlier_pictures(folder: Path, history: History) -> None:
    for number, picture in history.pictures.items():
        _write_picture(folder, _earlier_files(number), picture)


def _write_picture(folder: Path, names: Sequence[str], picture: Sequence[sitk.Image]) -> None:
    for name, part in zip(names, map(sitk.Image, picture), strict=True):
        for key in part.GetMetaDataKeys():  # a header may name the patient
            part.EraseMetaData(key)
        write_image(folder / name, part)


def _earlier_files(number: int) -> tuple[str, str]:
    return f"{FOLDER}/earlier-{number + 1}-image.nrrd", f"{FOLDER}/earlier-{number + 1}-mask.nrrd"


def _typed_visits(fields: Fields) -> list[_Found]:
    return [
        _Found(_typed_visit(day, dict(zip(DIAMETERS, diameters_mm, strict=True))))
        for day, diameters_mm in parse_earlier_sizes(fields.earlier_sizes or "").items()
    ]


def _typed_visit(day: str | None, diameters_mm: Mapping[str, float]) -> Visit:
    return Visit(fields=Fields(exam_date=day), measurements=calliper_measurements(diameters_mm, None))


def _read_prior(folder: Path) -> list[_Found]:
    """The visits that it carries, and then its own."""
    remedy = "--prior takes the output folder of an earlier 'grade' that measured the lesion."
    try:
        content = json.loads((folder / RESULT_FILE).read_bytes())
        if content["format"] != RESULT_FORMAT:
            raise InputError(
                f"{folder} was written by a later release (format {content['format']}). Update ChondroidGrading."
            )
        if lacking := _NEEDED_KEYS - content.keys():
            raise InputError(f"The result.json in {folder} lacks '{min(lacking)}'. {remedy}")
        prior = Result.from_json(content)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} holds no readable result.json. {remedy}") from error
    if prior.measurements is None:
        raise InputError(f"The examination in {folder} was not measured. {remedy}")
    files = [folder / name for name in KEPT_FILES] if prior.measurements.volume_ml else []
    if files and prior.recommendation is None:
        prior = _from_release_0_1(prior, _read_picture(files)[0])
    carried = [
        _Found(visit, [folder / name for name in _earlier_files(number) if visit.aligned is not None])
        for number, visit in enumerate(prior.history or ())
    ]
    return [*carried, _Found(replace(visit_of(prior), aligned=True), files)]


def _from_release_0_1(prior: Result, image: sitk.Image) -> Result:
    """Its history is the one examination that it was compared with."""
    assert prior.measurements is not None
    doubted = any(map(_RELEASED_DOUBT.search, prior.reasons))
    measurements = replace(prior.measurements, doubted=doubted, slice_mm=max(image.GetSpacing()))
    history = []
    if (compared := prior.follow_up) and (sizes := compared.earlier):
        visit = _typed_visit(compared.earlier_date, {key: sizes[key] for key in DIAMETERS})
        earlier = replace(
            visit.measurements, **sizes, series=measurements.series, corrected=(), slice_mm=compared.slice_mm
        )
        # What that comparison confirmed holds of both its visits.
        place = {
            key: getattr(prior.fields, key) for key in ("side", "site") if key not in compared.unconfirmed
        }
        patient = Provenance(patient_id=prior.provenance.patient_id, patient_key=prior.provenance.patient_key)
        history = [
            Visit(
                case_id=compared.earlier_case_id,
                fields=replace(visit.fields, **place),
                measurements=earlier,
                phantom=prior.phantom,
                provenance=Provenance() if "patient" in compared.unconfirmed else patient,
            )
        ]
    return replace(prior, measurements=measurements, history=history)


def _add(found: list[_Found], entry: _Found, is_first_hand: bool) -> None:
    """A visit may come by several ways. Its own folder has the last word, since it may have been corrected."""
    twin = next((other for other in found if _are_one(other.visit, entry.visit)), None)
    if twin is None:
        found.append(entry)
    elif is_first_hand or not twin.visit.case_id:
        twin.visit, twin.files = entry.visit, entry.files


def _are_one(first: Visit, second: Visit) -> bool:
    scans = [visit.provenance.image_digests.get(visit.measurements.series or "") for visit in (first, second)]
    if all(scans):
        return scans[0] == scans[1]
    sizes_mm = [sorted(visit.measurements.diameters_mm.values()) for visit in (first, second)]
    return first.fields.exam_date == second.fields.exam_date and sizes_mm[0] == sizes_mm[1]


def _by_date(found: list[_Found]) -> list[_Found]:
    """Visits with no date keep their places."""
    dated = iter(
        sorted(
            (entry for entry in found if entry.visit.fields.exam_date),
            key=lambda entry: entry.visit.fields.exam_date or "",
        )
    )
    return [next(dated) if entry.visit.fields.exam_date else entry for entry in found]


def _with_pictures(found: list[_Found], today: MaskedImage | None) -> History:
    """One alignment serves all the images of a folder. Sizes never depend on it."""
    numbers = [number for number, entry in enumerate(found) if entry.files]
    numbers = sorted({*numbers[:1], *numbers[1 - MOST_PICTURED :]}, reverse=True)
    visits = [replace(entry.visit, aligned=None) for entry in found]
    motions: dict[Path, tuple[sitk.Transform, bool]] = {}
    pictures = {}
    for number in numbers:
        entry = found[number]
        image, mask = _read_picture(entry.files)
        if entry.visit.aligned and entry.files[0].parent in motions:
            motion, aligned = motions[entry.files[0].parent]
        else:
            motion, aligned = _motion_to(today, image, mask) if today else (sitk.Euler3DTransform(), True)
            motions |= {entry.files[0].parent: (motion, aligned)} if aligned and entry.visit.aligned else {}
        pictures[number] = move_image(motion, image), move_image(motion, mask)
        visits[number] = replace(entry.visit, aligned=aligned)
        today = today or pictures[number]
    return History(visits, pictures)


def _motion_to(today: MaskedImage, image: sitk.Image, mask: sitk.Image) -> tuple[sitk.Transform, bool]:
    # Scanner coordinates mean nothing between visits, so alignment starts with the lesions' centres together.
    offset_mm = box_corners_mm(today[1]).mean(axis=0) - box_corners_mm(mask).mean(axis=0)
    centring = sitk.TranslationTransform(3, offset_mm.tolist())
    motion = motion_onto(*today, image, centring)
    return motion or centring, motion is not None


def _read_picture(files: Sequence[Path]) -> tuple[sitk.Image, sitk.Image]:
    damaged = InputError(
        f"The images in {files[0].parent} are missing or damaged. Grade the earlier examination again."
    )
    try:
        with for_reading(files[0]) as image_name, for_reading(files[1]) as mask_name:
            image, mask = sitk.ReadImage(image_name), sitk.ReadImage(mask_name)
    except (RuntimeError, OSError) as error:
        raise damaged from error
    if not voxel_count(mask):
        raise damaged
    return image, mask
