"""Lesions in real anatomy with known outlines, and the prompts that a hand would give for them.

Settings are chosen on the development part. No host patient has lesions in both parts.
"""

import csv
import zlib
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from chondroid.imaging.geometry import Grid, bounding_box, resample_mask, to_lps
from chondroid.imaging.images import read_scan
from chondroid.lesion.measurements import measure
from support import bones
from support.erosions import Erosion
from support.shared_data import DATA

DEVELOPMENT, HELD_OUT = "development", "held-out"
HAND_SD_MM = 1.0  # along each axis
LOOSE_MM = 2.0
RAS_TO_LPS = np.array([-1, -1, 1])
_DEVELOPMENT_HOSTS = ("fem_", "dcm_", "ct_distal_femur", "ct_proximal_humerus")


@dataclass
class Lesion:
    name: str
    sequence: str
    image: sitk.Image
    truth: sitk.Image  # on the grid where it was made
    ends_mm: np.ndarray | None = None  # LPS

    def random(self, turn=0):
        return np.random.default_rng([zlib.crc32(self.name.encode()), turn])

    def line_mm(self, turn=0):
        """On a coronal or sagittal scan it is drawn on one slice; on an axial one, on a reformat."""
        ends_mm, grid = self.ends_mm, Grid.of(self.image)
        if ends_mm is None:
            ends_mm = np.array(measure(self.truth, "t1", False, {}).lines_ras_mm["length_mm"]) * RAS_TO_LPS
        ends = grid.to_indices_xyz(ends_mm + self.random(turn).normal(0, HAND_SD_MM, (2, 3)))
        if grid.plane != "ax":
            across = np.argmax(grid.spacing_mm)
            ends[:, across] = np.round(ends[:, across].mean())
        return grid.to_points_mm(np.clip(ends, 0, np.array(grid.size) - 1))

    def box_mm(self, turn=0):
        grid, (start, stop) = Grid.of(self.truth), bounding_box(self.truth)
        loose_mm = (LOOSE_MM + self.random(turn).normal(0, HAND_SD_MM, (2, 3))) * [[-1], [1]]
        return grid.to_points_mm(np.array([start, stop]) - 0.5 + loose_mm / grid.spacing_mm)

    def point_mm(self, turn=0):
        """Anywhere that is at least half as deep in the lesion as its deepest point."""
        depth_mm = ndimage.distance_transform_edt(
            sitk.GetArrayFromImage(self.truth), self.truth.GetSpacing()[::-1]
        )
        return Grid.of(self.truth).to_points_mm(
            self.random(turn).choice(np.argwhere(depth_mm >= depth_mm.max() / 2))[::-1]
        )


def sarcoma_folders(part):
    folders = sorted((DATA / "sts").glob("STS_*"))
    return [folder for index, folder in enumerate(folders) if (index % 3 == 0) == (part == DEVELOPMENT)]


def sarcomas(part):
    for folder in sarcoma_folders(part):
        yield Lesion(folder.name, "t1", image_in(folder / "T1.nii.gz"), _mask(folder / "T1_mask.nii.gz"))


def inserted(part):
    """Dark lesions on T1, in three planes."""
    folder = DATA / "inserted_lesions"
    for row in csv.DictReader((folder / "lesions.csv").read_text().splitlines()):
        if _is_in(row["case_id"], part):
            ends_mm = np.array([end.split(",") for end in row["line"].split(":")], float) * RAS_TO_LPS
            for path in sorted((folder / row["case_id"]).glob("t1*.nrrd")):
                yield Lesion(
                    f"{row['case_id']}/{path.stem}",
                    "t1",
                    image_in(path),
                    _mask(folder / row["truth"]),
                    ends_mm,
                )


def bright(part):
    """The same lesions, bright as with fat suppression. The `dcm` hosts' own T2FS is real; the others' is imitated."""
    for lesion in inserted(part):
        random = lesion.random()
        if lesion.name.startswith("dcm"):
            host = one_sitting()[1]
            pixels = sitk.GetArrayFromImage(host)
            level = np.percentile(pixels, 99)
        else:
            host, t1 = lesion.image, sitk.GetArrayFromImage(lesion.image)
            muscle, fat = np.median(t1[_share(lesion.truth, host) > 0.9]), np.percentile(t1, 98)
            pixels, level = np.interp(t1, [0, muscle, fat], [0, 300, 130]), 900
            pixels = np.abs(pixels + random.normal(0, 20, t1.shape))
        lobules = level * np.clip(1 + 0.25 * _texture(host, 1.5, random), 0.3, 1.2)
        image = _blended(host, pixels, lesion.truth, lobules)
        yield Lesion(lesion.name.replace("t1", "t2fs"), "t2fs", image, lesion.truth, lesion.ends_mm)


def in_ct(part):
    """In each bone, a lesion of soft-tissue density that fills the canal, a small calcified one and a long one."""
    for path in sorted((DATA / "bone_hosts").glob("ct_*")):
        if not _is_in(path.name, part):
            continue
        host = image_in(path)
        pixels, grid = sitk.GetArrayFromImage(host), Grid.of(host)
        canal, centre_mm, axis = canal_of(host)
        for kind, radii_mm, calcified in (
            ("lytic", (24, 12), 0),
            ("calcified", (15, 8), 500),
            ("long", (48, 13), 300),
        ):
            name = f"{path.name.split('_STS')[0]}/{kind}"
            random = np.random.default_rng(zlib.crc32(name.encode()))
            truth = grid.image_from(_lobulated(host, centre_mm, axis, radii_mm, random) & canal)
            specks = ndimage.gaussian_filter(1.0 * (_texture(host, 1.0, random) > 0.8), (0, 0.7, 0.7))
            matrix = 45 + calcified * specks + random.normal(0, 12, pixels.shape)
            yield Lesion(name, "ct", _blended(host, pixels, truth, matrix), truth)


def in_knee(part):
    """A true sagittal scan of another scanner, which no setting has seen: dark on one echo, bright on the other."""
    for echo, sequence, contrast in (("te6", "t1", 0.5), ("te50", "t2", 1.6)) if part == HELD_OUT else ():
        host = image_in(DATA / f"bone_hosts/knee_sagittal_{echo}.nii.gz")
        pixels, grid, random = sitk.GetArrayFromImage(host), Grid.of(host), np.random.default_rng(0)
        inside = _lobulated(
            host, grid.to_points_mm(np.array([14, 108, 160])), np.array([0, 0, 1]), (16, 11), random
        )
        matrix = contrast * np.median(pixels[inside]) * (1 + 0.1 * _texture(host, 1.5, random))
        truth = grid.image_from(inside)
        yield Lesion(f"knee/{echo}", sequence, _blended(host, pixels, truth, matrix), truth)


def in_canal(part):
    """On T1 and CT, lesions of 25 to 64 mm that fill a canal, lie against its side, or scallop its wall."""
    hosts = bones.DEVELOPMENT if part == DEVELOPMENT else sum(bones.HELD_OUT.values(), ())
    places = [(bone, at) for bone in hosts for at in (*bone.shafts, *bone.metaphyses)]
    for index, (bone, at) in enumerate(places):
        kind = ("fills", "aside", "scallops")[index % 3]
        name = f"{bone.name} {at}/{kind}"
        random = np.random.default_rng(zlib.crc32(name.encode()))
        angle_deg, length_mm = random.uniform(0, 360), random.uniform(30 if kind == "scallops" else 25, 64)
        erosions = [Erosion(angle_deg, random.uniform(60, 180), random.uniform(0.4, 0.9))]
        made = bone.host(at).insert(
            random, erosions * (kind == "scallops"), length_mm, angle_deg if kind == "aside" else None
        )
        yield Lesion(name, bone.sequence, to_lps(made.image), to_lps(made.mask))


def plain_tissue(part):
    """Boxes of 16 x 16 x 26 mm in muscle, fat and marrow, and stretches of a normal canal. No lesion is in them."""
    for lesion in inserted(part):
        if lesion.name.endswith(("central/t1", "shaft/t1", "hip_red/t1")):
            pixels, truth = sitk.GetArrayFromImage(lesion.image), sitk.GetArrayFromImage(lesion.truth) > 0
            dark, fat = np.median(pixels[truth]), np.percentile(pixels, 97)
            clear = ~ndimage.binary_dilation(truth, iterations=3)
            yield from _boxes_in(
                lesion.name, "t1", lesion.image, "muscle", clear & (np.abs(pixels / dark - 0.9) < 0.35)
            )
            yield from _boxes_in(
                lesion.name, "t1", lesion.image, "fat-or-marrow", clear & (pixels > 0.7 * fat)
            )
    for path in sorted((DATA / "bone_hosts").glob("ct_*")):
        if _is_in(path.name, part):
            host, name = image_in(path), path.name.split("_STS")[0]
            pixels, grid = sitk.GetArrayFromImage(host), Grid.of(host)
            yield from _boxes_in(name, "ct", host, "muscle", np.abs(pixels - 50) < 50)
            yield from _boxes_in(name, "ct", host, "fat", np.abs(pixels + 100) < 50)
            canal, centre_mm, _ = canal_of(host)
            canal[np.abs(np.arange(len(canal)) - grid.to_indices_xyz(centre_mm)[2]) > 5] = False
            yield Lesion(f"{name}/canal", "ct", host, grid.image_from(canal))


def streaked_tissue(part):
    """Boxes and eggs of 2 to 5 cm in the sarcoma patients' muscle and fat. Up to a fifth of each is something else."""
    for folder in sarcoma_folders(part):
        image, tumour = image_in(folder / "T1.nii.gz"), _mask(folder / "T1_mask.nii.gz")
        pixels, grid = sitk.GetArrayFromImage(image), Grid.of(image)
        clear = sitk.GetArrayFromImage(sitk.SignedMaurerDistanceMap(tumour, False, False, True)) > 8
        fat = np.percentile(pixels, 98)
        muscle = np.median(pixels[clear & (pixels > 0.12 * fat) & (pixels < 0.5 * fat)])
        random = np.random.default_rng(zlib.crc32(folder.name.encode()))
        kinds = {"muscle": (np.abs(pixels / muscle - 1) < 0.35, 4), "fat": (pixels > 0.7 * fat, 2)}
        for tissue, (is_tissue, count) in kinds.items():
            for index in range(count):
                size = np.round(random.uniform((20, 14, 14), (50, 26, 26)) / grid.spacing_mm[::-1]).astype(
                    int
                )
                share = ndimage.uniform_filter(np.float32(is_tissue & clear), size, mode="constant")
                is_clear = ndimage.minimum_filter(clear, size + 2, mode="constant")
                if len(places := np.argwhere((share > (0.93, 0.8)[index // 2]) & is_clear)):
                    offsets = np.abs(np.indices(pixels.shape).T - random.choice(places)) / (size / 2)
                    inside = np.linalg.norm(offsets, (np.inf, 2)[index % 2], axis=-1).T < 1
                    yield Lesion(f"{folder.name}/{tissue}-{index}", "t1", image, grid.image_from(inside))


def _boxes_in(host, sequence, image, tissue, is_tissue, count=3):
    size = np.round(np.array([26, 16, 16]) / image.GetSpacing()[::-1]).astype(int)
    places = np.argwhere(ndimage.uniform_filter(is_tissue.astype(np.float32), size, mode="constant") > 0.95)
    for index, place in enumerate(np.random.default_rng(0).permutation(places)[:count]):
        box = np.zeros(is_tissue.shape, bool)
        box[tuple(map(slice, np.maximum(place - size // 2, 0), place - size // 2 + size))] = True
        yield Lesion(f"{host}/{tissue}-{index}", sequence, image, Grid.of(image).image_from(box))


def one_sitting():
    return [read_scan(DATA / "sts_dicom/STS_001" / name, name.lower()).image for name in ("T1", "T2FS")]


def canal_of(ct):
    """The largest marrow canal, the middle of its widest 5 cm, and the bone's direction."""
    cortex = sitk.GetArrayFromImage(ct) > 200
    holes = np.array([ndimage.binary_fill_holes(one) & ~one for one in cortex])
    labels = ndimage.label(holes)[0]
    canal = labels == np.bincount(labels.ravel())[1:].argmax() + 1
    middle = ndimage.minimum_filter1d(canal.sum(axis=(1, 2)), 17, mode="constant").argmax()
    below, centre, above = (
        Grid.of(ct).to_points_mm(np.array([*ndimage.center_of_mass(canal[index])[::-1], index]))
        for index in (middle - 2, middle, middle + 2)
    )
    return canal, centre, (above - below) / np.linalg.norm(above - below)


def dice(mask, truth):
    """On the draft's grid."""
    if mask is None:
        return 0.0
    first, second = (sitk.GetArrayFromImage(one) > 0 for one in (mask, resample_mask(truth, Grid.of(mask))))
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def worst_fault(mask, truth):
    """Where a reader would click next: the deepest point of the largest fault, and whether it is lesion."""
    grid = Grid.of(mask)
    drawn, true = (sitk.GetArrayFromImage(one) > 0 for one in (mask, resample_mask(truth, grid)))
    (around,) = ndimage.find_objects((drawn | true).astype(np.uint8))
    depth_mm = sum(
        ndimage.distance_transform_edt(np.pad(fault[around], 1), grid.spacing_mm[::-1])[1:-1, 1:-1, 1:-1]
        for fault in (drawn & ~true, true & ~drawn)
    )
    voxel = np.array(np.unravel_index(depth_mm.argmax(), depth_mm.shape)) + [part.start for part in around]
    return grid.to_points_mm(voxel[::-1]), bool(true[tuple(voxel)])


def _is_in(name, part):
    return name.startswith(_DEVELOPMENT_HOSTS) == (part == DEVELOPMENT)


def image_in(path):
    return to_lps(sitk.ReadImage(path, sitk.sitkFloat32))


def _mask(path):
    return to_lps(sitk.ReadImage(path) > 0)


def _texture(image, grain_mm, random):
    noise = random.standard_normal(image.GetSize()[::-1], np.float32)
    smooth = ndimage.gaussian_filter(noise, grain_mm / np.array(image.GetSpacing()[::-1]))
    return smooth / smooth.std()


def _lobulated(image, centre_mm, axis, radii_mm, random):
    offsets_mm = Grid.of(image).to_points_mm(np.indices(image.GetSize()).T) - centre_mm
    along_mm = offsets_mm @ axis
    across_mm = np.linalg.norm(offsets_mm - along_mm[..., None] * axis, axis=-1)
    return np.hypot(along_mm / radii_mm[0], across_mm / radii_mm[1]) < 1 + 0.07 * _texture(image, 2.5, random)


def _share(truth, host):
    """Of each voxel, in the lesion."""
    blurred = sitk.SmoothingRecursiveGaussian(
        sitk.Cast(truth, sitk.sitkFloat32), np.multiply(host.GetSpacing(), 0.35) + 0.2
    )
    return np.clip(sitk.GetArrayFromImage(sitk.Resample(blurred, host)), 0, 1)


def _blended(host, pixels, truth, lesion):
    share = _share(truth, host)
    return Grid.of(host).image_from((pixels * (1 - share) + lesion * share).astype(np.float32))
