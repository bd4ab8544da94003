"""What the lessons hand to the Teach panel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypedDict

from chondroid.contract.case import Point
from chondroid.contract.records import OPTIONAL_KEY, Record
from chondroid.contract.result import Result
from chondroid.contract.signs import SIGN_LABELS

# Pain cannot be seen, so a quiz tells it with the history.
VISIBLE_SIGNS = tuple(sign for sign in SIGN_LABELS if sign != "pain")
MARK_LABELS = {"scalloping_arc_deg": "Scalloping", **{sign: SIGN_LABELS[sign] for sign in VISIBLE_SIGNS}}

# What a step of the tour shows over the scans.
OUTLINE, CARRIED_OUTLINES, RULERS, MARKS = LAYERS = ("outline", "carried_outlines", "rulers", "marks")

# In the order in which a reader works.
SKILL_LABELS = {
    "length": "Length",
    "arc": "Arc",
    "signs": "Signs",
    "bactip": "BACTIP",
    "grade": "Grade",
    "management": "Management",
}
NO_CATEGORY = "none"
CATEGORY_LABELS = {
    **{name: name for name in ("IA", "IB", "IC", "IIA", "IIB", "IIC", "III")},
    NO_CATEGORY: "Does not apply",
}
# By the recommendation's action, from the mildest.
MANAGEMENT_LABELS = {"none": "Discharge", "follow_up": "Follow up", "refer": "Refer"}
RULES_IN_BRIEF = (
    "BACTIP is for an adult's proximal humerus, distal femur or proximal tibia. Type I is under 4 cm long, and "
    "type II is 4 cm or more. Add A for no scalloping, B for an arc under 36°, or C for a wider one. A breach, a mass, "
    "a periosteal reaction or expansion makes it type III. Deep scalloping takes over two thirds of the cortex."
)

# "sound" is not the truth, but what the images support just as well. It counts as right.
Judgement = Literal["right", "sound", "wrong", "unanswered"]
JUDGEMENT_LABELS = {"right": "Right", "sound": "Sound", "wrong": "Wrong", "unanswered": "Not answered"}
Leaning = Literal["high_grade", "malignant", "benign", "low_grade", "neither"]
LEANING_LABELS: dict[Leaning, str] = {
    "high_grade": "For a high grade",
    "malignant": "Against enchondroma",
    "benign": "For enchondroma",
    "low_grade": "Against a high grade",
    "neither": "No help either way",
}


class TourStep(TypedDict):
    title: str
    text: str
    layers: list[str]


class Question(TypedDict):
    number: int
    count: int | None  # random phantoms never run out
    history: str
    classes: dict[str, str]  # what to call each grade on offer
    part: str | None  # of the course
    minutes: int | None


class EarlierScan(TypedDict):
    date: str
    image: Path
    centre_ras_mm: Point


class SignMark(TypedDict):
    ticked: bool
    present: bool | None  # None where the teacher's sheet does not say


class SkillMark(TypedDict):
    judgement: Judgement
    given: str  # in words, as is the truth
    truth: str
    why: str
    accepted: list[str] | list[float]  # the choices, or the least and the most
    too_mild: bool  # a wrong answer that would have reassured


class Pointer(TypedDict):
    """A finding, and where it points."""

    finding: str  # the key of its field, or "growth"
    leaning: Leaning
    text: str


class Marking(TypedDict):
    truth: str
    answer: str
    model_asked: bool
    model_answer: str | None  # None where it withheld its grade
    signs: dict[str, SignMark]
    skills: dict[str, SkillMark]  # all but the signs, where the case's truth is known
    headline: str
    pointers: list[Pointer]
    sign_notes: list[str]  # what was missed, and what was ticked in error
    model_note: str
    title: str  # of a case of the course, as is the lesson
    lesson: str
    synthetic: bool


@dataclass(frozen=True, kw_only=True)
class Answer:
    """A learner's reading of one case. What is None was left out."""

    grade: str
    signs: Sequence[str] = ()
    length_mm: float | None = None
    arc_deg: float | None = None
    bactip: str | None = None
    management: str | None = None


@dataclass(frozen=True, kw_only=True)
class Lesson(Record):
    """A case as it was written for a lesson."""

    case_id: str
    synthetic: bool
    images: Mapping[str, Path]
    series: str  # the outlined one
    mask: Path | None  # None while it would give the answer away
    centre_ras_mm: Point
    fields: Mapping[str, str]
    marks_ras_mm: Mapping[str, Mapping[str, Point]]  # by series, then by sign
    # By series: the canal's centre and, once they give nothing away, the two ends of any arc of scalloping.
    # It runs from the first anticlockwise, seen from above.
    arcs_ras_mm: Mapping[str, Sequence[Point]] = field(default_factory=dict)
    earlier: Sequence[EarlierScan] = ()  # of the outlined series, the oldest first
    model: str | None = None
    result: Result | None = field(default=None, metadata=OPTIONAL_KEY)
    folder: Path | None = field(default=None, metadata=OPTIONAL_KEY)  # of that result
    steps: Sequence[TourStep] | None = field(default=None, metadata=OPTIONAL_KEY)
    question: Question | None = field(default=None, metadata=OPTIONAL_KEY)
    marking: Marking | None = field(default=None, metadata=OPTIONAL_KEY)


def pointers_by_leaning(pointers: Sequence[Pointer]) -> dict[str, list[Pointer]]:
    """Under their headings, the most worrying first."""
    groups = {
        label: [pointer for pointer in pointers if pointer["leaning"] == leaning]
        for leaning, label in LEANING_LABELS.items()
    }
    return {label: group for label, group in groups.items() if group}


def unmarked_note(marking: Marking) -> str:
    names = [label for skill, label in SKILL_LABELS.items() if skill not in ("signs", *marking["skills"])]
    return f"Not marked, as the sheet or the rules give no answer: {', '.join(names)}." * bool(names)
