"""A question, its marking and the learner's summary, in the type of a panel. Their words are the engine's."""

from collections.abc import Mapping

from slicer.i18n import tr as _

from chondroid.contract import quiz_score
from chondroid.contract.lessons import (
    JUDGEMENT_LABELS,
    SKILL_LABELS,
    Marking,
    SkillMark,
    pointers_by_leaning,
    unmarked_note,
)
from chondroid.contract.result import Result
from ChondroidGradingLib.actions.lessons import Quiz, QuizCase
from ChondroidGradingLib.panels import result_text, rich_text
from ChondroidGradingLib.panels.rich_text import bold, heading, paragraph, paragraphs, small, text

_SIGNS = {"right": "\N{CHECK MARK} ", "sound": "\N{CHECK MARK} ", "wrong": "\N{BALLOT X} ", "unanswered": ""}


def question(case: QuizCase) -> str:
    asked = case.question
    title = (_("Case {number} of {count}") if asked["count"] else _("Case {number}")).format(**asked)
    title = _("{case} (synthetic)").format(case=title) if case.synthetic else title
    if case.marking and case.marking["title"]:
        return bold(f"{title}: {case.marking['title']}")
    pace = _("{part}, {minutes} minutes").format(**asked) if asked["part"] else ""
    return f"{bold(title)} &nbsp; {text(pace)}{paragraph(text(asked['history']))}"


def marking(marked: Marking, result: Result | None, links: Mapping[str, str]) -> str:
    skills = marked["skills"]
    is_sound = all(mark["judgement"] != "wrong" for mark in skills.values())
    management = skills.get("management")
    slip = [_("Your management was too mild.")] * bool(management and management["too_mild"])
    colours = rich_text.GOOD if is_sound else rich_text.CAUTION
    rows = [
        [
            "",
            *(
                f"<small>{text(name)}</small>"
                for name in (_("Yours (orange in the views)"), _("The truth (blue)"))
            ),
            "",
        ]
    ]
    rows += [_row(skill, mark) for skill, mark in skills.items()]
    # The grade's reason is in the headline. A mistake's comes next, where it is seen without scrolling.
    explained = {skill: mark for skill, mark in skills.items() if skill != "grade"}
    parts = [
        rich_text.box(
            f"{bold(marked['headline'])} {text(' '.join([skills['grade']['why'], *slip]))}", colours
        ),
        rich_text.table(rows, (19, 30, 30, 21)),
        *(_why(skill, mark) for skill, mark in explained.items() if mark["judgement"] == "wrong"),
        paragraph(f"{text(_('Show in the views:'))} {' &nbsp; '.join(links.values())}") * bool(links),
        paragraphs(filter(None, [unmarked_note(marked)])),
        rich_text.boxes(filter(None, [marked["lesson"]]), rich_text.CALM),
    ]
    for label, group in pointers_by_leaning(marked["pointers"]).items():
        parts.append(paragraph(f"{bold(label)}: {text(' '.join(pointer['text'] for pointer in group))}"))
    if marked["sign_notes"]:
        parts.append(paragraph(f"{bold(SKILL_LABELS['signs'])}: {text(' '.join(marked['sign_notes']))}"))
    parts += [_why(skill, mark) for skill, mark in explained.items() if mark["judgement"] != "wrong"]
    if marked["model_note"]:
        parts += [heading(_("The model")), paragraphs([marked["model_note"]])]
        parts.append(result_text.probability_bars(result) if result else "")
    return "".join(parts)


def summary(quiz: Quiz) -> str:
    rows = [["", *(f"<small>{text(title)}</small>" for title in quiz_score.COLUMNS), ""]]
    for skill, each in quiz.score.skills.items():
        bar = "" if each.share is None else rich_text.bar(each.share, True)
        rows.append([bold(SKILL_LABELS[skill]), *map(text, each.cells), bar])
    parts = (
        bold(quiz.name),
        rich_text.table(rows, (20, 13, 17, 15, 20, 15)),
        paragraphs(quiz_score.summary_sentences(quiz.markings)),
        small(f"{quiz_score.SCORE_RULE} {quiz_score.caveat(list(quiz.markings.values()))}"),
    )
    return "".join(parts)


def _why(skill: str, mark: SkillMark) -> str:
    return paragraph(f"{bold(SKILL_LABELS[skill])}: {text(mark['why'])}")


def _row(skill: str, mark: SkillMark) -> list[str]:
    judgement = _SIGNS[mark["judgement"]] + JUDGEMENT_LABELS[mark["judgement"]]
    style = bold if mark["judgement"] == "wrong" else text
    return [text(SKILL_LABELS[skill]), text(mark["given"]), text(mark["truth"]), style(judgement)]
