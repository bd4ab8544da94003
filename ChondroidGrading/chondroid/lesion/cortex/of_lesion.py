"""Which of a lesion's scans the cortex is read on, and the bone's axis on the scan that is measured."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from chondroid.contract.case import flip_ras_lps
from chondroid.contract.cortex import Cortex
from chondroid.contract.sequences import sequence_of
from chondroid.contract.sites import AXIAL, SITE_GROUPS
from chondroid.contract.thresholds import DEEP_SCALLOPING_SHARE
from chondroid.imaging.geometry import matrix_of
from chondroid.lesion.cortex.axis import find_axis
from chondroid.lesion.cortex.proposal import SEQUENCES_FOR_CORTEX, in_part, propose_on
from chondroid.lesion.cortex.scan import bone_scan
from chondroid.lesion.located import LocatedLesion


def propose(lesion: LocatedLesion) -> Cortex:
    """From the first scan that can tell: CT before T1, and slices across the body before others."""
    if lesion.measured is None:
        return Cortex(reason="There is no outline.")
    given = [series for series in lesion.views if sequence_of(series) in SEQUENCES_FOR_CORTEX]
    if not given:
        return Cortex(reason="The cortex is read on a CT or a T1, and there is neither.")

    def preference(series: str) -> tuple[bool, int, bool]:
        view = lesion.views[series]
        return (
            not view.is_whole,
            SEQUENCES_FOR_CORTEX.index(sequence_of(series)),
            view.scan.grid.plane != "ax",
        )

    untold: list[Cortex] = []
    told: list[Cortex] = []
    for series in sorted(given, key=preference):
        view = lesion.views[series]
        if view.mask is None or view.fault or view.gap:
            continue
        found = propose_on(view.scan.image, view.mask, series)
        if found.arc_deg == 0 and any(better.map for better in untold):
            continue  # A poorer scan cannot clear a wall that a better one left in doubt.
        if found.arc_deg is not None and not view.is_whole:
            found = in_part(found, "The scan does not hold all of the lesion.")
        (untold if found.arc_deg is None else told).append(found)
        if found.arc_deg is not None and not found.lower_bound:
            break
    if told:
        return _worst(told)
    unusable = Cortex(reason="No CT or T1 shows the lesion soundly and in line with its outline.")
    return max(untold, key=lambda found: (found.map is not None, found.axis is not None), default=unusable)


def _worst(told: list[Cortex]) -> Cortex:
    """A lower bound stands unless a later scan shows more. A wider arc there does not undo a breach or a deep loss."""
    widest = max(told, key=lambda found: found.arc_deg or 0)
    is_deep = [(found.depth_share or 0) > DEEP_SCALLOPING_SHARE for found in (widest, *told)]
    return replace(
        widest,
        breach_suspected=any(found.breach_suspected for found in told),
        lower_bound=widest.lower_bound or (any(is_deep) and not is_deep[0]),
    )


def at_site(cortex: Cortex, site: str | None) -> Cortex:
    if site is not None and SITE_GROUPS[site] == AXIAL:
        return Cortex(reason="The method needs a tubular bone, and the site is in the axial skeleton.")
    return cortex


def bone_direction(lesion: LocatedLesion, cortex: Cortex) -> NDArray[np.float64] | None:
    """A unit vector in the measured scan's patient space, or None where the bone was not found."""
    if lesion.measured is None or cortex.axis is None or cortex.series is None:
        return None
    own, measured = lesion.views[cortex.series], lesion.views[lesion.measured]
    if own is measured or not {cortex.series, lesion.measured} & lesion.outlines.others.keys():
        from_own, from_measured = (matrix_of(view.alignment.transform)[:3, :3] for view in (own, measured))
        return from_measured.T @ from_own @ flip_ras_lps(cortex.axis)
    # A series with an outline of its own is not aligned with the others.
    if (sequence := sequence_of(lesion.measured)) not in SEQUENCES_FOR_CORTEX:
        return None
    scan = bone_scan(measured.scan.image, measured.mask, sequence == "ct")
    axis = scan and find_axis(scan)
    return axis.frame[:, 2] if axis else None
