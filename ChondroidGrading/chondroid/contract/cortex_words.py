"""What is said of the cortex, in the panel, on the command line and in the report. Every figure has an owner."""

from chondroid.contract.cortex import Cortex
from chondroid.contract.fields import Fields
from chondroid.contract.protractor import Protractor
from chondroid.contract.sequences import series_label
from chondroid.contract.wording import arc_text


def proposal_sentence(cortex: Cortex) -> str:
    opening = "Automatic proposal" + (f" on {series_label(cortex.series)}" if cortex.series else "")
    if cortex.arc_deg is None:
        return f"{opening}: scalloping cannot be told. {cortex.reason}"
    if not cortex.arc_deg:
        if cortex.thinnest_mm is None:
            return f"{opening}: no scalloping, and no contact with the cortex."
        return f"{opening}: no scalloping. The lesion touches cortex that is {cortex.thinnest_mm:g} mm at its thinnest."
    breach = " A breach is suspected." * bool(cortex.breach_suspected)
    return (
        f"{opening}: scalloping over {'at least ' * cortex.lower_bound}{arc_text(cortex.arc_deg)} and "
        f"{cortex.length_mm:g} mm of the bone's length, {cortex.depth_mm:g} mm deep ({cortex.depth_share:.0%} of the "
        f"cortex). The thinnest cortex is {cortex.thinnest_mm:g} mm.{breach}"
    )


def readers_protractor(fields: Fields) -> Protractor | None:
    return Protractor.from_text(fields.protractor) if fields.protractor else None


def readers_sentence(fields: Fields, cortex: Cortex | None) -> str:
    """Whose figures the triage used."""
    placed, proposed = readers_protractor(fields), cortex.protractor if cortex else None
    bound = "'s lower bound" if cortex and cortex.lower_bound else ""
    accepted = f"the proposal{bound}, accepted by the reader"
    sentences = []
    if fields.scalloping_arc_deg is None:
        sentences.append("The reader has not assessed the arc, and the triage does not use the proposal.")
    else:
        if placed is None or placed.arcs is None:
            how = "entered by the reader"
        elif proposed and placed.arcs == proposed.arcs:
            how = accepted
        else:
            how = "measured by the reader with the protractor"
        sentences.append(f"The arc used is {arc_text(fields.scalloping_arc_deg)}: {how}.")
    if placed and placed.depth_share is not None:
        is_accepted = proposed and (placed.remaining, placed.normal) == (proposed.remaining, proposed.normal)
        how = accepted if is_accepted else "measured by the reader"
        sentences.append(f"The depth used is {placed.depth_share:.0%} of the cortex: {how}.")
    return " ".join(sentences)
