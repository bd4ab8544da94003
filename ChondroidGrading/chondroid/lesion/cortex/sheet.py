"""Smoothing and fitting on the unrolled wall, whose levels end and whose angles go round."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, ndimage, sparse

WRAP = ("nearest", "wrap")


class Stiffness(NamedTuple):
    """The price of each way in which a surface can change."""

    bend: float  # along the bone
    slope: float  # along the bone
    twist: float  # neighbouring angles' sloping unlike
    around: float  # neighbouring angles' differing at all


@dataclass(frozen=True)
class Sheet:
    step_mm: float  # from one level to the next

    def blurred(
        self, values: NDArray, along_mm: float, angles: float, known: NDArray | None = None
    ) -> NDArray:
        """With `known`, the average of those cells alone."""
        if known is None:
            return ndimage.gaussian_filter(1.0 * values, (along_mm / self.step_mm, angles), mode=WRAP)
        total, weight = (self.blurred(part, along_mm, angles) for part in (values * known, known))
        return total / np.maximum(weight, 1e-6)

    def widened(self, cells: NDArray, along_mm: float, angles: int) -> NDArray:
        size = (1 + 2 * int(np.ceil(along_mm / self.step_mm)), 1 + 2 * angles)
        return ndimage.maximum_filter(cells, size, mode=WRAP)

    def fitted(self, values: NDArray, weights: NDArray, stiffness: Stiffness) -> NDArray[np.float64]:
        """The smoothest surface near the weighted values. Several sheets of values may be stacked."""
        levels, angles = weights.shape
        slope = sparse.diags([-1.0, 1.0], [0, 1], (levels - 1, levels)) / self.step_mm
        bend = sparse.diags([1.0, -2.0, 1.0], [0, 1, 2], (levels - 2, levels)) / self.step_mm**2
        turn = sparse.diags([-1.0, 1.0, 1.0], [0, 1, 1 - angles], (angles, angles))
        slopes, bends, turns = (difference.T @ difference for difference in (slope, bend, turn))
        penalty = (
            sparse.kron(stiffness.bend * bends + stiffness.slope * slopes, sparse.eye(angles))
            + sparse.kron(stiffness.twist * slopes + stiffness.around * sparse.eye(levels), turns)
        ).todia()
        upper = np.zeros((2 * angles + 1, weights.size), order="F")
        for offset, diagonal in zip(penalty.offsets, penalty.data, strict=True):
            if 0 <= offset < len(upper):
                upper[-1 - offset, : len(diagonal)] = diagonal
        pulls = weights.ravel() + 1e-6
        upper[-1] += pulls
        solved = linalg.solveh_banded(
            upper, (pulls * values.reshape(-1, weights.size)).T, overwrite_ab=True, check_finite=False
        )
        return solved.T.reshape(values.shape)


def patches(cells: NDArray, seeds: NDArray) -> NDArray[np.bool_]:
    """The patches of `cells` that hold a seed."""
    angles = cells.shape[1]
    labels = ndimage.label(np.tile(cells, 3))[0]  # three times round, so that a patch may cross angle 0
    return cells & np.isin(labels[:, angles:-angles], labels[np.tile(seeds, 3)])
