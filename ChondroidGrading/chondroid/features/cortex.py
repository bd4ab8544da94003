"""The proposal's figures as features. Where the cortex cannot be told, or only in part, they are missing."""

import math

import SimpleITK as sitk

from chondroid.contract.cortex import CORTEX_FEATURES
from chondroid.lesion.cortex.proposal import SEQUENCES_FOR_CORTEX, propose_on


def cortex_features(image: sitk.Image, mask: sitk.Image, sequence: str) -> dict[str, float]:
    if sequence not in SEQUENCES_FOR_CORTEX:
        return {}
    proposal = propose_on(image, mask, sequence)
    if proposal.lower_bound:  # a model would take it for the whole arc
        return dict.fromkeys(CORTEX_FEATURES, math.nan)
    found = vars(proposal)
    return {name: math.nan if found[name] is None else float(found[name]) for name in CORTEX_FEATURES}
