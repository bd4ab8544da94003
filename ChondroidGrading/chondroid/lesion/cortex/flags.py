"""Where the proposal is more worrying than the reader's entries. It can add a flag, and never anything milder."""

from chondroid.contract.cortex import Cortex
from chondroid.contract.cortex_words import readers_protractor
from chondroid.contract.fields import Fields
from chondroid.contract.thresholds import BACTIP_ARC_DEG, DEEP_SCALLOPING_SHARE
from chondroid.contract.wording import arc_text, listed

# Within these, the proposal and the reader differ by no more than the proposal's own error.
_ARC_SLACK_DEG, _DEPTH_SLACK = 10.0, 0.05
_ONLY_A_LOWER_BOUND = (
    "The accepted proposal is only a lower bound, as part of the cortex could not be judged. "
    "Check that part, and measure or type {what}."
)


def cortex_flags(cortex: Cortex | None, fields: Fields) -> list[str]:
    if cortex is None or not cortex.arc_deg:
        return []
    return [*_worse_than_entered(cortex, fields), *_accepted_lower_bound(cortex, fields)]


def _accepted_lower_bound(cortex: Cortex, fields: Fields) -> list[str]:
    """It matters where the figure is on the mild side of its cut-off."""
    placed, proposed = readers_protractor(fields), cortex.protractor
    if not (cortex.lower_bound and placed and proposed):
        return []
    may_be_generalised = placed.arcs == proposed.arcs and (cortex.arc_deg or 0) < BACTIP_ARC_DEG
    may_be_deep = placed.remaining and placed.remaining == proposed.remaining and not placed.is_deep
    mild = [*["the arc"] * may_be_generalised, *["the depth"] * bool(may_be_deep)]
    return [_ONLY_A_LOWER_BOUND.format(what=listed(mild))] if mild else []


def _worse_than_entered(cortex: Cortex, fields: Fields) -> list[str]:
    assert cortex.arc_deg is not None
    arc_deg, signs = fields.scalloping_arc_deg, fields.signs
    found, entered = [], []
    crosses = (
        arc_deg and arc_deg < BACTIP_ARC_DEG <= cortex.arc_deg and cortex.arc_deg > arc_deg + _ARC_SLACK_DEG
    )
    if not arc_deg or crosses:
        found.append(f"scalloping over {arc_text(cortex.arc_deg)}")
        entered += [] if arc_deg is None else [f"an arc of {arc_text(arc_deg)}"]
    deep = signs.get("deep_scalloping")
    if not deep and (cortex.depth_share or 0) > DEEP_SCALLOPING_SHARE + _DEPTH_SLACK * (deep is False):
        found.append(f"a loss of {cortex.depth_share:.0%} of the cortex's thickness")
        entered += ["no deep scalloping"] * (deep is False)
    if cortex.breach_suspected and not signs.get("cortical_breach"):
        found.append("a possible breach")
        entered += ["no breach"] * ("cortical_breach" in signs)
    if not found:
        return []
    ending = (
        f", but the reader entered {listed(entered)}" if entered else ", which the reader has not assessed"
    )
    return [f"The automatic proposal finds {listed(found)}{ending}. Check the cortex."]
