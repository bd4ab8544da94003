"""How well two images match under a transform, measured independently of elastix."""

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

_BINS = 16
_PROBE_MM = 5.0
_WINDOW_MM = 24.0


def shared_information(fixed: sitk.Image, moving: sitk.Image, transform: sitk.Transform) -> float:
    """Mutual information as a share of the mean entropy: 0 for unrelated images, 1 for identical ones."""
    moved = _moved(fixed, moving, transform)
    shared = np.isfinite(moved)
    if np.count_nonzero(shared) < 4 * _BINS**2:
        return 0.0
    first, second = _binned(sitk.GetArrayViewFromImage(fixed).ravel()[shared]), _binned(moved[shared])
    apart = _entropy(first) + _entropy(second)
    return 2 * (apart - _entropy(first * _BINS + second)) / apart if apart else 0.0


def peak_sharpness(fixed: sitk.Image, moving: sitk.Image, transform: sitk.Transform) -> list[float]:
    """The share of the match within windows that is lost by a 5 mm shift along each axis, the least first.

    Near zero, the images do not fix the position: a featureless shaft slides along itself.
    """
    windows, values = _windows(fixed), _ranked(sitk.GetArrayViewFromImage(fixed).ravel())
    at_peak = _moved(fixed, moving, transform)
    losses = []
    for shift_mm in np.vstack([np.eye(3), -np.eye(3)]) * _PROBE_MM:
        shift = sitk.TranslationTransform(3, shift_mm.tolist())
        beside = _moved(fixed, moving, sitk.CompositeTransform([transform, shift]))
        both = np.isfinite(at_peak + beside)
        if np.count_nonzero(both) < _BINS**2:
            return [0.0] * 3
        best, other = (_within(windows[both], values[both], _ranked(m[both])) for m in (at_peak, beside))
        losses.append(1 - other / best if best > 0 else 0.0)
    return sorted(map(min, losses[:3], losses[3:]))


def _moved(fixed: sitk.Image, moving: sitk.Image, transform: sitk.Transform) -> NDArray:
    return sitk.GetArrayFromImage(sitk.Resample(moving, fixed, transform, sitk.sitkLinear, np.nan)).ravel()


def _windows(image: sitk.Image) -> NDArray[np.intp]:
    """The number of the window that each voxel lies in."""
    size = np.array(image.GetSize())
    counts = np.maximum(1, np.round(size * image.GetSpacing() / _WINDOW_MM)).astype(np.intp)
    x, y, z = (np.arange(length) * count // length for length, count in zip(size, counts, strict=True))
    return ((z[:, None, None] * counts[1] + y[:, None]) * counts[0] + x).ravel()


def _within(windows: NDArray, first: NDArray, second: NDArray) -> float:
    """The mutual information of two binned images, given the window."""
    with_first = windows * _BINS + first
    apart = _entropy(with_first) + _entropy(windows * _BINS + second)
    return apart - _entropy(with_first * _BINS + second) - _entropy(windows)


def _binned(values: NDArray) -> NDArray[np.intp]:
    low, high = np.percentile(values[:: 1 + values.size // 20_000], [1, 99])
    return np.clip((values - low) * (_BINS / ((high - low) or 1)), 0, _BINS - 1).astype(np.intp)


def _ranked(values: NDArray) -> NDArray[np.intp]:
    """Bins of equal counts, so that CT's soft tissues do not all share one."""
    edges = np.quantile(values[:: 1 + values.size // 20_000], np.arange(1, _BINS) / _BINS)
    ranks = np.zeros(values.shape, np.uint8)
    for edge in edges:  # with so few edges, far quicker than a search
        ranks += values > edge
    return ranks.astype(np.intp)


def _entropy(labels: NDArray) -> float:
    counts = np.bincount(labels)
    shares = counts[counts > 0] / labels.size
    return float(-(shares * np.log(shares)).sum())
