"""The chondroid classes, from low to high, and the ways in which people write them."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from chondroid.contract.errors import InputError
from chondroid.contract.typed import is_missing, name_key, plain

CHONDROID_CLASSES = ("enchondroma", "grade_1", "grade_2_3")
GRADE_SOURCES = ("resection", "curettage", "biopsy", "follow-up")
_LABELS = {"enchondroma": "Enchondroma", "grade_1": "Grade 1", "grade_2_3": "Grade 2-3"}

_CLASS_OF_GRADE = {0: "enchondroma", 1: "grade_1", 2: "grade_2_3", 3: "grade_2_3"}
_GRADE_OF_WORD = {
    **dict.fromkeys(("enchondroma", "enchondromas", "enchondrom", "ec"), 0),
    **dict.fromkeys(("act", "atypical", "1", "i"), 1),
    **dict.fromkeys(("2", "ii"), 2),
    **dict.fromkeys(("3", "iii"), 3),
}
# These name a chondroid grade only beside a word that does; "low" alone may be any disease's class.
_GRADE_OF_LOOSE_WORD = {"benign": 0, "0": 0, "low": 1, "intermediate": 2, "high": 3}
_TUMOUR_WORDS = {"chondrosarcoma", "cs", "chs"}
_CHONDROID_WORDS = {*_TUMOUR_WORDS, "enchondroma", "enchondromas", "enchondrom", "act", "cartilaginous"}
_GRADE_WORDS = {"grade", "grades", "g", "gr"}
_FILLERS = {
    *("cartilaginous", "cartilage", "tumour", "tumor", "central", "conventional"),
    *("who", "or", "and", "to"),
}
_UNCLEAR = "between two classes"
_NAMES_A_GRADE = re.compile(r"\b(?:enchondroma|act|(?:g|cs|grade) ?(?:[123]|i{1,3}))\b")
_OTHER_SCALE = re.compile(r"(?:who ?)?(?:g|grade)? ?(?:4|iv)")
_SOURCE_WORDS = {
    **{name_key(source): source for source in GRADE_SOURCES},
    **dict.fromkeys(("resected", "excision", "wideresection", "enblocresection", "amputation"), "resection"),
    **dict.fromkeys(("curetted", "curetage"), "curettage"),
    **dict.fromkeys(("corebiopsy", "needlebiopsy", "openbiopsy"), "biopsy"),
    **dict.fromkeys(("fu", "imagingfollowup", "surveillance"), "follow-up"),
}


def class_label(name: str) -> str:
    """A bare number would run into the figures beside it."""
    return f"Class {name}" if name.isdecimal() else _LABELS.get(name, name)


def parse_grade(text: str, chondroid: bool = False) -> str:
    """The class name of a chondroid grade; any other label comes back as typed.

    A bare `2` or `high` is a chondroid grade only where the caller knows that the labels are `chondroid`.
    """
    words = re.findall(r"[^\W\d_]+|\d+|[?<>]", re.sub(r"\b(g|cs)(i{1,3})\b", r"\1 \2", plain(text)))
    numbered = bool(_GRADE_WORDS & set(words)) and not _GRADE_OF_LOOSE_WORD.keys() & set(words)
    if not (chondroid or numbered or _CHONDROID_WORDS & set(words)):
        return text.strip()
    known = _GRADE_OF_WORD | _GRADE_OF_LOOSE_WORD
    rest = set(words) - known.keys() - _TUMOUR_WORDS - _GRADE_WORDS - _FILLERS
    classes = {_CLASS_OF_GRADE[known[word]] for word in words if word in known}
    if rest - set("?<>") or not classes:
        return text.strip()
    if len(classes) > 1 or rest:
        raise InputError(
            f"'{text}' is not one class. Write enchondroma, grade 1 or grade 2-3, or leave it empty."
        )
    return classes.pop()


def parse_classes(names: Sequence[str]) -> list[str]:
    """`--classes`, spelt as `parse_labels` spells the labels. G1,G2,G3 stay three classes."""
    spelt, faults = parse_labels(names)
    classes = [spelt.get(name) or name for name in names]
    return list(names) if faults or len(set(classes)) < len(classes) else classes


def parse_labels(
    texts: Iterable[str], classes: Sequence[str] = ()
) -> tuple[dict[str, str | None], dict[str, str]]:
    """One outcome column: the class of each text (None where missing), and the fault of each unclear one.

    Chondroid names are left alone where `classes` or a grade 4 show that the scale is another disease's.
    """
    counts = Counter(texts)
    given = [text for text, _ in counts.most_common() if not is_missing(text)]
    spelling = {_label_key(text): _whole(text) for text in reversed([*classes, *given])}
    labels: dict[str, str | None] = dict.fromkeys(counts)
    labels.update({text: spelling[_label_key(text)] for text in given})
    other_scale = any(_OTHER_SCALE.fullmatch(plain(text)) for text in given)
    if other_scale or (classes and not set(parse_classes(classes)) & set(CHONDROID_CLASSES)):
        return labels, {}
    found = set(map(_grade_or_unclear, given)) & {*CHONDROID_CLASSES, _UNCLEAR}
    faults = {}
    for text in given if found else ():
        try:
            labels[text] = _chondroid_label(labels[text] or text, found)
        except InputError as error:
            faults[text], labels[text] = str(error), None
    return labels, faults


def parse_grade_source(text: str) -> str:
    if name_key(text) not in _SOURCE_WORDS:
        raise InputError(f"'{text}' is not a source of a grade. Write one of {', '.join(GRADE_SOURCES)}.")
    return _SOURCE_WORDS[name_key(text)]


def _chondroid_label(text: str, found: set[str]) -> str:
    label = parse_grade(text, chondroid=True)
    if label in CHONDROID_CLASSES:
        return label
    if _NAMES_A_GRADE.search(plain(label)):
        raise InputError(f"'{text}' holds more than a grade. Move the remark to a column of its own.")
    # Enchondroma against chondrosarcoma is a sound pair of classes, until other rows give grades.
    if name_key(label) in _TUMOUR_WORDS and found != {"enchondroma"}:
        raise InputError(f"'{text}' has no grade, while other rows do. Write grade 1 or grade 2-3.")
    if difflib.get_close_matches(plain(label), ["enchondroma"], cutoff=0.85):
        raise InputError(f"'{text}' looks like a slip for enchondroma. Correct it.")
    if re.fullmatch(r"\d{4}-0[23]-0[23]|0?[23][-. ]+(?:feb|mar)|(?:feb|mar)-0?[23]", plain(label)):
        raise InputError(f"'{text}' is a date that a spreadsheet made of '2-3'. Write grade 2-3.")
    return label


def _grade_or_unclear(text: str) -> str:
    try:
        return parse_grade(text)
    except InputError:
        return _UNCLEAR


def _whole(text: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text.strip())


def _label_key(text: str) -> str:
    return plain(_whole(text))
