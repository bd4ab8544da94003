"""Grids in patient space. Arrays are indexed (z, y, x) and points are LPS millimetres, as in SimpleITK."""

import hashlib
import itertools
from dataclasses import astuple, dataclass

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

# For an interpolated mask. Where grids are offset by exactly half a voxel, it must not sit on the tie.
INSIDE_ABOVE = 0.4999
_SAME_GRID_VOXELS = 0.1
# Files hold geometry to differing precision (NIfTI in 32 bits). Snapping it to these steps makes one scan
# the same numbers in every format; the error is under 0.05 mm anywhere in a scan.
_SPACING_STEP_MM = 1e-5
_ORIGIN_STEP_MM = 0.02
_COSINE_STEP = 1e-4
# Scanner values are often exact halves of a step; this keeps them off the rounding edge.
_ROUNDING_OFFSET = 0.4637
# At 45 degrees two axes are equally near, and a file's rounding would choose. This slight turn chooses instead.
_TIE_BREAK = np.reshape(sitk.Euler3DTransform((0, 0, 0), 1.1e-4, 2.3e-4, 4.7e-4).GetMatrix(), (3, 3))
_PLANE_ACROSS = {"L": "sag", "R": "sag", "P": "cor", "A": "cor", "S": "ax", "I": "ax"}


@dataclass(frozen=True)
class Grid:
    size: tuple[int, ...]
    spacing_mm: tuple[float, ...]
    origin_mm: tuple[float, ...]
    direction: tuple[float, ...]

    @classmethod
    def of(cls, image: sitk.Image) -> "Grid":
        return cls(image.GetSize(), image.GetSpacing(), image.GetOrigin(), image.GetDirection())

    @property
    def axes(self) -> NDArray[np.float64]:
        """Columns are the unit vectors of the x, y and z index."""
        return np.reshape(self.direction, (3, 3))

    @property
    def voxel_ml(self) -> float:
        return float(np.prod(self.spacing_mm)) / 1000

    @property
    def plane(self) -> str:
        """The plane of acquisition, by the coarsest axis. Isotropic scans count as axial."""
        spacing_mm = np.array(self.spacing_mm)
        if spacing_mm.max() < 1.1 * spacing_mm.min():
            return "ax"
        return _PLANE_ACROSS[_orientation(_TIE_BREAK @ self.axes)[spacing_mm.argmax()]]

    def to_points_mm(self, indices_xyz: NDArray) -> NDArray[np.float64]:
        return (indices_xyz * self.spacing_mm) @ self.axes.T + self.origin_mm

    def to_indices_xyz(self, points_mm: NDArray) -> NDArray[np.float64]:
        return (points_mm - self.origin_mm) @ np.linalg.inv(self.axes).T / self.spacing_mm

    def contains(self, points_mm: NDArray) -> NDArray[np.bool_]:
        indices = self.to_indices_xyz(points_mm)
        return np.all((indices >= -0.5) & (indices < np.array(self.size) - 0.5), axis=-1)

    def corners_mm(self) -> NDArray[np.float64]:
        return self.to_points_mm(np.array(list(itertools.product(*((0, n - 1) for n in self.size)))))

    def matches(self, other: "Grid") -> bool:
        if self.size != other.size:
            return False
        apart = self.to_indices_xyz(other.corners_mm()) - self.to_indices_xyz(self.corners_mm())
        return bool(np.abs(apart).max() < _SAME_GRID_VOXELS)

    def place(self, image: sitk.Image) -> sitk.Image:
        """Gives an image of this size this geometry."""
        image.SetSpacing(self.spacing_mm)
        image.SetOrigin(self.origin_mm)
        image.SetDirection(self.direction)
        return image

    def image_from(self, voxels: NDArray) -> sitk.Image:
        return self.place(sitk.GetImageFromArray(voxels.astype(np.uint8) if voxels.dtype == bool else voxels))


def to_lps(image: sitk.Image) -> sitk.Image:
    """Reorders the axes to lie nearest to left, posterior, superior. No voxel is interpolated."""
    axes = Grid.of(image).axes
    if _orientation(axes) == _orientation(_TIE_BREAK @ axes):
        ordered = sitk.DICOMOrient(image, "LPS")
    else:
        ordered = _turned(sitk.DICOMOrient(_turned(image, _TIE_BREAK), "LPS"), _TIE_BREAK.T)
    grid = Grid.of(ordered)
    ordered.SetDirection(nearest_orthogonal(_snap(grid.axes, _COSINE_STEP)).ravel().tolist())
    ordered.SetSpacing(_snap(np.array(grid.spacing_mm, np.float32), _SPACING_STEP_MM).tolist())
    ordered.SetOrigin(_snap(np.array(grid.origin_mm), _ORIGIN_STEP_MM).tolist())
    return ordered


def lps_order(stored: Grid) -> tuple[Grid, list[int], list[bool]]:
    """The grid that `to_lps` gives; and for each of its axes, the stored axis and whether that runs backwards."""
    ordered = Grid.of(to_lps(stored.place(sitk.Image([1, 1, 1], sitk.sitkUInt8))))
    cosines = ordered.axes.T @ stored.axes
    order = np.abs(cosines).argmax(axis=1).tolist()
    flipped = (cosines[range(3), order] < 0).tolist()
    corner = np.zeros(3)
    corner[order] = (np.array(stored.size)[order] - 1) * flipped
    origin_mm = tuple(_snap(stored.to_points_mm(corner), _ORIGIN_STEP_MM).tolist())
    size = tuple(stored.size[axis] for axis in order)
    return Grid(size, ordered.spacing_mm, origin_mm, ordered.direction), order, flipped


def to_stored_order(image: sitk.Image, stored: Grid) -> sitk.Image:
    """Undoes `to_lps`, for an image on the reordered grid."""
    if np.allclose(Grid.of(image).axes, stored.axes, atol=0.01):
        return stored.place(sitk.Image(image))
    return stored.place(sitk.DICOMOrient(_turned(image, stored.axes.T), "LPS"))


def voxel_points_mm(mask: sitk.Image) -> NDArray[np.float64]:
    """The centre of every voxel of a mask."""
    start, stop = bounding_box(mask)
    inside = voxels_between(mask, start, stop)
    return Grid.of(mask).to_points_mm(np.argwhere(inside)[:, ::-1] + start)


def bounding_box(mask: sitk.Image) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The first index, and one past the last, in x, y, z, of a mask that is not empty."""
    voxels = sitk.GetArrayViewFromImage(mask)
    slices = np.flatnonzero(voxels.reshape(len(voxels), -1).max(axis=1))  # far quicker than `any`
    in_plane = voxels[slices[0] : slices[-1] + 1].max(axis=0)
    filled = [np.flatnonzero(in_plane.max(axis=0)), np.flatnonzero(in_plane.max(axis=1)), slices]
    return np.array([line[0] for line in filled]), np.array([line[-1] + 1 for line in filled])


def voxels_between(image: sitk.Image, start: NDArray, stop: NDArray) -> NDArray:
    """A view, valid while the image lives. `start` and `stop` are as `bounding_box` gives them."""
    return sitk.GetArrayViewFromImage(image)[tuple(map(slice, start[::-1], stop[::-1]))]


def crop_around(image: sitk.Image, points_mm: NDArray, margin_mm: float) -> sitk.Image | None:
    """The part of an image that holds the points and a margin, or None if there is no such part."""
    region = _region_around(Grid.of(image), points_mm, margin_mm)
    return None if region is None else sitk.RegionOfInterest(image, *region)


def _region_around(grid: Grid, points_mm: NDArray, margin_mm: float) -> tuple[list[int], list[int]] | None:
    """Its size, and its first index."""
    indices = grid.to_indices_xyz(points_mm)
    margin = margin_mm / np.array(grid.spacing_mm)
    start = np.maximum(np.round(indices.min(axis=0) - margin), 0).astype(int)
    stop = np.minimum(np.round(indices.max(axis=0) + margin) + 1, grid.size).astype(int)
    return None if np.any(stop <= start) else ((stop - start).tolist(), start.tolist())


def paste_mask(part: sitk.Image, grid: Grid) -> sitk.Image:
    """Undoes `crop_around`, for a mask."""
    whole = grid.place(sitk.Image(grid.size, sitk.sitkUInt8))
    start = whole.TransformPhysicalPointToIndex(part.GetOrigin())
    whole[tuple(slice(at, at + size) for at, size in zip(start, part.GetSize(), strict=True))] = part
    return whole


def box_corners_mm(mask: sitk.Image) -> NDArray[np.float64]:
    """The centres of the corner voxels of a mask's bounding box."""
    start, stop = bounding_box(mask)
    return Grid.of(mask).to_points_mm(np.array(list(itertools.product(*zip(start, stop - 1, strict=True)))))


def move_points(transform: sitk.Transform, points_mm: NDArray) -> NDArray[np.float64]:
    """Applies a linear transform to many points at once."""
    origin, *units = (np.array(transform.TransformPoint(p)) for p in np.eye(4, 3, -1).tolist())
    return points_mm @ (np.array(units) - origin) + origin


def matrix_of(transform: sitk.Transform) -> NDArray[np.float64]:
    """A linear transform as 4 x 4."""
    origin, *units = move_points(transform, np.eye(4, 3, -1))
    return np.vstack([np.column_stack([*(np.array(units) - origin), origin]), (0, 0, 0, 1)])


def move_image(transform: sitk.Transform, image: sitk.Image) -> sitk.Image:
    """The same voxels after a rigid motion."""
    moved = _turned(image, matrix_of(transform)[:3, :3])
    moved.SetOrigin(transform.TransformPoint(image.GetOrigin()))
    return moved


def nearest_orthogonal(matrix: NDArray) -> NDArray[np.float64]:
    left, _, right = np.linalg.svd(matrix)
    return left @ right


def without_header(image: sitk.Image) -> sitk.Image:
    """Rebuilt from voxels and geometry alone, since a header may name the patient."""
    if not image.GetMetaDataKeys():
        return sitk.Image(image)  # which shares the voxels until either is changed
    return Grid.of(image).image_from(sitk.GetArrayViewFromImage(image))


def voxel_count(mask: sitk.Image) -> int:
    return int(np.count_nonzero(sitk.GetArrayViewFromImage(mask)))


def dice(found: sitk.Image | None, truth: sitk.Image) -> float:
    """On one grid. No outline scores 0."""
    if found is None:
        return 0.0
    first, second = sitk.GetArrayViewFromImage(found), sitk.GetArrayViewFromImage(truth)
    return 2 * np.count_nonzero(first & second) / (np.count_nonzero(first) + np.count_nonzero(second))


def touches_edge(mask: sitk.Image) -> bool:
    start, stop = bounding_box(mask)
    return bool(np.any(start == 0) or np.any(stop == mask.GetSize()))


def resample_mask(mask: sitk.Image, grid: Grid, grid_to_mask: sitk.Transform | None = None) -> sitk.Image:
    """A mask on another grid. Linear interpolation keeps thick slices from turning into steps."""
    if grid_to_mask is None and Grid.of(mask).matches(grid):
        # On a long CT, a copy is a quarter of a gigabyte.
        return mask if Grid.of(mask) == grid else grid.place(sitk.Image(mask))
    transform = grid_to_mask or sitk.Transform(3, sitk.sitkIdentity)
    corners_mm = move_points(transform.GetInverse(), box_corners_mm(mask))
    region = _region_around(grid, corners_mm, 2 * max(*grid.spacing_mm, *mask.GetSpacing()))
    if region is None:
        return grid.place(sitk.Image(grid.size, sitk.sitkUInt8))
    target = grid.place(sitk.Image(region[0], sitk.sitkUInt8))
    target.SetOrigin(target.TransformIndexToPhysicalPoint(region[1]))
    share = sitk.Resample(mask, target, transform, sitk.sitkLinear, 0.0, sitk.sitkFloat32)
    return paste_mask(share > INSIDE_ABOVE, grid)


def image_digest(image: sitk.Image) -> str:
    """Of the voxels and their place in the patient."""
    voxels = sitk.GetArrayViewFromImage(image)
    hashed = hashlib.sha256(repr((astuple(Grid.of(image)), voxels.dtype.str)).encode())
    hashed.update(voxels.data)
    return hashed.hexdigest()


def mask_digest(mask: sitk.Image) -> str:
    """As sure as `image_digest`, from the voxels of the mask's box alone."""
    start, stop = bounding_box(mask) if voxel_count(mask) else np.zeros((2, 3), int)
    hashed = hashlib.sha256(repr((astuple(Grid.of(mask)), start.tolist(), stop.tolist())).encode())
    hashed.update(voxels_between(mask, start, stop).tobytes())
    return hashed.hexdigest()


def _orientation(axes: NDArray) -> str:
    """The direction that each index runs nearest to, as in `RIP`."""
    return sitk.DICOMOrientImageFilter.GetOrientationFromDirectionCosines(axes.ravel().tolist())


def _turned(image: sitk.Image, rotation: NDArray) -> sitk.Image:
    """The same voxels, with patient space rotated."""
    turned = sitk.Image(image)
    turned.SetDirection((rotation @ Grid.of(image).axes).ravel().tolist())
    turned.SetOrigin((rotation @ image.GetOrigin()).tolist())
    return turned


def _snap(values: NDArray, step: float) -> NDArray[np.float64]:
    return np.floor(values.astype(np.float64) / step + _ROUNDING_OFFSET) * step
