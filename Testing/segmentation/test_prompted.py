"""Outlines from a line, a box and points, with the real network, on a bone of known shape."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

import chondroid
from chondroid.contract.errors import InputError
from chondroid.contract.prompts import Prompts
from chondroid.imaging.geometry import Grid, bounding_box, voxel_count, voxel_points_mm
from chondroid.segmentation.prompted import doubts, shape
from chondroid.segmentation.prompted.marks import Marks
from chondroid.segmentation.prompted.outliner import Outliner
from chondroid.segmentation.prompted.sam import BOX_END, BOX_START, Sam
from chondroid.segmentation.prompted.views import Viewer
from chondroid.segmentation.prompted.voxels import on_voxels
from chondroid.storage.session import Session
from chondroid.storage.weights import SAM
from support import real_lesions as real
from support.pipeline import AXIAL, balls, save
from support.shared_data import needs_shared

GRID = Grid((120, 120, 45), (1.0, 1.0, 3.0), (-59.5, -59.5, -66.0), AXIAL)
LINE = ((0, 0, -20), (0, 0, 20))
NODULE = (0, 0, 31)
# Lesion, marrow, cortex, muscle, fat and air.
SIGNALS = {
    "t1": (330, 850, 40, 350, 900, 10),
    "t2fs": (900, 130, 30, 300, 150, 10),
    "ct": (60, -70, 1300, 50, -100, -1000),
}


def limb(sequence="t1", radii_mm=(9, 20), nodule=False):
    x, y, z = GRID.to_points_mm(np.indices(GRID.size).T).transpose(3, 0, 1, 2)
    radius = np.hypot(x, y)
    lesion = (np.hypot(radius / radii_mm[0], z / radii_mm[1]) < 1) & (radius < 14)
    tissues = [
        lesion | (nodule & (np.hypot(radius, z - NODULE[2]) < 6)),
        radius < 14,
        radius < 18,
        radius < 34,
        radius < 39,
    ]
    voxels = np.select(tissues, SIGNALS[sequence][:-1], SIGNALS[sequence][-1])
    noise = np.random.default_rng(0).normal(0, 10, voxels.shape)
    return GRID.image_from((voxels + noise).astype(np.float32)), GRID.image_from(lesion)


def marks(**prompts):
    return Marks.of(Prompts(**prompts))


def holds(mask, point_mm):
    return bool(mask[mask.TransformPhysicalPointToIndex(tuple(map(float, point_mm)))])


@pytest.fixture(scope="module")
def network():
    return Sam(SAM.fetch())


@pytest.fixture(scope="module")
def with_nodule(network):
    image, truth = limb(nodule=True)
    return Outliner(network, image, "t1"), truth


def test_the_network_gives_the_values_of_the_transformers_library():
    """Those of its Sam2Model 5.27, with the same weights, picture and box."""
    y, x = np.mgrid[:256, :256] / 256
    picture = (
        0.7 - 0.45 * (np.hypot(x - 0.45, (y - 0.55) * 1.4) < 0.25) + 0.1 * np.sin(20 * x) * np.cos(13 * y)
    )
    exact = Sam(SAM.fetch(), half_precision=False)
    answers = exact.answer(exact.embed(picture), [(0.18, 0.35, BOX_START), (0.72, 0.75, BOX_END)])
    assert answers.quality[1:] == pytest.approx([0.9679, 0.9066, 0.9844], abs=1e-3)
    assert answers.logits[1:, 35, 29] == pytest.approx([2.5482, -1.6893, 4.0822], abs=5e-3)
    assert answers.logits[1:, 5, 5] == pytest.approx([-4.7040, -5.3420, -14.0997], abs=5e-3)


@pytest.mark.parametrize(
    ("sequence", "radii_mm", "prompts"),
    [
        ("t1", (18, 20), {"line": LINE}),  # it fills the canal, and is as dark as the muscle
        ("t2fs", (9, 20), {"inside": ((2, 1, 5),)}),
        ("ct", (9, 20), {"box": ((11, 11, 22), (-11, -11, -22))}),
        ("t1", (9, 20), {"box": ((11, 0, 22), (-11, 0, -22))}),
    ],
)
def test_each_prompt_outlines_the_lesion_with_no_doubt(network, sequence, radii_mm, prompts):
    image, truth = limb(sequence, radii_mm)
    draft = Outliner(network, image, sequence).outline(marks(**prompts))
    assert real.dice(draft.mask, truth) > 0.9
    assert np.hypot(*voxel_points_mm(draft.mask).T[:2]).max() < 16
    assert draft.doubts == draft.notes == ()


def test_a_nodule_that_was_left_out_is_doubted_until_the_reader_settles_it(with_nodule):
    outliner, truth = with_nodule
    first = outliner.outline(marks(line=LINE))
    assert not holds(first.mask, NODULE)
    assert "leaves out a nearby nodule" in " ".join(first.doubts)
    assert outliner.outline(marks(line=LINE, outside=(NODULE,))).doubts == ()
    joined = outliner.outline(marks(line=LINE, inside=(NODULE,)))
    assert all(holds(joined.mask, point) for point in ((0, 0, 0), (3, 0, 31), (0, -3, 31)))
    assert real.dice(joined.mask, truth | balls((*NODULE, 6), grid=GRID)) > 0.9
    assert sitk.GetArrayFromImage(sitk.ConnectedComponent(joined.mask, True)).max() == 1


def test_a_correction_is_local_encodes_nothing_and_can_be_taken_back(with_nodule, monkeypatch):
    outliner, _ = with_nodule
    first = outliner.outline(marks(line=LINE)).mask
    monkeypatch.setattr(Sam, "embed", None)
    second = outliner.outline(marks(line=LINE, inside=((-11, 0, 9),), outside=((7, 0, 9),))).mask
    assert (holds(second, (11, 0, 9)), holds(second, (-7, 0, 9))) == (True, False)
    assert voxel_points_mm(first != second)[:, 2].min() > -10
    assert voxel_count(outliner.outline(marks(line=LINE)).mask != first) == 0


def test_the_first_slice_is_the_plane_of_the_line_and_is_never_graded(with_nodule):
    outliner, truth = with_nodule
    draft = outliner.first_slice(marks(line=LINE))
    assert min(np.subtract(*bounding_box(draft.mask)[::-1])) <= 2
    assert voxel_count(draft.mask & truth) > 0.7 * voxel_count(draft.mask) > 100
    assert "one slice" in draft.doubts[0]


@pytest.mark.parametrize(
    ("drawn", "prompts", "agreement", "words"),
    [
        ("lesion", {"line": ((0, 0, -20), (0, 0, 28))}, 0.9, "39 mm long where the line is 48 mm"),
        ("lesion", {"line": ((0, 0, -15), (0, 0, 15))}, 0.9, "39 mm long where the line is 30 mm"),
        ("lesion", {"line": ((-9, 0, 0), (9, 0, 0))}, 0.9, "across a line of 18 mm"),
        ("lesion", {"box": ((11, 11, 33), (-11, -11, -22))}, 0.9, "where the box spans 55 mm"),
        ("lesion", {"box": ((11, 11, 0), (-11, -11, 0))}, 0.9, "through a box on one slice"),
        ("lesion", {"line": LINE}, 0.7, "unstable"),
        ("lesion", {"inside": ((0, 0, 0),)}, 0.85, "unstable"),
        ("leaked", {"line": ((0, 0, -20), (0, 0, 31))}, 0.9, "leaked along the marrow"),
        ("half", {"inside": ((0, 0, -9),)}, 0.9, "goes on past"),
        ("no tip", {"line": ((0, 0, -20), (0, 0, 11))}, 0.9, "goes on past"),
        ("muscle", {"inside": ((26, 0, 0),)}, 0.9, "no edge to follow"),
    ],
)
def test_each_doubt_trips(network, drawn, prompts, agreement, words):
    image, truth = limb()
    mask = {
        "lesion": truth,
        "half": truth & balls((0, 0, -60, 62), grid=GRID),
        "no tip": truth & balls((0, 0, -60, 71), grid=GRID),
        "leaked": truth | balls((0, 0, 21, 4), (0, 0, 27, 4), grid=GRID),
        "muscle": balls((-26, 0, 0, 5), grid=GRID),
    }[drawn]
    (doubt,) = doubts.doubts_about(Viewer(network, image, "t1"), mask, marks(**prompts), agreement, False)
    assert words in doubt


@pytest.mark.parametrize(
    ("prompts", "words"),
    [
        ("--line=0,0,5:0,0,5", "The line has no length"),
        ("--box=0,0,5:1,0,5", "The box has no length"),
        ("--line=0,0,5", "not two points"),
        ("--line=0,0,5:0,0", "not three numbers"),
        ("--line=0,0,0:0,0,90", "The line lies outside the t1 image"),
        ("--box=0,0,100:20,20,140", "The box lies outside the t1 image"),
        ("--point=0,0,0 --not-point=0,0,300", "The not-point lies outside"),
        ("--point=0,0,0 --point=0,0,300", "The point 0.0,0.0,300.0 lies outside"),
        ("--line=50,50,-20:50,50,20", "The line lies in air"),
        ("--box=45,45,-20:55,55,20", "The box lies in air"),
        ("--point=-50,50,0", "The point -50.0,50.0,0.0 lies in air"),
        ("--point=1,1,0 --not-point=1,1,0", "both in and outside"),
        ("--not-point=0,0,0", "only corrects an outline"),
        ("--point=0,0,0 --on t2fs", "is to be made on t2fs"),
        ("--point=0,0,0 --one-slice", "Give a --line"),
        ("--point=0,0,0 " * 101, "over 100 points"),
        ("--point=0,0,0 --weights {folder}", "huggingface.co/facebook/sam2.1-hiera-tiny"),
    ],
)
def test_a_prompt_that_cannot_mean_a_lesion_is_refused_by_name(chondroid, tmp_path, prompts, words):
    image = save(tmp_path, "t1.nii", limb()[0])
    given = [word.format(folder=tmp_path) for word in prompts.split()]
    outcome = chondroid("outline", "--image", f"t1={image}", *given, "--out", tmp_path / "out")
    assert (outcome.exit_code, words in outcome.summary) == (2, True), outcome.summary


def test_a_sheets_prompts_outline_the_named_series_as_the_api_does(tmp_path):
    for sequence in ("t1", "t2fs"):
        save(tmp_path, f"{sequence}.nii", sitk.DICOMOrient(limb(sequence)[0], "RIP"))
    (tmp_path / "cohort.csv").write_text(
        "case_id;t1;t2fs;Line;Not point;on\na;t1.nii;t2fs.nii;0,0,-20:0,0,20;7,0,9:0,7,9;T2FS\nb;t1.nii;;0,0,0;;\n"
    )
    cohort, session = chondroid.read_cohort(tmp_path / "cohort.csv"), Session()
    assert "not two points" in cohort.problems[0]
    case = cohort.rows[0].case
    assert case.prompts == Prompts(LINE, outside=((7, 0, 9), (0, 7, 9)))
    draft, result = chondroid.outline(case, session=session), chondroid.grade(case, session=session)
    assert draft.series == result.outline.series == "t2fs"
    assert not holds(draft.mask, (-7, 0, 9))
    assert result.measurements.length_mm == pytest.approx(40, abs=3)
    with pytest.raises(InputError, match="lies in air"):
        chondroid.grade(replace(case, line_ras_mm="50,50,-20:50,50,20"), session=session)


@needs_shared
def test_a_lesion_in_real_red_marrow_does_not_leak(network):
    lesion = next(one for one in real.inserted(real.DEVELOPMENT) if one.name == "dcm_red/t1")
    draft = Outliner(network, lesion.image, "t1").outline(replace(marks(), line_mm=lesion.line_mm()))
    assert real.dice(draft.mask, lesion.truth) > 0.85


@pytest.mark.parametrize(
    ("given", "words"), [({"line_ras_mm": 5}, "not two points"), ({"points_ras_mm": (1, 2, 3)}, "not a list")]
)
def test_a_case_refuses_prompts_of_the_wrong_shape(given, words):
    with pytest.raises(InputError, match=words):
        chondroid.Case(**given)


def test_a_point_alone_is_not_trusted_on_ct(network):
    image, truth = limb("ct")
    (doubt,) = doubts.doubts_about(
        Viewer(network, image, "ct"), truth, marks(inside=((0, 0, 0),)), 0.9, False
    )
    assert "from points alone" in doubt


def test_a_faint_lesion_needs_its_views_to_agree_more_than_one_with_edges(network):
    image, truth = limb()
    viewer = Viewer(network, image, "t1")
    assert doubts.doubts_about(viewer, truth, marks(line=LINE), 0.85, is_faint=False) == []
    assert "unstable" in doubts.doubts_about(viewer, truth, marks(line=LINE), 0.85, is_faint=True)[0]


def test_an_unlike_end_that_the_reader_has_clicked_is_no_leak(network):
    image, truth = limb()
    told = marks(line=((0, 0, -20), (0, 0, 31)), inside=((0, 0, 28),))
    leaked = truth | balls((0, 0, 21, 4), (0, 0, 27, 4), grid=GRID)
    assert doubts.doubts_about(Viewer(network, image, "t1"), leaked, told, 0.9, False) == []


def test_on_ct_a_lesion_that_fills_the_canal_ends_within_a_voxel_of_the_cortex(network):
    image, truth = limb("ct", (18, 20))
    blurred = sitk.SmoothingRecursiveGaussian(image, 0.9)
    draft = Outliner(network, blurred, "ct").outline(marks(line=LINE))
    middle = np.s_[:, :, 20:25]
    assert voxel_count(draft.mask[middle]) == pytest.approx(voxel_count(truth[middle]), rel=0.12)


@pytest.mark.parametrize(("marrow", "length_mm"), [(SIGNALS["t1"][1], 39), (SIGNALS["t1"][0], 33)])
def test_the_line_ends_a_shape_only_where_the_scan_shows_no_end(network, marrow, length_mm):
    image, _ = limb()
    voxels = sitk.GetArrayFromImage(image)
    line = ((0, 0, -20), (0, 0, 14))
    found = Outliner(network, image, "t1")._shape(marks(line=LINE))
    viewer = Viewer(
        network, GRID.image_from(np.where(voxels > 700, voxels - SIGNALS["t1"][1] + marrow, voxels)), "t1"
    )
    held = shape.held_to_line(viewer, found, np.array(line, float))
    mask, _ = on_voxels(GRID, held, marks(line=line))
    assert np.ptp(voxel_points_mm(mask)[:, 2]) + 3 == length_mm


def test_red_marrow_beyond_a_plain_edge_is_not_taken_for_more_lesion(network):
    image, truth = limb()
    voxels = sitk.GetArrayFromImage(image)
    above = voxels[26:]
    above[above > 700] -= SIGNALS["t1"][1] - 450
    viewer = Viewer(network, GRID.image_from(voxels), "t1")
    assert doubts.doubts_about(viewer, truth, marks(line=LINE), 0.9, False) == []


@pytest.mark.parametrize(
    ("half_height_mm", "prompts", "is_doubted"),
    [
        (11, {"line": ((-11, 0, 0), (11, 0, 0))}, True),
        (11, {"box": ((-13, -13, 0), (13, 13, 0))}, True),
        (11, {"line": ((0, 0, -11), (0, 0, 11))}, False),
        (11, {"box": ((-13, 0, -13), (13, 0, 13))}, False),
        (7, {"line": ((-11, 0, 0), (11, 0, 0))}, False),
    ],
)
def test_an_axial_prompt_does_not_confirm_a_round_drafts_ends(network, half_height_mm, prompts, is_doubted):
    image, truth = limb(radii_mm=(11, half_height_mm))
    found = doubts.doubts_about(Viewer(network, image, "t1"), truth, marks(**prompts), 0.9, False)
    assert ["upper and lower ends" in doubt for doubt in found] == [True] * is_doubted
