"""One rigid elastix run, by mutual information within small moving windows.

Over a whole limb, mutual information is swayed by each coil's shading, and slides several millimetres along
the bone. Within a window of 2 to 4 cm the shading is nearly flat.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk

from chondroid.contract.errors import StepError
from chondroid.imaging.geometry import Grid


@dataclass(frozen=True)
class Level:
    blur_mm: float
    window_mm: float | None  # None for the whole image
    gain_mm2: float  # the first steps, in mm, for a slope of one nat per mm
    iterations: int
    samples: int


SEARCH = (Level(2.5, None, 30, 100, 1000), Level(2.5, 30, 20, 150, 800))
REFINE = (Level(2.5, 20, 10, 150, 800), Level(0.0, 20, 5, 150, 800))

# ITK's number of threads is one setting for the whole process, and each run resets elastix's one log with no lock.
_ONE_AT_A_TIME = threading.Lock()
_SETTLING_STEPS = 30  # the gain halves over these
_SETTINGS = {
    "Registration": "MultiResolutionRegistration",
    "Transform": "EulerTransform",
    "Metric": "AdvancedMattesMutualInformation",
    "NumberOfHistogramBins": "32",
    # The adaptive optimiser sizes its steps by a single window, and runs away when that one is blank.
    "Optimizer": "StandardGradientDescent",
    "SP_A": str(_SETTLING_STEPS),
    "SP_alpha": "1",
    "ImageSampler": "RandomCoordinate",
    "NewSamplesEveryIteration": "true",
    # A window may fall outside the other scan. That wastes one step, and is no reason to stop.
    "CheckNumberOfSamples": "false",
    "FixedImagePyramid": "FixedSmoothingImagePyramid",
    "MovingImagePyramid": "MovingSmoothingImagePyramid",
    "Interpolator": "LinearInterpolator",
    "FixedImageBSplineInterpolationOrder": "1",
    "ResampleInterpolator": "FinalNearestNeighborInterpolator",
    "Resampler": "DefaultResampler",
    "AutomaticScalesEstimation": "true",
    # Scanner coordinates are a far better start than lining up the centres of two fields of view.
    "AutomaticTransformInitialization": "false",
}


def scaled(levels: tuple[Level, ...], scale: float) -> tuple[Level, ...]:
    """For a large tumour. Small windows would mostly fall inside it, where there is nothing to match."""
    return tuple(
        replace(
            level,
            window_mm=level.window_mm and level.window_mm * scale,
            gain_mm2=level.gain_mm2 * scale,
            iterations=round(level.iterations * scale),
        )
        for level in levels
    )


def register(fixed: sitk.Image, moving: sitk.Image, levels: tuple[Level, ...]) -> sitk.Transform | None:
    """The map from points of `fixed` to points of `moving`, or None where elastix gives up."""
    if not hasattr(sitk, "ElastixImageFilter"):
        raise StepError(f"SimpleITK {sitk.__version__} has no elastix. Install SimpleITK 2.6 or later.")
    elastix = sitk.ElastixImageFilter()
    elastix.SetFixedImage(fixed)
    elastix.SetMovingImage(moving)
    elastix.SetParameterMap(_parameters(fixed, moving, levels))
    elastix.LogToConsoleOff()
    elastix.LogToFileOff()
    elastix.SetOutputDirectory("")  # with any folder, elastix writes a copy of the scan there
    try:
        with _one_thread():
            elastix.Execute()
    except RuntimeError:
        return None
    found = elastix.GetTransformParameterMap(0)
    transform = sitk.Euler3DTransform()
    transform.SetCenter([float(value) for value in found["CenterOfRotationPoint"]])
    transform.SetParameters([float(value) for value in found["TransformParameters"]])
    return transform if np.isfinite(transform.GetParameters()).all() else None


@contextmanager
def _one_thread() -> Iterator[None]:
    """With more threads the sums are added in another order, and the result depends on the computer. elastix's own
    setting will not do: it holds all of ITK to one thread for the rest of the process."""
    with _ONE_AT_A_TIME:
        threads = sitk.ProcessObject.GetGlobalDefaultNumberOfThreads()
        sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
        try:
            yield
        finally:
            sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)


def _parameters(fixed: sitk.Image, moving: sitk.Image, levels: tuple[Level, ...]) -> dict[str, list[str]]:
    grid = Grid.of(fixed)
    # elastix refuses a window that is wider than the image.
    widest_mm = 0.95 * (np.array(grid.size) - 1) * grid.spacing_mm
    numbers = {
        "NumberOfResolutions": [len(levels)],
        "CenterOfRotationPoint": grid.corners_mm().mean(axis=0).round(4),
        "FixedImagePyramidSchedule": _schedule(fixed, levels),
        "MovingImagePyramidSchedule": _schedule(moving, levels),
        "SampleRegionSize": np.ravel([np.minimum(level.window_mm or 1, widest_mm) for level in levels]),
        "SP_a": [level.gain_mm2 * _SETTLING_STEPS for level in levels],
        "MaximumNumberOfIterations": [level.iterations for level in levels],
        "NumberOfSpatialSamples": [level.samples for level in levels],
    }
    return {
        **{name: [value] for name, value in _SETTINGS.items()},
        **{name: [str(value) for value in values] for name, values in numbers.items()},
        "UseRandomSampleRegion": ["true" if level.window_mm else "false" for level in levels],
    }


def _schedule(image: sitk.Image, levels: tuple[Level, ...]) -> list[int]:
    """Thick slices are blurred enough already."""
    return [max(1, round(level.blur_mm / step)) for level in levels for step in image.GetSpacing()]
