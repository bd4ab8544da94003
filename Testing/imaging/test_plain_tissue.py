import numpy as np
import pytest
import SimpleITK as sitk

import chondroid
from chondroid.imaging.geometry import Grid
from chondroid.imaging.plain_tissue import is_plain_tissue
from chondroid.teaching.phantoms.cohort import cohort_lesion
from chondroid.teaching.phantoms.scanner import scan_phantom
from support import real_lesions as real
from support.pipeline import GRID, as_float, balls, textured
from support.shared_data import needs_shared

BALL = balls((30, 30, 36, 10))
MUSCLE = textured(spread=20)


def test_plain_tissue_is_not_graded_unless_another_sequence_shows_a_lesion():
    def reasons(**others):
        case = chondroid.Case({"t1": MUSCLE, **others}, series_masks=dict.fromkeys(["t1", *others], BALL))
        return " ".join(chondroid.grade(case).reasons)

    assert "as plain muscle, fat or marrow does" in reasons()
    assert "plain muscle" not in reasons(t2fs=MUSCLE + 500 * as_float(BALL))


def test_a_stretch_of_normal_canal_is_plain_and_a_lesion_that_fills_it_is_not():
    z, y, x = np.indices(GRID.size[::-1])
    canal = np.hypot(x - 30, y - 30) < 7
    stretch = GRID.image_from(canal & (np.abs(z - 12) < 7))
    bone = GRID.image_from(np.where(canal, 2 * sitk.GetArrayFromImage(MUSCLE), 30).astype(np.float32))
    assert is_plain_tissue(bone, stretch, "t1")
    assert not is_plain_tissue(bone - 450 * as_float(stretch), stretch, "t1")


def test_the_fattiest_part_of_normal_marrow_is_plain():
    t1 = textured(level=850, spread=10) + 100 * as_float(BALL)
    assert is_plain_tissue(t1, BALL, "t1")
    assert not is_plain_tissue(t1, BALL, "t2fs")
    assert not is_plain_tissue(t1 - 200 * as_float(BALL), BALL, "t1")
    trabeculae = textured(level=120, spread=10)
    assert is_plain_tissue(trabeculae - 180 * as_float(BALL), BALL, "ct")
    assert not is_plain_tissue(trabeculae - 90 * as_float(BALL), BALL, "ct")


@needs_shared
def test_real_muscle_fat_and_marrow_are_plain_and_real_bones_lesions_are_not():
    tissues = [
        one for one in real.plain_tissue(real.DEVELOPMENT) if "muscle" in one.name or "canal" in one.name
    ]
    assert all(is_plain_tissue(one.image, one.truth, one.sequence) for one in tissues)
    lesions = [one for one in real.inserted(real.DEVELOPMENT) if Grid.of(one.image).plane == "ax"]
    assert not any(is_plain_tissue(one.image, one.truth, "t1") for one in lesions)
    assert (len(tissues), len(lesions)) == (14, 8)


def test_muscle_streaked_with_fat_is_plain_but_an_uneven_lesion_with_an_edge_is_not():
    streaks = GRID.image_from(np.float32(np.indices(GRID.size[::-1])[2] % 6 == 0))
    level = float(np.median(sitk.GetArrayViewFromImage(MUSCLE)))
    streaked = MUSCLE + 0.6 * level * streaks
    assert is_plain_tissue(streaked, BALL, "t1")
    assert not is_plain_tissue(streaked + 2 * level * (1 - as_float(BALL)), BALL, "t1")


def test_a_high_grade_tumour_that_has_broken_into_muscle_is_not_plain():
    scan = scan_phantom(cohort_lesion(2, 9), ["t1"], "small")["t1"]
    assert cohort_lesion(2, 9).grade == "grade_2_3"
    assert not is_plain_tissue(sitk.Cast(scan.image, sitk.sitkFloat32), scan.mask, "t1")


@pytest.mark.parametrize(("shift", "scale"), [(-32768, 1), (-400, 0.005)])
def test_a_scan_shifted_below_zero_is_judged_as_it_was(shift, scale):
    limb = textured(level=400, spread=20) * as_float(balls((30, 30, 36, 26)))
    for lesion_adds, is_plain in ((0, True), (500, False)):
        image = (limb + lesion_adds * as_float(BALL) + shift) * scale
        assert is_plain_tissue(image, BALL, "t2fs") == is_plain


def test_a_lesion_with_the_signal_of_muscle_does_not_run_through_the_cortex():
    z, y, x = np.indices(GRID.size[::-1])
    radius_mm = np.hypot(x - 30 - (z - 12), y - 30)  # a shaft that slants through the scan
    lesion = (radius_mm < 6) & (np.abs(z - 12) < 7)
    shares = np.select([lesion, radius_mm < 6, radius_mm < 12], [1, 2, 0.1], 1)
    image = GRID.image_from((shares * sitk.GetArrayFromImage(MUSCLE)).astype(np.float32))
    assert not is_plain_tissue(image, GRID.image_from(lesion), "t1")


def test_a_noisy_canal_is_plain_where_fat_is_suppressed_and_an_uneven_bright_lesion_in_it_is_not():
    z, y, x = np.indices(GRID.size[::-1])
    radius_mm = np.hypot(x - 30, y - 30)
    stretch = (radius_mm < 7) & (np.abs(z - 12) < 5)
    random = np.random.default_rng(0)
    normal = np.select([radius_mm < 7, radius_mm < 12], [70, 10], 100) + random.normal(0, 25, z.shape)
    for voxels, is_plain in ((normal, True), (normal + stretch * random.uniform(0, 600, z.shape), False)):
        image = GRID.image_from(np.float32(np.abs(voxels)))
        assert is_plain_tissue(image, GRID.image_from(stretch), "t2fs") == is_plain
