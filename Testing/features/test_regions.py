import numpy as np
import pytest
import SimpleITK as sitk

from chondroid.features.regions import PERTURBATIONS, derive_region, perturb
from chondroid.imaging.geometry import bounding_box, voxel_count, voxel_points_mm
from support.pipeline import GRID, balls, textured

CENTRE_MM = (30, 30, 36)
BALL = balls((*CENTRE_MM, 12))


def extent(mask):
    start, stop = bounding_box(mask)
    return (stop - start).tolist()


@pytest.mark.parametrize("width_mm", [3, 5, 8])
def test_a_rim_is_as_wide_across_thick_slices_as_within_them(width_mm):
    rim = derive_region(f"rim_{width_mm}mm", BALL)
    reach_mm = np.abs(voxel_points_mm(rim) - CENTRE_MM).max(axis=0) - 12
    assert reach_mm.tolist() == [width_mm, width_mm, width_mm // 3 * 3]
    assert not voxel_count(rim & BALL)


def test_an_exclusion_mask_is_left_out_of_a_rim():
    vessel = balls((45, 30, 36, 4))
    whole, rest = derive_region("rim_5mm", BALL), derive_region("rim_5mm", BALL, exclusion=vessel)
    assert voxel_count(whole) - voxel_count(rest) == voxel_count(whole & vessel) > 0


def test_the_slice_is_the_largest_in_the_named_plane():
    assert extent(derive_region("slice", BALL)) == [25, 25, 1]
    assert extent(derive_region("slice", BALL, slice_axis=1)) == [25, 1, 9]


def test_erosion_takes_one_voxel_from_each_side():
    voxels = np.zeros(GRID.size[::-1], bool)
    voxels[5:10, 10:20, 10:30] = True
    box = GRID.image_from(voxels)
    assert extent(derive_region("eroded_3x3x3", box)) == [18, 8, 3]
    assert extent(derive_region("eroded_3x3x1", box)) == [18, 8, 1]


def test_perturbations_grow_shrink_and_shift():
    grown, shrunk, shifted = (perturb(BALL, change) for change in PERTURBATIONS)
    assert voxel_count(grown) > voxel_count(shifted) == voxel_count(BALL) > voxel_count(shrunk)
    assert voxel_count(sitk.Xor(shifted, BALL))


@pytest.mark.parametrize("spacing_mm", [(0.3, 0.4, 4.0), (0.5, 0.5, 0.5), (3.0, 1.0, 1.0)])
def test_growing_and_shrinking_are_itks_own_even_at_the_scans_edge(spacing_mm):
    mask = textured() > 400
    mask.SetSpacing(spacing_mm)
    step = {0.3: [3, 2, 0], 0.5: [2, 2, 2], 3.0: [0, 1, 1]}[spacing_mm[0]]
    for change, operation in zip(PERTURBATIONS, (sitk.BinaryDilate, sitk.BinaryErode), strict=False):
        assert not voxel_count(perturb(mask, change) ^ operation(mask, step))
