"""The handout: the cases with room to answer, for the class, and the answers with their reasons."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk

from chondroid import __version__
from chondroid.contract.case import Point, flip_ras_lps
from chondroid.contract.lessons import (
    CATEGORY_LABELS,
    MANAGEMENT_LABELS,
    RULES_IN_BRIEF,
    SKILL_LABELS,
    VISIBLE_SIGNS,
    Marking,
    Question,
    pointers_by_leaning,
)
from chondroid.contract.passages import Text
from chondroid.contract.protractor import Protractor
from chondroid.contract.result import Result
from chondroid.contract.sequences import PLANE_LABELS, sequence_of, short_series_label
from chondroid.contract.signs import SIGN_LABELS
from chondroid.contract.wording import diameter_text, sentence_case, signs_text
from chondroid.imaging.geometry import Grid, voxel_points_mm
from chondroid.reports.case.key_images import Tile, draw_tile
from chondroid.reports.case.page import PAGE_WIDTH_PT, Drawn, Figure, Page, PageSection, Stroke
from chondroid.reports.case.slices import Slice, slice_of_lesion

_COLUMNS, _GAP_PT = 4, 2.0
# The same for every case that fits, so that the scale gives nothing away.
_ALONG_FIELD_MM = 125.0
_ACROSS_ZOOM = 0.68  # about the canal, where it is known
_ARC_COLOUR = "#4de1ff"
_BLANK = "_" * 8
_TASK = (
    "For each case, measure the length on T1 against its scale bar, and the arc of scalloping from the centre of "
    "the canal. Ring the signs that you see, and one answer in each other line."
)
_LEGEND = "Yellow is the true outline. Blue is the length, and the arc of scalloping."
_Masked = tuple[sitk.Image, sitk.Image]


@dataclass(frozen=True)
class PrintedCase:
    question: Question
    marking: Marking
    plain: Figure
    marked: Figure


def figures(
    result: Result,
    images: Mapping[str, sitk.Image],
    outlined: str,
    masks: Mapping[str, sitk.Image],
    arcs_ras_mm: Mapping[str, Sequence[Point]],
    earlier: Mapping[str, _Masked],
) -> tuple[Figure, Figure]:
    """A slice of each scan through the lesion: as it is, and with the answer on it.

    `masks` has the outline on each series that it could be carried to, and `earlier` is by date.
    """
    mask = masks[outlined]
    centre_mm, own = voxel_points_mm(mask).mean(axis=0), _outlined_slice(mask)
    views: list[tuple[str, str, sitk.Image, sitk.Image | None, Slice]] = [
        (outlined, f", {day}", image, then, _outlined_slice(then)) for day, (image, then) in earlier.items()
    ]
    views.append((outlined, ", today" * bool(earlier), images[outlined], mask, own))
    # The length needs a slice along the bone, and the arc one across it.
    if own.plane == "ax" or all(Grid.of(image).plane != "ax" for image in images.values()):
        cut = _slice_at(own.grid, "cor" if own.plane == "ax" else "ax", centre_mm, own.field_mm)
        views.append((outlined, " reformat", images[outlined], mask, cut))
    for series, image in images.items():
        grid = Grid.of(image)
        if series != outlined and grid.plane == "ax" and series in arcs_ras_mm:
            canal_mm = np.array(flip_ras_lps(arcs_ras_mm[series][0]))
            views.append(
                (series, "", image, None, _slice_at(grid, "ax", canal_mm, own.field_mm * _ACROSS_ZOOM))
            )
        elif series != outlined:
            points_mm = voxel_points_mm(masks.get(series, mask))
            through_mm = points_mm.mean(axis=0) if len(points_mm) else centre_mm
            views.append((series, "", image, None, _slice_at(grid, grid.plane, through_mm, own.field_mm)))

    side = (PAGE_WIDTH_PT + _GAP_PT) / _COLUMNS
    plain: list[Drawn] = []
    marked: list[Drawn] = []
    for number, (series, note, image, outline, cut) in enumerate(views):
        x, y = number % _COLUMNS * side, number // _COLUMNS * side
        is_ct, name = sequence_of(series) == "ct", short_series_label(sequence_of(series))
        caption = f"{name} {PLANE_LABELS[cut.plane]}{note}"
        tile = Tile(cut, cut.jpeg(image, None, is_ct), caption)
        plain += draw_tile(tile, x, y, side - _GAP_PT)
        if outline is not None:
            tile = replace(tile, jpeg=cut.jpeg(image, outline, is_ct))
        if outline is mask and cut.plane != "ax" and result.measurements:
            ends_mm = np.array([flip_ras_lps(end) for end in result.measurements.lines_ras_mm["length_mm"]])
            tile = replace(tile, rulers=[(f"{diameter_text(result.measurements.length_mm)} mm", ends_mm)])
        marked += draw_tile(tile, x, y, side - _GAP_PT)
        if cut.plane == "ax" and len(arc := arcs_ras_mm.get(series, ())) == 3:
            (curve,) = Protractor(series, arc[0], (0, 0, 1), [arc[1:]]).curves()
            points = cut.place(np.array([*map(flip_ras_lps, curve)])) * (side - _GAP_PT) + (x, y)
            marked += [
                Stroke(a[0], a[1], b[0], b[1], _ARC_COLOUR) for a, b in itertools.pairwise(points.tolist())
            ]
    height = -(-len(views) // _COLUMNS) * side - _GAP_PT
    return Figure(PAGE_WIDTH_PT, height, plain, "The scans"), Figure(PAGE_WIDTH_PT, height, marked, _LEGEND)


def cases_page(name: str, cases: Sequence[PrintedCase]) -> Page:
    opening = [Text(f"{name}: cases", "title"), Text(_TASK), Text(RULES_IN_BRIEF, "small")]
    return _page(f"{name}: cases", opening, [_question(case) for case in cases], cases)


def answers_page(name: str, cases: Sequence[PrintedCase], timing: tuple[int, int] | None) -> Page:
    """`timing` is the minutes before the first case and after the last."""
    opening = [Text(f"{name}: answers", "title"), Text(_LEGEND, "small")]
    if timing:
        minute, plan = timing[0], ["0: the rules and the tools"]
        for case in cases:
            plan.append(f"{minute}: case {case.question['number']}")
            minute += case.question["minutes"] or 0
        plan += [f"{minute}: the summaries", f"{minute + timing[1]}: the end"]
        opening.insert(1, Text("  ·  ".join(plan), lead="Timetable, by the minute"))
    return _page(f"{name}: answers", opening, [_answer(case) for case in cases], cases)


def _page(title: str, opening: list[Text], sections: list[PageSection], cases: Sequence[PrintedCase]) -> Page:
    is_synthetic = all(case.marking["synthetic"] for case in cases)
    source = "Synthetic phantoms, not patients. " * is_synthetic
    footer = f"{source}One slice of each scan is shown, so a sign may lie on another. ChondroidGrading {__version__}."
    return Page(
        title, [[section] for section in (PageSection("", [*opening]), *sections)], footer, title[:60], ""
    )


def _question(case: PrintedCase) -> PageSection:
    def choices(labels: Sequence[str], lead: str) -> Text:
        return Text("  /  ".join(labels), lead=lead)

    items: list[Text | Figure] = [
        Text(case.question["history"]),
        case.plain,
        Text(f"length {_BLANK} mm, arc of scalloping {_BLANK}°", lead="Measure"),
        choices([SIGN_LABELS[sign] for sign in VISIBLE_SIGNS], SKILL_LABELS["signs"]),
        choices([*CATEGORY_LABELS.values()], SKILL_LABELS["bactip"]),
        choices([*case.question["classes"].values()], SKILL_LABELS["grade"]),
        choices([*MANAGEMENT_LABELS.values()], SKILL_LABELS["management"]),
    ]
    return PageSection(f"Case {case.question['number']}", items)


def _answer(case: PrintedCase) -> PageSection:
    marking = case.marking
    present = [key for key, sign in marking["signs"].items() if sign["present"]]
    is_known = any(sign["present"] is not None for sign in marking["signs"].values())
    signs = sentence_case(signs_text(present)) if present else "None" if is_known else "Not recorded"
    said = {skill: f"{mark['truth']}. {mark['why']}" for skill, mark in marking["skills"].items()}
    said["signs"] = f"{signs}."
    items: list[Text | Figure] = [
        Text(case.question["history"], "small"),
        case.marked,
        *(Text(said[skill], lead=label) for skill, label in SKILL_LABELS.items() if skill in said),
        *(
            Text(" ".join(pointer["text"] for pointer in group), "passage", label)
            for label, group in pointers_by_leaning(marking["pointers"]).items()
        ),
        *[Text(marking["model_note"])] * bool(marking["model_note"]),
        *[Text(marking["lesson"], lead="The lesson")] * bool(marking["lesson"]),
    ]
    return PageSection(": ".join(filter(None, [f"Case {case.question['number']}", marking["title"]])), items)


def _outlined_slice(mask: sitk.Image) -> Slice:
    cut = slice_of_lesion(mask, Grid.of(mask).plane)
    return replace(cut, field_mm=max(_ALONG_FIELD_MM, cut.field_mm))


def _slice_at(grid: Grid, plane: str, point_mm: np.ndarray, field_mm: float) -> Slice:
    centre = np.clip(np.round(grid.to_indices_xyz(point_mm)), 0, np.array(grid.size) - 1)
    return Slice(grid, plane, centre, field_mm)
