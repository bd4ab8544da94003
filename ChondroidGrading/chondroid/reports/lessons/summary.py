"""A learner's summary: the score by skill, what to practise, and each answer beside the truth."""

from collections.abc import Mapping
from datetime import date

from chondroid import __version__
from chondroid.contract import quiz_score
from chondroid.contract.lessons import JUDGEMENT_LABELS, SKILL_LABELS, Marking
from chondroid.contract.passages import Text
from chondroid.contract.quiz_score import AnswerRecord, Score
from chondroid.contract.wording import counted
from chondroid.reports.case.page import (
    ACCENT,
    MUTED,
    PAGE_WIDTH_PT,
    RULE,
    Box,
    Drawn,
    Figure,
    Label,
    Page,
    PageSection,
)

_ROW_PT, _BAR_PT = 16.0, 220.0
_LEFTS_PT = (80.0, 130.0, 192.0, 250.0)


def summary_page(record: AnswerRecord, learner: str) -> Page:
    markings = record.by_number
    score, sentences = Score.of(list(markings.values())), quiz_score.summary_sentences(markings)
    facts = filter(
        None, [learner, record.quiz, f"{counted(score.cases, 'case')} answered", str(date.today())]
    )
    title, subtitle = "Your summary by skill", "  ·  ".join(facts)
    chart = _chart(score)
    rows = [
        [PageSection("", [Text(title, "title"), Text(subtitle, "subtitle")])],
        [PageSection("Skills", [chart, Text(quiz_score.SCORE_RULE, "small")])],
        *[[PageSection("What to take from it", [*map(Text, sentences)])]] * bool(sentences),
        *([_case(number, markings)] for number in markings),
    ]
    footer = f"{quiz_score.caveat(list(markings.values()))} ChondroidGrading {__version__}.".strip()
    return Page(title, rows, footer, subtitle[:60], "\n".join([subtitle, chart.description, *sentences]))


def _chart(score: Score) -> Figure:
    marks: list[Drawn] = [
        Label(left, 9, title, 7.5, MUTED) for left, title in zip(_LEFTS_PT, quiz_score.COLUMNS, strict=True)
    ]
    for number, (skill, each) in enumerate(score.skills.items(), start=1):
        top = number * _ROW_PT
        marks += [
            Label(0, top + 9, SKILL_LABELS[skill], 9),
            *(Label(left, top + 9, cell, 9) for left, cell in zip(_LEFTS_PT, each.cells, strict=True)),
            Box(PAGE_WIDTH_PT - _BAR_PT, top, _BAR_PT, 11, RULE),
            Box(PAGE_WIDTH_PT - _BAR_PT, top, _BAR_PT * (each.share or 0), 11, ACCENT),
        ]
    return Figure(
        PAGE_WIDTH_PT, (len(score.skills) + 1) * _ROW_PT, marks, "\n".join(quiz_score.skill_lines(score))
    )


def _case(number: int, markings: Mapping[int, Marking]) -> PageSection:
    marking, parts = markings[number], []
    for skill, mark in marking["skills"].items():
        given = f", you said {mark['given']}" * (mark["given"] not in ("", mark["truth"]))
        parts.append(
            f"{SKILL_LABELS[skill]}: {mark['truth']} ({JUDGEMENT_LABELS[mark['judgement']].lower()}{given})."
        )
    heading = ": ".join(filter(None, [f"Case {number}", marking["title"]]))
    return PageSection(heading, [Text(" ".join([*parts, *marking["sign_notes"]]))])
