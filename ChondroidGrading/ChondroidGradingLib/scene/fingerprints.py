"""What a result was computed from, by content, so that it can be checked after a scene is loaded again."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from ChondroidGradingLib.scene import outlines, rulers, visits
from ChondroidGradingLib.scene.lesion import Lesion
from ChondroidGradingLib.scene.voxels import Node, Voxels, segment_voxels, volume_voxels

# By series, and "outline": a hash of the voxels and where they lie in the world.
Anatomy = dict[str, tuple[str, list[float]]]

_TOLERANCE_MM = 1e-3
_remembered: dict[tuple[str, str], tuple[Any, Any]] = {}


def anatomy(lesion: Lesion) -> Anatomy:
    prints = {series: _volume_print(volume) for series, volume in lesion.scans.items()}
    if lesion.outline and (outline := _segment_print(*lesion.outline)):
        prints["outline"] = outline
    return prints


def same_anatomy(first: Anatomy, second: Anatomy) -> bool:
    return first.keys() == second.keys() and all(
        first[key][0] == second[key][0] and np.allclose(first[key][1], second[key][1], 0, _TOLERANCE_MM)
        for key in first
    )


def settings(lesion: Lesion) -> str:
    fields = {**lesion.fields, **rulers.corrections(lesion)}
    files = lesion.model, lesion.segmenter, lesion.prior
    earlier = [
        [settings(visit), {key: found[0] for key, found in anatomy(visit).items()}, visits.is_checked(visit)]
        for visit in lesion.earlier
    ]
    # Left out when empty, so that the results in scenes of release 0.1.0 still hold.
    further = [lesion.policy, earlier] if lesion.policy or earlier else []
    if lesion.outline and outlines.is_confirmed(lesion.outline):
        further.append("confirmed")
    return json.dumps([lesion.case_id, lesion.patient_id, files, fields, *further], sort_keys=True)


def _volume_print(volume: Node) -> Any:
    return _remember(volume, "", volume.GetImageData(), lambda: volume_voxels(volume))


def _segment_print(segmentation: Node, segment_id: str) -> Any:
    def mask() -> Voxels | None:
        voxels = segment_voxels(segmentation, segment_id)
        return voxels and voxels.cropped

    segments = segmentation.GetSegmentation()
    source = segments.GetSegment(segment_id).GetRepresentation(segments.GetSourceRepresentationName())
    return _remember(segmentation, segment_id, source, mask) if source else None


def _remember(node: Node, part: str, data: Any, read: Callable[[], Voxels | None]) -> Any:
    """The panel asks after every event, and hashing a scan takes tens of milliseconds."""
    transform = node.GetParentTransformNode()
    state = node.GetMTime(), data.GetMTime(), transform and transform.GetTransformToWorldMTime()
    key = node.GetID(), part
    if key not in _remembered or _remembered[key][0] != state:
        voxels = read()
        _remembered[key] = state, voxels and voxels.fingerprint()
    return _remembered[key][1]
