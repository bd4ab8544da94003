"""Everything in a result that stands between it and discharge, each with its weight.

A concern is only ever added, by a worrying finding or by a lack of evidence, and the heaviest decides. So
neither can make the advice milder.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from chondroid.contract.fields import Fields
from chondroid.contract.names import ENCHONDROMA, GRADE_2_3, class_phrases, is_of_another_disease
from chondroid.contract.result import FollowUp, Result, Visit
from chondroid.contract.signs import EXCLUSION_LABELS
from chondroid.contract.sites import AXIAL, HAND_OR_FOOT, OTHER
from chondroid.contract.thresholds import (
    ACTIVE_GROWTH_MM,
    AGGRESSIVE_SIGNS,
    BACTIP_ARC_DEG,
    BACTIP_LENGTH_MM,
    CREEPING_GROWTH_MM,
    LARGE_MM,
    PUBLISHED_AGGRESSIVE_SIGNS,
    SMALLEST_GRADED_MM,
)
from chondroid.contract.wording import listed, sentence_case, signed_text, signs_text
from chondroid.lesion.growth import is_doubted
from chondroid.lesion.triage import (
    in_group,
    is_child,
    is_long_with_generalised_scalloping,
    lacks_mri,
    murphey_signs,
    size_fault,
    unassessed_signs,
)
from chondroid.lesion.withholding import present

BACTIP = "BACTIP's criteria for referral (Patel 2019)"
SAMPATH_KUMAR = "Sampath Kumar 2016"
GEIRNAERDT = "Geirnaerdt 1997"
OURS = "ChondroidGrading's own rule"


class Weight(IntEnum):
    OPEN = 1  # no discharge
    CAUTION = 2  # no discharge, and the soonest scan
    NO_MRI = 3  # surveillance starts from an MRI
    NO_RULE = 4  # follow-up, but no published interval holds
    MISSING = 5  # it could hide a reason to refer
    OPINION = 6  # for a specialist, who need not be at a tumour centre
    REFER = 7


@dataclass(frozen=True)
class Concern:
    weight: Weight
    reason: str
    source: str = OURS


def concerns(result: Result) -> list[Concern]:
    return [
        *_from_findings(result),
        *(_from_history(result.follow_up, result) if result.follow_up else ()),
        *(
            concern
            for visit in result.history or ()
            for concern in _from_earlier_findings(visit, result.fields)
        ),
        *_from_model(result),
        *_from_gaps(result),
        *(Concern(Weight.CAUTION, flag) for flag in result.triage.flags),
    ]


def _from_findings(result: Result) -> Iterator[Concern]:
    fields = result.fields
    aggressive = present(fields, AGGRESSIVE_SIGNS)
    bactip = (
        f"{BACTIP}, applied to a case that BACTIP does not cover"
        if result.triage.applies is False
        else BACTIP
    )
    greatest_mm = max(result.measurements.diameters_mm.values()) if result.measurements else 0
    if aggressive == ["expansion"] and in_group(fields, HAND_OR_FOOT):
        yield Concern(
            Weight.OPINION,
            "The bone is expanded. The rules used here do not say what that means in a hand or foot.",
        )
    elif aggressive:
        source = (
            bactip if present(fields, PUBLISHED_AGGRESSIVE_SIGNS) else f"{OURS}, from its reading of BACTIP"
        )
        yield Concern(Weight.REFER, f"Aggressive findings: {signs_text(aggressive)}.", source)
    if is_long_with_generalised_scalloping(fields, result.measurements):
        yield Concern(Weight.REFER, "The lesion is 4 cm or longer, with generalised scalloping.", bactip)
    elif greatest_mm >= BACTIP_LENGTH_MM and (fields.scalloping_arc_deg or 0) >= BACTIP_ARC_DEG:
        # Whether it is squat, or its diameters were typed in another order.
        yield Concern(Weight.REFER, "The lesion is 4 cm or more across, with generalised scalloping.")
    if greatest_mm > LARGE_MM and not result.triage.bactip:  # a category has weighed the size already
        yield Concern(Weight.OPEN, "A size of over 5 cm favours a low-grade malignancy.", GEIRNAERDT)
    if murphey := [key for key in murphey_signs(fields) if key not in aggressive]:
        yield Concern(Weight.REFER, f"In favour of chondrosarcoma: {signs_text(murphey)}.", "Murphey 1998")
    if in_group(fields, AXIAL):
        yield Concern(Weight.REFER, "An axial site favours chondrosarcoma.", GEIRNAERDT)
    if excluded := present(fields, EXCLUSION_LABELS):
        yield Concern(
            Weight.OPINION, f"{sentence_case(signs_text(excluded))}: the rules for surveillance do not hold."
        )
    if is_child(fields):
        yield Concern(Weight.NO_RULE, "The rules for triage and follow-up are not for children.")
    if in_group(fields, HAND_OR_FOOT):
        yield Concern(Weight.NO_RULE, "The rules for triage and follow-up are not for the hands and feet.")


def _from_history(follow_up: FollowUp, result: Result) -> Iterator[Concern]:
    # A doubt about growth that was measured is for the centre to settle, so it does not soften the advice.
    if grown := [change for change in follow_up.visits if (change.total_growth_mm or 0) > ACTIVE_GROWTH_MM]:
        worst = max(grown, key=lambda change: (change.verdict == "grown", change.total_growth_mm))
        yield Concern(Weight.REFER, worst.sentences[0], SAMPATH_KUMAR)
        yield Concern(
            Weight.REFER,
            "Growth of over 6 mm marks an active lesion, for which surgery is considered.",
            SAMPATH_KUMAR,
        )
    yield from (Concern(Weight.REFER, sentence) for sentence in follow_up.progression)
    for change in follow_up.visits:
        diameters_mm = [mm or 0 for key, mm in (change.change or {}).items() if key != "volume_ml"]
        if max(diameters_mm, default=0) > ACTIVE_GROWTH_MM:
            yield Concern(Weight.MISSING, "One diameter grew by over 6 mm. Check the sizes of both visits.")
        if change.verdict == "uncertain" or (change.total_growth_mm or 0) < -ACTIVE_GROWTH_MM:
            yield Concern(Weight.CAUTION, change.sentences[0])
    if follow_up.verdict == "not_grown" and (total_mm := follow_up.total_growth_mm or 0) > CREEPING_GROWTH_MM:
        yield Concern(
            Weight.CAUTION, f"A change of {signed_text(total_mm)} mm may be the start of slow growth."
        )
    if result.measurements and is_doubted(result.measurements):
        yield Concern(Weight.MISSING, "A doubtful outline could hide growth. Correct it.")
    yield from (Concern(Weight.CAUTION, warning) for warning in follow_up.warnings)


def _from_earlier_findings(visit: Visit, today: Fields) -> Iterator[Concern]:
    """What was once a reason to refer is not forgotten for being left out, or answered otherwise, today."""
    then, when = visit.fields, visit.fields.exam_date or "the earlier examination"
    found = dict.fromkeys(
        [*present(then, AGGRESSIVE_SIGNS), *murphey_signs(then), *present(then, EXCLUSION_LABELS)]
    )
    if unassessed := [key for key in found if key in unassessed_signs(today)]:
        yield Concern(Weight.MISSING, f"Present at {when}, and not assessed today: {signs_text(unassessed)}.")
    if visit.referred:
        yield Concern(Weight.CAUTION, f"The findings at {when} called for referral. Check what came of it.")
    gone = [signs_text([key]) for key in found if today.signs.get(key) is False]
    gone += ["scalloping"] * bool(then.scalloping_arc_deg and today.scalloping_arc_deg == 0)
    if gone:
        yield Concern(
            Weight.CAUTION, f"Present at {when}, but entered as absent today: {listed(gone)}. Check both."
        )


def _from_model(result: Result) -> Iterator[Concern]:
    model, grade, probabilities = result.model, result.grade, result.probabilities
    if model is None:
        return
    if is_of_another_disease(model):
        yield Concern(
            Weight.MISSING,
            f"The model is of {model.disease}, and the rules are for cartilage tumours of bone.",
        )
    if grade is None or probabilities is None:
        sizes_mm = result.measurements.diameters_mm.values() if result.measurements else ()
        if max(sizes_mm, default=SMALLEST_GRADED_MM) >= SMALLEST_GRADED_MM:
            yield Concern(Weight.CAUTION, "The model withheld its grade.")
        return
    source, classes = f"the model ({model.name})", list(probabilities)
    gives = f"The model's grade is {class_phrases(classes, result.fields.site)[grade]}"
    mildest = ENCHONDROMA if ENCHONDROMA in classes else classes[0] if model.ordinal else None
    if grade == GRADE_2_3 or (mildest and grade != mildest):
        yield Concern(Weight.OPINION if is_of_another_disease(model) else Weight.REFER, f"{gives}.", source)
    elif mildest is None:
        yield Concern(Weight.MISSING, f"{gives}, and nothing says how worrying that class is.")
    elif mildest != ENCHONDROMA:
        yield Concern(Weight.CAUTION, f"{gives}, and knows nothing of enchondroma.", source)
    elif probabilities[grade] < 0.5 or GRADE_2_3 in (result.plausible or ()):
        yield Concern(Weight.CAUTION, f"{gives}, but leaves a higher grade open.", source)
    if result.stability and not result.stability.stable:
        yield Concern(Weight.CAUTION, "The model's grade changes with the outline.", source)


def _from_gaps(result: Result) -> Iterator[Concern]:
    fields = result.fields
    if result.status == "failed":
        yield Concern(
            Weight.MISSING, "The case failed, so nothing was measured. Correct the cause, and run it again."
        )
        return
    if is_of_another_disease(result.model):
        return
    if result.model and not result.measurements and not result.provenance.image_digests:
        yield Concern(
            Weight.MISSING, "A row of features has no checklist or diameters. Grade the case itself."
        )
        return
    if fault := size_fault(fields, result.measurements):
        yield Concern(Weight.MISSING, fault)
    elif result.measurements and result.measurements.doubted:
        yield Concern(Weight.CAUTION, "The outline is in doubt.")
    if lacks_mri(result):
        yield Concern(Weight.NO_MRI, "There is no MRI, on which the rules for triage and follow-up rest.")
    if fields.site in (None, OTHER):
        found = "The site is no bone that the rules know" if fields.site else "The site was not given"
        yield Concern(Weight.MISSING, f"{found}.")
    if fields.age is None:
        yield Concern(Weight.MISSING, "The age was not given.")
    if fields.scalloping_arc_deg is None:
        yield Concern(Weight.MISSING, "The arc of scalloping was not assessed.")
    unassessed = unassessed_signs(fields)
    if needed := [key for key in unassessed if key in AGGRESSIVE_SIGNS]:
        yield Concern(Weight.MISSING, f"Not assessed: {signs_text(needed)}.")
    elif unassessed:
        weight = Weight.CAUTION if "deep_scalloping" in unassessed else Weight.OPEN
        yield Concern(weight, f"Not assessed, and could change this advice: {signs_text(unassessed)}.")
