"""The answers that a case accepts. They come from the product's own rules, with no model's opinion in them."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from chondroid.contract.fields import Fields
from chondroid.contract.lessons import MANAGEMENT_LABELS, NO_CATEGORY
from chondroid.contract.names import source_sentence
from chondroid.contract.result import Result
from chondroid.contract.thresholds import BACTIP_LENGTH_MM
from chondroid.lesion.recommendation import recommend
from chondroid.lesion.triage import triage
from chondroid.teaching import evidence

# Ours: how far a careful reader may be out, as a least amount and as a share of the truth.
LENGTH_LEEWAY = (4.0, 0.1)
ARC_LEEWAY = (15.0, 0.25)
_TOO_CLOSE = "A measurement lies too close to its cut-off to tell the two apart."
_DEEP = "To be safe, our rules refer all deep scalloping (Murphey 1998)."
_ECCENTRIC = "BACTIP does not refer so small a lesion, and an eccentric enchondroma can look like this."


@dataclass(frozen=True)
class AnswerKey:
    """In each mapping the first choice is the rules' own, and any other comes with why it is sound."""

    found: Result  # the true findings, triaged and advised on
    series: Sequence[str]
    truth: str
    sound_grades: Sequence[str]
    length_mm: tuple[float, float] | None  # the least and the most; None where it is not known
    arc_deg: tuple[float, float] | None
    categories: dict[str, str]
    actions: dict[str, str]
    action_reasons: Sequence[str]


def answer_key(result: Result, truth: str, series: Sequence[str]) -> AnswerKey:
    found = _advised(result, result.fields, series)
    length_mm, arc_deg = evidence.known_length_mm(found), found.fields.scalloping_arc_deg
    lengths_mm = None if length_mm is None else _within(length_mm, LENGTH_LEEWAY)
    arcs_deg = None if arc_deg is None else _within(arc_deg, ARC_LEEWAY, 360.0)
    # Whatever follows from an accepted measurement must be accepted too.
    near = [
        read_as(found, series, *measured)
        for measured in itertools.product(lengths_mm or [None], arcs_deg or [None])
    ]
    categories = _choices([category_of(each) for each in (found, *near)])
    actions = _choices([_action_of(each) for each in (found, *near)])
    reasons = _reasons(found)
    if actions and evidence.may_be_eccentric_enchondroma(found):
        shallow = read_as(found, series, None, None, deep_scalloping=False)
        is_for_depth_alone = _action_of(shallow) == "follow_up"
        reasons = [_DEEP, *([] if is_for_depth_alone else _reasons(shallow))]
        actions |= {"follow_up": _ECCENTRIC} if is_for_depth_alone else {}
    grades = evidence.sound_grades(found)
    return AnswerKey(found, series, truth, grades, lengths_mm, arcs_deg, categories, actions, reasons)


def read_as(
    found: Result, series: Sequence[str], length_mm: float | None, arc_deg: float | None, **signs: bool
) -> Result:
    """What the rules make of the case with these findings in place of the true ones."""
    fields, measured = found.fields, found.measurements
    if measured and length_mm is not None:
        # Only the side of the cut-off is taken, or a length that is a little out could trip a check of the others.
        is_across = (length_mm >= BACTIP_LENGTH_MM) != (measured.length_mm >= BACTIP_LENGTH_MM)
        if is_across:
            found = replace(found, measurements=replace(measured, length_mm=length_mm, corrected=()))
            fields = replace(fields, ruler_mm={})
    arc_deg = fields.scalloping_arc_deg if arc_deg is None else arc_deg
    return _advised(
        found, replace(fields, scalloping_arc_deg=arc_deg, signs={**fields.signs, **signs}), series
    )


def category_of(found: Result) -> str | None:
    return NO_CATEGORY if found.triage.applies is False else found.triage.bactip


def _advised(result: Result, fields: Fields, series: Sequence[str]) -> Result:
    found = Result(
        case_id=result.case_id,
        fields=fields,
        measurements=result.measurements,
        follow_up=result.follow_up,
        history=result.history,
        triage=triage(fields, result.measurements, series),
    )
    return replace(found, recommendation=recommend(found))


def _action_of(found: Result) -> str | None:
    action = found.recommendation.action if found.recommendation else None
    return action if action in MANAGEMENT_LABELS else None


def _reasons(found: Result) -> list[str]:
    advice = found.recommendation
    assert advice
    # Without its source, a learner would take our own rule for BACTIP's.
    return [*[advice.text] * (advice.action != "refer"), *advice.reasons, source_sentence(advice)]


def _within(truth: float, leeway: tuple[float, float], most: float = float("inf")) -> tuple[float, float]:
    """Whether there is any at all is no matter of leeway."""
    error = max(leeway[0], leeway[1] * truth)
    return (max(round(truth - error), 1), min(round(truth + error), most)) if truth else (0.0, 0.0)


def _choices(answers: Sequence[str | None]) -> dict[str, str]:
    own = answers[0]
    return {own: "", **{other: _TOO_CLOSE for other in answers if other and other != own}} if own else {}
