"""An answer against its key, with the reasons. Panel, command line and handout all print these words."""

from collections.abc import Mapping, Sequence

from chondroid.contract.lessons import (
    CATEGORY_LABELS,
    JUDGEMENT_LABELS,
    MANAGEMENT_LABELS,
    NO_CATEGORY,
    SKILL_LABELS,
    VISIBLE_SIGNS,
    Answer,
    Judgement,
    Marking,
    SignMark,
    SkillMark,
    pointers_by_leaning,
    unmarked_note,
)
from chondroid.contract.names import class_names, class_phrases, is_chondroid
from chondroid.contract.result import Result
from chondroid.contract.thresholds import AGGRESSIVE_SIGNS, BACTIP_OUTCOMES
from chondroid.contract.wording import arc_text, listed, percent, sentence_case, signs_text
from chondroid.teaching import evidence
from chondroid.teaching.answer_key import AnswerKey, category_of, read_as

_CONFIDENT = 0.8
_LOOK_FOR = {
    "cortical_breach": "a gap through the whole cortex, best seen on CT",
    "expansion": "an outer contour that bulges beside the lesion",
    "periosteal_reaction": "a shell of new bone outside the cortex, over a line that is bright on T2",
    "soft_tissue_mass": "tumour outside the bone, as bright on T2 as that within",
    "oedema": "a haze round the lesion on fat-suppressed T2",
    "deep_scalloping": "a place where under a third of the cortex is left",
    "entrapped_fat": "bright specks inside the lesion on T1",
}


def mark(answer: Answer, key: AnswerKey, result: Result, classes: Sequence[str]) -> Marking:
    """`result` is the case as it was graded, and gives only the model's opinion."""
    fields, grade = key.found.fields, _grade(answer, key, classes)
    skills = {"length": _length(answer, key), "arc": None, "bactip": None, "grade": grade, "management": None}
    if is_chondroid(classes):
        skills |= {
            "arc": _arc(answer, key),
            "bactip": _bactip(answer, key),
            "management": _action(answer, key),
        }
    signs = {
        sign: SignMark(ticked=sign in answer.signs, present=fields.signs.get(sign)) for sign in VISIBLE_SIGNS
    }
    phrases = class_phrases(classes, fields.site)
    return Marking(
        truth=key.truth,
        answer=answer.grade,
        model_asked=result.model is not None,
        model_answer=result.grade,
        signs=signs,
        skills={skill: each for skill, each in skills.items() if each},
        headline=_headline(grade["judgement"], phrases[answer.grade], phrases[key.truth]),
        pointers=evidence.pointers(key.found) if is_chondroid(classes) else [],
        sign_notes=_sign_notes(signs, fields.scalloping_arc_deg),
        model_note=_model_note(result, key.truth, grade["accepted"]),
        title="",
        lesson="",
        synthetic=result.phantom,
    )


def model_opinion(result: Result) -> str:
    if result.grade is None or result.probabilities is None:
        return " ".join(["The model withheld its grade.", *result.reasons])
    phrase = class_phrases(result.probabilities, result.fields.site)[result.grade]
    share = result.probabilities[result.grade]
    by_cutoff = ", which is not its likeliest grade but passes its cut-off" * (
        share < max(result.probabilities.values())
    )
    return f"The model said {phrase} ({percent(share)}){by_cutoff}."


def marking_lines(marking: Marking) -> list[str]:
    """For the command line."""
    lines = [marking["headline"]]
    for skill, each in marking["skills"].items():
        given = f" You said: {each['given']}." * (each["given"] not in ("", each["truth"]))
        judged = f"{JUDGEMENT_LABELS[each['judgement']]}.{given}"
        lines.append(f"{SKILL_LABELS[skill]}: {each['truth']}. {judged} {each['why']}")
    for label, group in pointers_by_leaning(marking["pointers"]).items():
        lines.append(f"{label}: {' '.join(pointer['text'] for pointer in group)}")
    lesson = f"{marking['title']}. {marking['lesson']}" * bool(marking["lesson"])
    return list(
        filter(None, [*lines, unmarked_note(marking), *marking["sign_notes"], marking["model_note"], lesson])
    )


def _headline(judgement: Judgement, given: str, truth: str) -> str:
    if judgement == "right":
        return f"Your grade is right: it is {truth}."
    if judgement == "sound":
        return f"{sentence_case(given)} is a sound answer, though it proved to be {truth}."
    return f"It is {truth}, not {given}."


def _model_note(result: Result, truth: str, accepted: Sequence[object]) -> str:
    if result.model is None:
        return ""
    if result.grade is None or result.probabilities is None:
        return model_opinion(result)
    if result.grade in accepted:
        return f"{model_opinion(result)} That was {'right' if result.grade == truth else 'a sound answer'}."
    is_confident = result.probabilities[result.grade] >= _CONFIDENT
    return f"{model_opinion(result)} It was {'confident, and ' * is_confident}wrong."


def _grade(answer: Answer, key: AnswerKey, classes: Sequence[str]) -> SkillMark:
    site, sound = key.found.fields.site, key.sound_grades if is_chondroid(classes) else []
    phrases = class_phrases(classes, site)
    supported = [phrases[name] for name in sound]
    if not sound:
        why = (
            "Only the true grade is accepted. Too little is recorded to judge another: that takes the arc and all "
            "seven signs, in an adult's long bone or axial skeleton."
        )
    elif key.truth not in sound:
        why = f"This case cannot be told from its images, which point to {listed(supported, 'or')}."
    elif len(sound) > 1:
        why = f"This case cannot be told from its images, which fit both {listed(supported)}."
    else:
        why = f"Weighed together, the findings point to {supported[0]}."
    choices = dict.fromkeys([key.truth, *sound], "")
    return _chosen(answer.grade, choices, class_names(classes, site), why, is_ordered=is_chondroid(classes))


def _length(answer: Answer, key: AnswerKey) -> SkillMark | None:
    if key.length_mm is None or (length_mm := evidence.known_length_mm(key.found)) is None:
        return None
    least, most = key.length_mm
    why = f"From {least:g} to {most:g} mm is accepted."
    if answer.length_mm is not None and answer.length_mm < least:
        why += " Yours is short: follow the lesion to its last lobule, on the slice where it is longest."
    elif answer.length_mm is not None and answer.length_mm > most:
        why += " Yours is long: measure along the bone on T1, and leave out any oedema."
    given = "" if answer.length_mm is None else f"{answer.length_mm:g} mm"
    return _measured(answer.length_mm, key.length_mm, given, evidence.length_text(length_mm), why)


def _arc(answer: Answer, key: AnswerKey) -> SkillMark | None:
    if key.arc_deg is None or (arc_deg := key.found.fields.scalloping_arc_deg) is None:
        return None
    least, most = key.arc_deg
    why = f"From {least:g}° to {most:g}° is accepted." if arc_deg else "The cortex is nowhere thinned."
    if answer.arc_deg and not arc_deg:
        why += " A lesion that only touches the cortex does not scallop it."
    elif answer.arc_deg == 0 and arc_deg:
        why += " You missed the scalloping: compare the cortex beside the lesion with that opposite."
    elif answer.arc_deg is not None and not least <= answer.arc_deg <= most:
        why += " Measure from the centre of the canal, to where the cortex regains its thickness."
    given = "" if answer.arc_deg is None else f"{answer.arc_deg:g}°"
    return _measured(answer.arc_deg, key.arc_deg, given, arc_text(arc_deg), why)


def _bactip(answer: Answer, key: AnswerKey) -> SkillMark | None:
    if not key.categories:
        return None
    truth, reasons = next(iter(key.categories)), key.found.triage.reasons
    # The triage's further sentences are advice, which the management gives.
    why = " ".join(reasons[: 1 if truth in (NO_CATEGORY, "III") else 3])
    if truth in BACTIP_OUTCOMES:
        why += f" Of such lesions, {BACTIP_OUTCOMES[truth]}."
    marked = _chosen(answer.bactip, key.categories, CATEGORY_LABELS, why)
    if marked["judgement"] == "wrong" and answer.length_mm is not None and answer.arc_deg is not None:
        ticks = {sign: sign in answer.signs for sign in AGGRESSIVE_SIGNS}
        own = category_of(read_as(key.found, key.series, answer.length_mm, answer.arc_deg, **ticks))
        if own == answer.bactip:
            marked["why"] += " Your category follows from your findings, so the slip is in those."
        elif own and own != NO_CATEGORY:
            marked["why"] += f" Your own findings give {own}."
    return marked


def _action(answer: Answer, key: AnswerKey) -> SkillMark | None:
    if not key.actions:
        return None
    why = " ".join(key.action_reasons)
    return _chosen(answer.management, key.actions, MANAGEMENT_LABELS, why, is_ordered=True)


def _measured(
    value: float | None, accepted: tuple[float, float], given: str, truth: str, why: str
) -> SkillMark:
    judgement: Judgement = (
        "unanswered" if value is None else "right" if accepted[0] <= value <= accepted[1] else "wrong"
    )
    return SkillMark(
        judgement=judgement, given=given, truth=truth, why=why, accepted=list(accepted), too_mild=False
    )


def _chosen(
    given: str | None,
    choices: Mapping[str, str],
    labels: Mapping[str, str],
    why: str,
    is_ordered: bool = False,
) -> SkillMark:
    """The first choice is the truth. `labels` run from the mildest where they are ordered."""
    truth, order = next(iter(choices)), list(labels)
    judgement: Judgement = (
        "unanswered"
        if given is None
        else "right"
        if given == truth
        else "sound"
        if given in choices
        else "wrong"
    )
    for reason in filter(None, dict.fromkeys(choices.values())):
        others = [f"'{labels[name]}'" for name in choices if choices[name] == reason]
        why += f" {listed(others, 'or')} is sound too. {reason}"
    return SkillMark(
        judgement=judgement,
        given=labels[given] if given else "",
        truth=labels[truth],
        why=why,
        accepted=list(choices),
        too_mild=is_ordered and judgement == "wrong" and order.index(given or truth) < order.index(truth),
    )


def _sign_notes(signs: Mapping[str, SignMark], arc_deg: float | None) -> list[str]:
    notes = []
    if seen := [key for key, sign in signs.items() if sign["present"] and sign["ticked"]]:
        notes.append(f"You saw {signs_text(seen)}.")
    for key, sign in signs.items():
        if sign["present"] and not sign["ticked"]:
            notes.append(f"You missed {signs_text([key])}: look for {_LOOK_FOR[key]}.")
        elif sign["ticked"] and sign["present"] is None:
            notes.append(f"You ticked {signs_text([key])}, which is not recorded and so is not marked.")
        elif sign["ticked"] and not sign["present"]:
            found = "the scalloping is shallow" if key == "deep_scalloping" and arc_deg else "it is absent"
            notes.append(f"You ticked {signs_text([key])}, but {found}.")
    if not notes and all(sign["present"] is False for sign in signs.values()):
        notes.append("None of the signs is there, and you ticked none.")
    return notes
