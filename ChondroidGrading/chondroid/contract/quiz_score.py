"""A learner's score by skill, and the record of answers that it is made from.

Each skill is scored against the best that one answer, given blindly to every case, would have done. So no
habit scores above 0, and neither does guessing, on average.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from chondroid.contract.errors import InputError
from chondroid.contract.lessons import SKILL_LABELS, Marking, SkillMark
from chondroid.contract.records import Record
from chondroid.contract.wording import counted, listed, signs_text

COLUMNS = ("Right", "Your mistakes", "A guesser's", "Score")
SCORE_RULE = (
    "The guesser gives the best single answer to every case, without looking. You score 0% for as many mistakes "
    "as the guesser, and 100% for none. A sound answer counts as right, and a missing one as a mistake."
)
_RECORD_FORMAT = 1
_ADVICE = {
    "length": "Measure on T1, along the bone, on the slice where the lesion is longest.",
    "arc": "Put the protractor's middle in the centre of the canal, and its ends where normal cortex resumes.",
    "signs": "Go round the cortex on every axial slice, then look for oedema on T2 and for fat on T1.",
    "bactip": "Check the site first, then aggressive signs (III), then 4 cm (I or II), then the arc (A, B or C).",
    "grade": "Ask first whether anything rules out an enchondroma, and then whether it is of high grade.",
    "management": "Weigh the site, the pain and any growth as well as the category.",
}


@dataclass(frozen=True)
class SkillScore:
    right: int  # for the signs: those that were found
    count: int  # for the signs: those that were there or were ticked
    blind_mistakes: int  # of the best single answer

    @property
    def share(self) -> float | None:
        """None while one answer would have fitted every case, so that skill cannot be told from luck."""
        mistakes = self.count - self.right
        return max(0.0, 1 - mistakes / self.blind_mistakes) if self.blind_mistakes else None

    @property
    def cells(self) -> tuple[str, str, str, str]:
        """Under COLUMNS."""
        share = "too few cases" if self.share is None else f"{self.share:.0%}"
        return f"{self.right} of {self.count}", str(self.count - self.right), str(self.blind_mistakes), share


@dataclass(frozen=True)
class Score:
    cases: int
    learner_right: int  # grades that were right or sound
    model_right: int  # by the same rule; a withheld grade is not right
    model_withheld: int
    signs_known: int  # present or ticked. A sign that is neither earns nothing.
    signs_right: int
    skills: Mapping[str, SkillScore]
    too_mild: int  # cases in which a wrong grade or management would have reassured

    @classmethod
    def of(cls, markings: Sequence[Marking]) -> "Score":
        scores = {
            skill: _of_signs(markings) if skill == "signs" else _of_marks(_marks(markings, skill))
            for skill in SKILL_LABELS
        }
        return cls(
            cases=len(markings),
            learner_right=scores["grade"].right,
            model_right=sum(each["model_answer"] in each["skills"]["grade"]["accepted"] for each in markings),
            model_withheld=sum(each["model_asked"] and not each["model_answer"] for each in markings),
            signs_known=scores["signs"].count,
            signs_right=scores["signs"].right,
            skills={skill: score for skill, score in scores.items() if score.count},
            too_mild=sum(any(mark["too_mild"] for mark in each["skills"].values()) for each in markings),
        )


@dataclass(frozen=True)
class AnswerRecord(Record):
    """One learner's marked answers to one quiz."""

    quiz: str  # its name, which says which cases it has
    markings: Mapping[str, Marking] = field(default_factory=dict)  # by the case's number
    format: int = _RECORD_FORMAT

    @classmethod
    def of(cls, quiz: str, markings: Mapping[int, Marking]) -> "AnswerRecord":
        return cls(quiz, {str(number): markings[number] for number in sorted(markings)})

    @classmethod
    def read(cls, path: Path) -> "AnswerRecord":
        try:
            record = cls.from_json(json.loads(path.read_bytes()))
            if record.format != _RECORD_FORMAT:
                raise InputError(f"{path} was written by a later release. Update ChondroidGrading.")
            summary_sentences(record.by_number)
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(
                f"{path} is no record of answers. Name the file that --record wrote when you answered."
            ) from error
        return record

    @property
    def by_number(self) -> dict[int, Marking]:
        return {int(number): marking for number, marking in self.markings.items()}


def skill_lines(score: Score) -> list[str]:
    return [
        "{}: {} right. Your mistakes: {}. A guesser's: {}. Score: {}.".format(
            SKILL_LABELS[skill], *each.cells
        )
        for skill, each in score.skills.items()
    ]


def summary_sentences(markings: Mapping[int, Marking]) -> list[str]:
    """What went wrong most, and what to practise."""
    marked = list(markings.values())
    score, sentences = Score.of(marked), []
    mild = [str(number) for number, each in markings.items() if Score.of([each]).too_mild]
    if mild:
        sentences.append(
            f"You would have reassured wrongly in case{'s' * (len(mild) > 1)} {listed(mild)}. "
            "That is the costliest mistake, so look there first."
        )
    for words, outcome in (("missed", (True, False)), ("ticked when absent", (False, True))):
        signs = [
            key
            for each in marked
            for key, sign in each["signs"].items()
            if (sign["present"], sign["ticked"]) == outcome
        ]
        if signs:
            counts = [f"{signs_text([key])} ({signs.count(key)})" for key in dict.fromkeys(signs)]
            sentences.append(f"Signs that you {words}: {listed(counts)}.")
    faulty = {skill: each for skill, each in reversed([*score.skills.items()]) if each.right < each.count}
    # Of equally weak skills, the later in a reading bears more on the patient.
    for skill in sorted(faulty, key=lambda skill: faulty[skill].right / faulty[skill].count)[:2]:
        sentences.append(f"To practise ({SKILL_LABELS[skill]}): {_ADVICE[skill]}")
    if asked := sum(each["model_asked"] for each in marked):
        withheld = f", and it withheld {counted(score.model_withheld, 'grade')}" * bool(score.model_withheld)
        sentences.append(f"The model's grade was right or sound in {score.model_right} of {asked}{withheld}.")
    return sentences


def caveat(markings: Sequence[Marking]) -> str:
    if all(each["synthetic"] for each in markings):
        return "Scores on synthetic cases say nothing about accuracy on patients."
    return "A model that was trained on these cases has already seen the answers." * any(
        each["model_asked"] for each in markings
    )


def _marks(markings: Sequence[Marking], skill: str) -> list[SkillMark]:
    return [each["skills"][skill] for each in markings if skill in each["skills"]]


def _of_marks(marks: Sequence[SkillMark]) -> SkillScore:
    answers = [answer for mark in marks for answer in mark["accepted"]]
    blind_right = max((sum(_accepts(mark, answer) for mark in marks) for answer in answers), default=0)
    right = sum(mark["judgement"] in ("right", "sound") for mark in marks)
    return SkillScore(right, len(marks), len(marks) - blind_right)


def _accepts(mark: SkillMark, answer: Any) -> bool:
    accepted: Sequence[Any] = mark["accepted"]
    return answer in accepted if isinstance(answer, str) else bool(accepted[0] <= answer <= accepted[1])


def _of_signs(markings: Sequence[Marking]) -> SkillScore:
    """The best blind answer ticks each sign that is there more often than not."""
    known = [
        (key, sign) for each in markings for key, sign in each["signs"].items() if sign["present"] is not None
    ]
    truths = [(key, sign["present"]) for key, sign in known]
    return SkillScore(
        right=sum(bool(sign["present"] and sign["ticked"]) for _key, sign in known),
        count=sum(sign["present"] or sign["ticked"] for _key, sign in known),
        blind_mistakes=sum(
            min(truths.count((key, True)), truths.count((key, False))) for key in dict(truths)
        ),
    )
