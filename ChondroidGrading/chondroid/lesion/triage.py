"""The BACTIP category with its reasons, and the findings that show whatever the category."""

import math
from collections.abc import Iterable

from chondroid.contract.fields import Fields
from chondroid.contract.result import Measurements, Result, Triage
from chondroid.contract.sequences import MR_SEQUENCES, sequence_of
from chondroid.contract.signs import CHECKLIST_LABELS, EXCLUSION_LABELS
from chondroid.contract.sites import AXIAL, HAND_OR_FOOT, SITE_GROUPS, site_label
from chondroid.contract.thresholds import (
    AGGRESSIVE_SIGNS,
    BACTIP_ADULT_YEARS,
    BACTIP_ARC_DEG,
    BACTIP_LENGTH_MM,
    BACTIP_SITES,
    MURPHEY_SIGNS,
    NARROWEST_TYPED_IN_HAND_MM,
    NARROWEST_TYPED_MM,
    PUBLISHED_AGGRESSIVE_SIGNS,
)
from chondroid.contract.wording import arc_text, diameter_text, listed, signs_text
from chondroid.lesion.withholding import exclusion_reasons, present

_REFER = "Refer to a bone tumour centre."


def triage(fields: Fields, measurements: Measurements | None, sequences: Iterable[str]) -> Triage:
    """With no `sequences`, as with callipers alone, the findings are taken to be from an MRI."""
    flags = _flags(fields, measurements)
    aggressive = present(fields, AGGRESSIVE_SIGNS)
    # BACTIP's scope limits its categories. What it refers is referred anywhere.
    refer = bool(aggressive) or is_long_with_generalised_scalloping(fields, measurements)
    outside = exclusion_reasons(fields) or _outside_scope(fields, list(sequences))
    if unplaced := outside or _unknown_scope(fields):
        ending = "The findings call for referral all the same." if refer else _no_reassurance(fields)
        return Triage(None, [*unplaced, ending], refer, flags, applies=not outside)
    if aggressive:
        return Triage("III", [aggressive_text(aggressive), _REFER], refer, flags, applies=True)

    size, size_reason = _size(fields, measurements)
    scalloping, scalloping_reason = _scalloping(fields.scalloping_arc_deg)
    unassessed = [key for key in AGGRESSIVE_SIGNS if key not in fields.signs]
    signs_reason = f"Not assessed: {signs_text(unassessed)}." if unassessed else "No aggressive sign."
    reasons = [size_reason, scalloping_reason, signs_reason]
    category = size + scalloping if size and scalloping and not unassessed else None
    if refer:
        reasons.append(f"It is IIC or III, whatever those show. {_REFER}" if unassessed else _REFER)
    elif not category:
        reasons.append(_no_reassurance(fields))
    else:
        if unasked := [key for key in EXCLUSION_LABELS if key not in fields.signs]:
            reasons.append(
                f"The category holds only if these are absent, and they were not assessed: {signs_text(unasked)}."
            )
        if measurements and measurements.lower_bound:
            flags.append("Part of the lesion may not have been seen, and could raise the category.")
    return Triage(category, reasons, refer, flags, applies=True)


def is_long_with_generalised_scalloping(fields: Fields, measurements: Measurements | None) -> bool:
    length_mm, arc_deg = _length_mm(fields, measurements), fields.scalloping_arc_deg
    return (
        max(length_mm or 0, _outlines_length_mm(measurements)) >= BACTIP_LENGTH_MM
        and (arc_deg or 0) >= BACTIP_ARC_DEG
    )


def size_fault(fields: Fields, measurements: Measurements | None) -> str | None:
    """Why the lesion may be longer than its length says, and what to do about it."""
    if measurements is None:
        return "There is no outline, so the size is unknown. Outline the lesion, or give its three diameters."
    if measurements.lower_bound:
        return "The size is only a lower bound. Outline all of the lesion, on a scan that holds all of it."
    if _may_be_centimetres(fields, measurements):
        return "The diameters are too short to be believed. Check that they are in mm."
    if measurements.doubted and "length_mm" not in fields.ruler_mm:
        return "The outline is in doubt. Correct it, or give the length."
    return None


def murphey_signs(fields: Fields) -> list[str]:
    return [] if in_group(fields, HAND_OR_FOOT) else present(fields, MURPHEY_SIGNS)


def unassessed_signs(fields: Fields) -> list[str]:
    """With no scalloping, there is no depth to assess."""
    known = {*fields.signs, *["deep_scalloping"] * (fields.scalloping_arc_deg == 0)}
    return [key for key in CHECKLIST_LABELS if key not in known]


def in_group(fields: Fields, group: str) -> bool:
    return fields.site is not None and SITE_GROUPS[fields.site] == group


def is_child(fields: Fields) -> bool:
    return fields.age is not None and fields.age < BACTIP_ADULT_YEARS


def lacks_mri(result: Result) -> bool:
    """Callipers that name no sequence are taken to be from an MRI."""
    measured = result.measurements.series if result.measurements else None
    return _has_no_mri([*result.provenance.image_digests] or ([measured] if measured else []))


def _has_no_mri(sequences: list[str]) -> bool:
    return bool(sequences) and not any(sequence_of(series) in MR_SEQUENCES for series in sequences)


def aggressive_text(signs: list[str]) -> str:
    ours = [key for key in signs if key not in PUBLISHED_AGGRESSIVE_SIGNS]
    reading = f" (counting {signs_text(ours)} is our reading of BACTIP)" if ours else ""
    return f"Aggressive sign present: {signs_text(signs)}{reading}."


def _outside_scope(fields: Fields, sequences: list[str]) -> list[str]:
    reasons = []
    if fields.site and not any(site.endswith(fields.site) for site in BACTIP_SITES):
        reasons.append(_covers(f"the site is {fields.site_as_typed or site_label(fields.site)}"))
    if fields.age is not None and is_child(fields):
        reasons.append(f"BACTIP covers adults; the patient's age is {int(fields.age)}.")
    if _has_no_mri(sequences):
        reasons.append("BACTIP is read on MRI; there is no MRI.")
    return reasons


def _unknown_scope(fields: Fields) -> list[str]:
    reasons = []
    if fields.site not in BACTIP_SITES:
        reasons.append(
            _covers(f"the part of the {fields.site} was not given" if fields.site else "no site was given")
        )
    if fields.age is None:
        reasons.append("BACTIP covers adults; no age was given.")
    return reasons


def _covers(found: str) -> str:
    return f"BACTIP covers the {listed([site_label(site) for site in BACTIP_SITES])}; {found}."


def _no_reassurance(fields: Fields) -> str:
    return f"The lack of a category is no reassurance{': note an axial site' * in_group(fields, AXIAL)}."


def _length_mm(fields: Fields, measurements: Measurements | None) -> float | None:
    return fields.ruler_mm.get("length_mm", measurements.length_mm if measurements else None)


def _outlines_length_mm(measurements: Measurements | None) -> float:
    """The bone's axis is found automatically, so it alone must not bring a lesion under 4 cm."""
    return measurements.by_outline_mm["length_mm"] if measurements and measurements.by_outline_mm else 0


def _size(fields: Fields, measurements: Measurements | None) -> tuple[str | None, str]:
    length_mm = _length_mm(fields, measurements)
    if length_mm is None:
        return None, "The length is unknown, as there is no outline."
    lower_bound = bool(measurements and measurements.lower_bound)
    source = "Reader's length" if "length_mm" in fields.ruler_mm else "Length"
    found = f"{source} {'at least ' * lower_bound}{diameter_text(length_mm)} mm"
    if length_mm >= BACTIP_LENGTH_MM:
        return "II", f"{found} (4 cm or more)."
    if (own_mm := _outlines_length_mm(measurements)) >= BACTIP_LENGTH_MM:
        return "II", (
            f"{found} along the bone, but {diameter_text(own_mm)} mm by the outline alone. "
            "It counts as 4 cm or more unless the reader gives the length."
        )
    if measurements and (fault := size_fault(fields, measurements)):
        return None, f"{found}, but the lesion may reach 4 cm. {fault}"
    return "I", f"{found} (under 4 cm)."


def _scalloping(arc_deg: float | None) -> tuple[str | None, str]:
    if arc_deg is None:
        return None, "The arc of scalloping was not assessed."
    if arc_deg == 0:
        return "A", "No scalloping."
    found = f"scalloping, arc {arc_text(arc_deg)}"
    if arc_deg >= BACTIP_ARC_DEG:
        return "C", f"Generalised {found} (36° or more)."
    return "B", f"Focal {found} (under 36°)."


def _flags(fields: Fields, measurements: Measurements | None) -> list[str]:
    flags = []
    if aggressive := present(fields, AGGRESSIVE_SIGNS):
        flags.append(aggressive_text(aggressive))
    if murphey := murphey_signs(fields):
        flags.append(f"Favours chondrosarcoma (Murphey 1998): {signs_text(murphey)}.")
    elif unweighed := [key for key in present(fields, MURPHEY_SIGNS) if key not in aggressive]:
        flags.append(f"These signs have not been studied in the hands and feet: {signs_text(unweighed)}.")
    if fields.signs.get("oedema"):
        # doi:10.1016/j.clinimag.2012.08.006: in no enchondroma, and in 22% of low-grade chondrosarcomas.
        cause = "It may be from the fracture." if fields.signs.get("fracture") else "Seek its cause."
        flags.append(f"Oedema is not expected with an enchondroma. {cause}")
    if fields.signs.get("entrapped_fat") is False:
        flags.append("The absence of entrapped fat favours a higher grade (Deckers 2020).")
    if in_group(fields, AXIAL):
        flags.append("Axial site: this favours chondrosarcoma over enchondroma (Geirnaerdt 1997).")
    if fields.signs.get("deep_scalloping") and fields.scalloping_arc_deg == 0:
        flags.append("These entries contradict each other: deep scalloping, and an arc of 0°. Check both.")
    if fields.signs.get("soft_tissue_mass") and fields.signs.get("cortical_breach") is False:
        flags.append("A soft-tissue mass is entered with no cortical breach. Check both.")
    if measurements and _may_be_centimetres(fields, measurements):
        what = "cannot hold the outline's volume" if measurements.volume_ml else "are very short"
        flags.append(f"The reader's diameters {what}. Check them, and that they are in mm.")
    if measurements and measurements.length_mm < BACTIP_LENGTH_MM:
        across_mm = max(measurements.width_mm, measurements.depth_mm)
        if across_mm >= BACTIP_LENGTH_MM:
            flags.append(
                f"The lesion is under 4 cm long but {diameter_text(across_mm)} mm across. "
                "Check that the length follows the bone."
            )
    return flags


def _may_be_centimetres(fields: Fields, measurements: Measurements) -> bool:
    """As when 4.2 is typed for 4.2 cm. A lesion fills about half of its box, and can never overfill it."""
    if measurements.volume_ml is None:
        across_mm = max(measurements.width_mm, measurements.depth_mm)
        narrowest_mm = NARROWEST_TYPED_IN_HAND_MM if fields.site == "hand" else NARROWEST_TYPED_MM
        # No lesion is a third as long along the bone as it is wide.
        return across_mm < narrowest_mm or 3 * measurements.length_mm < across_mm
    box_ml = math.prod(measurements.diameters_mm.values()) / 1000
    return bool(measurements.corrected) and box_ml < measurements.volume_ml
