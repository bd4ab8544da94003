"""Where each finding points, and the grades that the findings leave open. Neither looks at the true grade."""

from collections.abc import Iterator

from chondroid.contract.lessons import VISIBLE_SIGNS, Leaning, Pointer
from chondroid.contract.names import ENCHONDROMA, GRADE_1, GRADE_2_3
from chondroid.contract.result import Result
from chondroid.contract.sites import AXIAL, LONG_BONE
from chondroid.contract.thresholds import AGGRESSIVE_SIGNS, BACTIP_ARC_DEG, BACTIP_LENGTH_MM, LARGE_MM
from chondroid.contract.wording import arc_text, beside_thresholds, listed
from chondroid.lesion.triage import in_group, is_child, size_fault
from chondroid.lesion.withholding import exclusion_reasons, present

_SIGNS: dict[str, tuple[Leaning, str]] = {
    "cortical_breach": ("high_grade", "The cortex is breached (Deckers 2020)."),
    "soft_tissue_mass": ("high_grade", "There is a soft-tissue mass (Deckers 2020)."),
    "periosteal_reaction": ("malignant", "The periosteum has reacted (Murphey 1998)."),
    "expansion": ("malignant", "The bone is expanded, which we count as an aggressive sign."),
    "oedema": ("malignant", "There is oedema, which one series saw in no enchondroma."),
    "pain": ("malignant", "The lesion hurts (Murphey 1998), though pain was no help in Geirnaerdt 1997."),
}


def length_text(length_mm: float) -> str:
    return f"{beside_thresholds(length_mm, BACTIP_LENGTH_MM, LARGE_MM)} mm"


def known_length_mm(found: Result) -> float | None:
    measured = found.measurements
    return measured.length_mm if measured and not size_fault(found.fields, measured) else None


def pointers(found: Result) -> list[Pointer]:
    """There are none where the studies behind them do not hold, as in a child or a hand."""
    fields = found.fields
    is_studied = in_group(fields, LONG_BONE) or in_group(fields, AXIAL)
    if not is_studied or is_child(fields) or exclusion_reasons(fields):
        return []
    said = [(key, *_SIGNS[key]) for key in present(fields, _SIGNS)]
    said += [*_of_site_and_growth(found), *_of_size_and_scalloping(found), *_of_fat(found)]
    return [Pointer(finding=finding, leaning=leaning, text=text) for finding, leaning, text in said]


def sound_grades(found: Result) -> list[str]:
    """What a careful reader could answer. Empty where too little is recorded to say."""
    fields, length_mm, said = found.fields, known_length_mm(found), pointers(found)
    arc_deg = fields.scalloping_arc_deg
    if not said or length_mm is None or arc_deg is None or not fields.signs.keys() >= set(VISIBLE_SIGNS):
        return []
    leanings = [pointer["leaning"] for pointer in said]
    if _rules_out_enchondroma(found):
        high = leanings.count("high_grade")
        may_be_high = high or present(fields, AGGRESSIVE_SIGNS)
        return [GRADE_2_3] if high == 3 else [GRADE_1, GRADE_2_3] if may_be_high else [GRADE_1]
    is_open = arc_deg >= BACTIP_ARC_DEG or (arc_deg > 0 and length_mm >= BACTIP_LENGTH_MM)
    if is_open or "malignant" in leanings or fields.signs["deep_scalloping"]:
        return [ENCHONDROMA, GRADE_1]
    return [ENCHONDROMA]


def may_be_eccentric_enchondroma(found: Result) -> bool:
    """Small, and with nothing against it in the images but the depth of its scalloping."""
    fields, length_mm = found.fields, known_length_mm(found)
    is_small = length_mm is not None and length_mm < BACTIP_LENGTH_MM
    is_quiet = in_group(fields, LONG_BONE) and not present(fields, (*AGGRESSIVE_SIGNS, "oedema"))
    return is_small and is_quiet and bool(fields.signs.get("deep_scalloping"))


def _rules_out_enchondroma(found: Result) -> bool:
    """An axial site only favours a chondrosarcoma, so it changes the management and leaves the grade open."""
    signs = present(found.fields, (*AGGRESSIVE_SIGNS, "oedema", "deep_scalloping"))
    return bool(signs) and not may_be_eccentric_enchondroma(found)


def _of_site_and_growth(found: Result) -> Iterator[tuple[str, Leaning, str]]:
    if in_group(found.fields, AXIAL):
        yield (
            "site",
            "malignant",
            "The site is axial, one of the two best signs of grade 1 (Geirnaerdt 1997).",
        )
    if found.follow_up and found.follow_up.verdict == "grown":
        visits = [*(visit.measurements for visit in found.history or ()), found.measurements]
        lengths = listed([f"{each.length_mm:.0f}" for each in visits if each])
        yield (
            "growth",
            "malignant",
            f"Its length was {lengths} mm at the visits, so it is active (Sampath Kumar 2016).",
        )


def _of_size_and_scalloping(found: Result) -> Iterator[tuple[str, Leaning, str]]:
    length_mm, arc_deg = known_length_mm(found), found.fields.scalloping_arc_deg
    if length_mm is not None:
        length = f"It is {length_text(length_mm)} long"
        if length_mm < BACTIP_LENGTH_MM:
            yield "length_mm", "benign", f"{length}, which is under 4 cm."
        elif length_mm > LARGE_MM and arc_deg != 0:
            yield "length_mm", "malignant", f"{length}, which is over 5 cm (Geirnaerdt 1997)."
        else:
            yield "length_mm", "neither", f"{length}, but length alone is a weak sign."
    if may_be_eccentric_enchondroma(found):
        text = "The scalloping is deep, but a small enchondroma that lies against the cortex can scallop it."
        yield "deep_scalloping", "neither", text
    elif found.fields.signs.get("deep_scalloping"):
        yield "deep_scalloping", "malignant", "Scalloping takes over two thirds of the cortex (Murphey 1998)."
    elif arc_deg == 0:
        yield "scalloping_arc_deg", "benign", "There is no scalloping."
    elif arc_deg and arc_deg >= BACTIP_ARC_DEG and (length_mm or 0) >= BACTIP_LENGTH_MM:
        text = f"Scalloping is wide ({arc_text(arc_deg)}) in a long lesion. In Birmingham, 57% of such were malignant."
        yield "scalloping_arc_deg", "malignant", text
    elif arc_deg:
        text = f"There is scalloping ({arc_text(arc_deg)}), but enchondromas often scallop too."
        yield "scalloping_arc_deg", "neither", text


def _of_fat(found: Result) -> Iterator[tuple[str, Leaning, str]]:
    has_fat = found.fields.signs.get("entrapped_fat")
    if has_fat:
        yield "entrapped_fat", "low_grade", "Fat is still entrapped between the lobules (Deckers 2020)."
    elif has_fat is False and _rules_out_enchondroma(found):
        yield "entrapped_fat", "high_grade", "No fat is entrapped (Deckers 2020)."
    elif has_fat is False:
        yield (
            "entrapped_fat",
            "high_grade",
            "No fat is entrapped, though that alone does not make a high grade.",
        )
