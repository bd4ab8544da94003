"""Makes one lesion of an outline: closes a skipped slice, drops specks, and refuses separate foci."""

import itertools
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from chondroid.contract.case import Point, flip_ras_lps
from chondroid.contract.errors import InputError
from chondroid.imaging.geometry import Grid, box_corners_mm, crop_around, paste_mask

# A piece is a speck if it is under 1% of the largest, or under 0.07 ml (a 5 mm ball) and a fifth of it.
_SPECK_SHARE = 0.01
_SPECK_ML = 0.07
_SMALL_PIECE_SHARE = 0.2
_POINT_REACH_MM = 3.0
_FOCI_LISTED = 8
_SPACING_TOLERANCE = 0.01


@dataclass(frozen=True)
class _Piece:
    label: int
    volume_ml: float


def single_lesion(
    mask: sitk.Image, point_mm: Point | None, name: str, slice_mm: float = 0.0, motion_mm: float = 0.0
) -> tuple[sitk.Image, list[str]]:
    """The lesion, and a note on each change. `name` is how messages refer to the outline.

    `slice_mm` is the scan's, which the outline's grid may divide. `motion_mm` is how far the patient may have
    moved since the scan on which the point was set.
    """
    part = crop_around(mask, box_corners_mm(mask), 0)
    grid = Grid.of(part)
    labels, pieces = _label(part)
    notes = []
    if len(pieces) > 1:
        voxels, closed = _close_skipped_slices(sitk.GetArrayFromImage(part), labels, pieces, grid, slice_mm)
        if closed:
            notes.append(f"The outline skips {closed} slice(s); each was filled from its two neighbours.")
            labels, pieces = _label(grid.image_from(voxels))
    foci = [piece for piece in pieces if not _is_speck(piece, pieces[0])]
    if point_mm is not None:
        chosen = _piece_at(point_mm, labels, pieces, grid, name, motion_mm)
    elif len(foci) > 1:
        raise InputError(
            f"{name} has {len(foci)} separate foci: {_describe(foci, labels, grid)}. They are never measured as "
            "one lesion. Join them, or erase all but one. Or choose one with --point R,A,S or --segment (in a sheet, "
            "the point or segment column)."
        )
    else:
        chosen = pieces[0]
    if others := [piece for piece in foci if piece != chosen]:
        notes.append(
            f"The outline has other foci, which were not assessed: {_describe(others, labels, grid)}."
        )
    if specks := [piece for piece in pieces if piece not in foci and piece != chosen]:
        total_ml = sum(speck.volume_ml for speck in specks)
        notes.append(f"{len(specks)} stray speck(s), {total_ml:.2g} ml in all, were left out of the outline.")
    if not notes:
        return mask, notes
    return paste_mask(grid.image_from(labels == chosen.label), Grid.of(mask)), notes


def _label(mask: sitk.Image) -> tuple[NDArray, list[_Piece]]:
    """Pieces come largest first."""
    labels = sitk.GetArrayFromImage(sitk.ConnectedComponent(mask, True))
    volumes_ml = np.bincount(labels.ravel())[1:] * Grid.of(mask).voxel_ml
    order = np.argsort(-volumes_ml, kind="stable")
    return labels, [_Piece(int(index) + 1, float(volumes_ml[index])) for index in order]


def _is_speck(piece: _Piece, largest: _Piece) -> bool:
    share = piece.volume_ml / largest.volume_ml
    return share < _SPECK_SHARE or (piece.volume_ml < _SPECK_ML and share < _SMALL_PIECE_SHARE)


def _close_skipped_slices(
    voxels: NDArray, labels: NDArray, pieces: list[_Piece], grid: Grid, slice_mm: float
) -> tuple[NDArray, int]:
    """Pieces end before a skipped slice and begin after it, and overlap there by half of the smaller."""
    solid = [piece.label for piece in pieces if not _is_speck(piece, pieces[0])]
    spacing_mm = np.array(grid.spacing_mm[::-1])
    closed = 0
    # Readers draw on the acquired slices; on an isotropic scan that may be any axis.
    for axis in np.flatnonzero(spacing_mm > 0.9 * spacing_mm.max()):
        slices = np.moveaxis(labels, axis, 0)
        spans = {label: np.flatnonzero((slices == label).any(axis=(1, 2))) for label in solid}
        widest = max(1, np.ceil(slice_mm / spacing_mm[axis] - _SPACING_TOLERANCE))
        lasts, firsts = ({span[end] for span in spans.values()} for end in (-1, 0))
        for last, first in itertools.product(lasts, firsts):
            if not 1 <= first - last - 1 <= widest:
                continue
            before = np.isin(slices[last], [label for label in solid if spans[label][-1] == last])
            after = np.isin(slices[first], [label for label in solid if spans[label][0] == first])
            if np.count_nonzero(before & after) >= min(before.sum(), after.sum()) / 2:
                for index in range(last + 1, first):
                    between = (first - index) * _distance(before) + (index - last) * _distance(after)
                    np.moveaxis(voxels, axis, 0)[index] |= between <= 0
                closed += 1
    return voxels, closed


def _distance(shape: NDArray) -> NDArray:
    """Negative inside. The mean of two of these is the shape halfway between."""
    padded = sitk.GetImageFromArray(np.pad(shape, 1).astype(np.uint8))
    return sitk.GetArrayFromImage(sitk.SignedMaurerDistanceMap(padded, squaredDistance=False))[1:-1, 1:-1]


def _piece_at(
    point_mm: Point, labels: NDArray, pieces: list[_Piece], grid: Grid, name: str, motion_mm: float
) -> _Piece:
    indices = np.argwhere(labels)
    distances_mm = np.linalg.norm(grid.to_points_mm(indices[:, ::-1]) - point_mm, axis=1)
    in_reach = set(labels[tuple(indices[distances_mm <= motion_mm].T)].tolist())
    foci = [piece for piece in pieces if piece.label in in_reach and not _is_speck(piece, pieces[0])]
    if len(foci) == 1:
        return foci[0]
    if distances_mm.min() > max(_POINT_REACH_MM, *grid.spacing_mm):
        raise InputError(
            f"The point {_as_typed(point_mm)} is {distances_mm.min():.0f} mm outside {name}, which holds "
            f"{_describe(pieces, labels, grid)}. Give a point inside the lesion, in RAS as Slicer shows it."
        )
    label = labels[tuple(indices[distances_mm.argmin()])]
    return next(piece for piece in pieces if piece.label == label)


def _describe(pieces: list[_Piece], labels: NDArray, grid: Grid) -> str:
    descriptions = []
    for piece in pieces[:_FOCI_LISTED]:
        points_mm = grid.to_points_mm(np.argwhere(labels == piece.label)[:, ::-1])
        # The centre of a curved piece can lie outside it, and this point must work as --point.
        inside_mm = points_mm[np.linalg.norm(points_mm - points_mm.mean(axis=0), axis=1).argmin()]
        descriptions.append(f"{piece.volume_ml:.2f} ml at {_as_typed(tuple(inside_mm))}")
    more = len(pieces) - _FOCI_LISTED
    return "; ".join(descriptions) + (f"; and {more} more" if more > 0 else "")


def _as_typed(point_mm: Point) -> str:
    return ",".join(f"{coordinate:.1f}" for coordinate in flip_ras_lps(point_mm))
