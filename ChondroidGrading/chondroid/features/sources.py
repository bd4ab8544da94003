"""Which series feed the features, by the same rules in training and in grading."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass, replace

import SimpleITK as sitk

from chondroid.contract.case import Case
from chondroid.contract.errors import InputError
from chondroid.contract.sequences import sequence_of, series_label
from chondroid.features.extraction import FeatureRequest, OutlinedScan, image_features
from chondroid.features.protocol import Protocol
from chondroid.features.regions import perturb
from chondroid.imaging.geometry import resample_mask, voxel_count
from chondroid.imaging.outlines import read_outline
from chondroid.imaging.threads import in_threads
from chondroid.lesion.located import LocatedLesion, SeriesView


@dataclass(frozen=True)
class Sources:
    by_series: dict[str, OutlinedScan]  # at most one for each sequence
    whole: OutlinedScan  # for shape

    @property
    def sequences(self) -> list[str]:
        return [source.sequence for source in self.by_series.values()]

    def features(self, request: FeatureRequest) -> dict[str, float]:
        return image_features(self.by_series.values(), self.whole, request)

    def perturbed(self, change: str) -> "Sources | None":
        """None where the change leaves nothing of the lesion."""
        changed = {id(source): source for source in (*self.by_series.values(), self.whole)}
        masks = in_threads(lambda source: perturb(source.mask, change), list(changed.values()))
        changed = {key: replace(changed[key], mask=mask) for key, mask in zip(changed, masks, strict=True)}
        if not all(voxel_count(source.mask) for source in changed.values()):
            return None
        by_series = {series: changed[id(source)] for series, source in self.by_series.items()}
        return Sources(by_series, changed[id(self.whole)])


def why_unused(lesion: LocatedLesion, protocol: Protocol) -> dict[str, str | None]:
    """For each series, why it counts as missing, or None where it feeds the features."""
    reasons = {series: _why_missing(view, protocol) for series, view in lesion.views.items()}
    for sequence in dict.fromkeys(map(sequence_of, reasons)):
        planes = {
            series: series.partition(".")[2] or lesion.views[series].scan.grid.plane
            for series, reason in reasons.items()
            if reason is None and sequence_of(series) == sequence
        }
        ranked = [series for plane in protocol.planes for series in planes if planes[series] == plane]
        for series in planes:
            if not ranked:
                reasons[series] = f"the protocol takes only the planes {', '.join(protocol.planes)}"
            elif series != ranked[0]:
                reasons[series] = f"the protocol prefers {series_label(ranked[0])}"
    return reasons


def imaging_doubts(lesion: LocatedLesion, protocol: Protocol, sequences: Collection[str]) -> list[str]:
    """Why these images give no trustworthy features to a model that uses these sequences."""
    doubts = [*lesion.doubts]
    for series, view in lesion.views.items():
        if view.fault and (sequence_of(series) in sequences or series == lesion.outlines.series):
            doubts.append(fault_text(series, view))
    if lesion.measured and (coverage := lesion.views[lesion.measured].coverage) < protocol.min_coverage:
        doubts.append(f"No scan holds more than {coverage:.0%} of the outline. Add one that holds all of it.")
    elif lesion.measured and all(why_unused(lesion, protocol).values()):
        doubts.append(
            "Every series was left out, so nothing can give features. Add a series that can be used."
        )
    return doubts


def fault_text(series: str, view: SeriesView) -> str:
    return (
        f"The scan given as {series_label(series)} cannot be used: {view.fault}. Check the image and outline."
    )


def choose_sources(case: Case, lesion: LocatedLesion, protocol: Protocol) -> Sources:
    """The lesion must have an outline."""
    assert lesion.measured is not None
    extra_masks = _extra_masks(case, lesion, protocol)
    used = [series for series, reason in why_unused(lesion, protocol).items() if reason is None]
    sources = {
        series: _source(series, lesion.views[series], extra_masks) for series in {*used, lesion.measured}
    }
    return Sources({series: sources[series] for series in used}, sources[lesion.measured])


def _why_missing(view: SeriesView, protocol: Protocol) -> str | None:
    if not view.alignment.ok:
        return f"its alignment cannot be trusted, because {view.alignment.reason}"
    if view.mask is None or view.coverage < protocol.min_coverage:
        return f"it holds {view.coverage:.0%} of the lesion, and {protocol.min_coverage:.0%} is needed"
    return view.gap


def _extra_masks(case: Case, lesion: LocatedLesion, protocol: Protocol) -> dict[str, sitk.Image]:
    """The exclusion mask and further named segments, in the outlined scan's space."""
    series = lesion.outlines.series
    outlined = {series: lesion.views[series].scan}
    masks = (
        {}
        if case.exclusion_mask is None
        else {"exclusion": read_outline(case.exclusion_mask, None, outlined)}
    )
    path = case.series_masks.get(series, case.mask)
    for region in protocol.regions:
        if path is not None and region.startswith("segment_"):
            # Not every lesion has, say, oedema: an absent segment is a missing value.
            with contextlib.suppress(InputError):
                masks[region] = read_outline(path, region.removeprefix("segment_"), outlined)
    return masks


def _source(series: str, view: SeriesView, extra_masks: dict[str, sitk.Image]) -> OutlinedScan:
    carried = {
        name: resample_mask(mask, view.scan.grid, view.alignment.transform)
        for name, mask in extra_masks.items()
    }
    return OutlinedScan(sequence_of(series), view.scan, view.mask, carried.pop("exclusion", None), carried)
