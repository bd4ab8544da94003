"""Deep features: pretrained EfficientNet-B0 on slices, pooled and averaged."""

import itertools
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file

from chondroid.imaging.geometry import Grid, bounding_box
from chondroid.imaging.quiet import quietly
from chondroid.segmentation.device import best_device
from chondroid.storage.weights import EFFICIENTNET

_ROI_MARGIN_MM = 4.0  # enough to show the cortex beside the lesion
_FIXED_WINDOWS = {"ct": (-200.0, 1000.0), "adc": (0.0, 3000.0)}
_ARRAY_AXES = {"ax": 0, "cor": 1, "sag": 2}
_BATCH_PIXELS = 2**17  # larger batches fall out of the processor's cache


def deep_features(
    image: sitk.Image,
    mask: sitk.Image | None,
    sequence: str,
    slices: int,
    side_px: int,
    network: torch.nn.Module,
) -> NDArray[np.float32]:
    """1,280 values for the lesion or, with no mask, for the whole volume."""
    device = next(network.parameters()).device
    pictures = slice_pictures(image, mask, sequence, slices, side_px)
    mean, deviation = (torch.tensor(network.pretrained_cfg[key]).view(1, 3, 1, 1) for key in ("mean", "std"))
    # TF32 would make a GPU's features differ from a CPU's in the third digit.
    with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        outputs = [
            network(((batch - mean) / deviation).to(device, memory_format=torch.channels_last))
            for batch in pictures.split(max(1, _BATCH_PIXELS // side_px**2))
        ]
    return torch.cat(outputs).mean(dim=0).cpu().numpy()


def slice_pictures(
    image: sitk.Image, mask: sitk.Image | None, sequence: str, slices: int, side_px: int
) -> torch.Tensor:
    """Evenly spread slices in the plane of acquisition, square in millimetres, from 0 to 1."""
    grid = Grid.of(image)
    axis = _ARRAY_AXES[grid.plane]
    order = [axis, *(other for other in range(3) if other != axis)]
    voxels = sitk.GetArrayViewFromImage(image).transpose(order)
    spacing_mm = np.array(grid.spacing_mm[::-1])[order]
    start, stop = (np.zeros(3, int), np.array(grid.size)) if mask is None else bounding_box(mask)
    start, stop = start[::-1][order], stop[::-1][order]
    side_mm = ((stop - start) * spacing_mm)[1:].max() + (0 if mask is None else 2 * _ROI_MARGIN_MM)
    chosen = np.unique((start[0] + (np.arange(slices) + 0.5) * (stop[0] - start[0]) / slices).astype(int))
    low, high = _FIXED_WINDOWS.get(sequence) or np.percentile(voxels[:, ::4, ::4], [0.5, 99.5])
    stack = torch.from_numpy(np.clip((voxels[chosen] - low) / ((high - low) or 1), 0, 1).astype(np.float32))
    size = np.round(side_mm / spacing_mm[1:]).astype(int)
    before = (size - start[1:] - stop[1:]) // 2
    after = size - before - voxels.shape[1:]
    # Negative padding crops.
    square = torch.nn.functional.pad(
        stack[:, None], [int(n) for n in (before[1], after[1], before[0], after[0])]
    )
    pictures = torch.nn.functional.interpolate(square, (side_px, side_px), mode="bilinear", antialias=True)
    return pictures if grid.plane == "ax" else pictures.flip(2)  # head up, as the network's photographs are


def load_encoder(weights: Path | None) -> torch.nn.Module:
    with quietly():  # timm warns of its own use of torch.jit
        import timm

    with torch.device("meta"):  # random first weights would take time, and use up the caller's random numbers
        network = timm.create_model(EFFICIENTNET.name, pretrained=False)
    network.load_state_dict(load_file(EFFICIENTNET.fetch(weights)), assign=True)
    network.reset_classifier(0)
    _fold_normalisations(network.eval())
    return network.to(best_device(), memory_format=torch.channels_last)


def _fold_normalisations(network: torch.nn.Module) -> None:
    """Each goes into the convolution before it, and leaves its activation. That saves a fifth of the time."""
    for block in list(network.modules()):
        for (first, convolution), (second, layer) in itertools.pairwise(list(block.named_children())):
            if isinstance(layer, torch.nn.BatchNorm2d):
                setattr(block, first, torch.nn.utils.fuse_conv_bn_eval(convolution, layer))
                setattr(block, second, layer.act)
