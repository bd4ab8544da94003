"""The phantoms that lessons are made of."""

import math
from dataclasses import replace

import numpy as np

from chondroid.teaching.phantoms.lesion import LENGTH_RANGE_MM, PhantomLesion, draw_lesion

LESSON_SERIES = ("t1", "t2fs", "t1c", "ct")
# The length is read on the coronal T1, and the arc on axial slices, best on CT.
WHAT_IF_SERIES = ("t1", "t2fs", "ct")
# Keeps a quiz's phantoms apart from every cohort's, and so from those that the teaching model learnt from.
_QUIZ_STREAM = 0x51554954
_SHALLOW, _DEEP = 0.5, 0.85  # shares of the cortex


def teaching_lesion() -> PhantomLesion:
    """An atypical cartilaginous tumour of the distal femur. It scallops the lateral cortex, where coronals show it.

    It is meant to be a clear case: the scalloping speaks against enchondroma, and the fat against a high grade.
    """
    typical = replace(
        draw_lesion(272, "grade_1"), length_mm=50, width_mm=24, lobule_mm=7.5, cellular_share=0.04
    )
    return replace(typical, age=44, pain=True, direction_deg=10, entrapped_fat=True)


def quiz_lesion(seed: int, number: int) -> PhantomLesion:
    """Each grade is as likely as the others, whatever came before."""
    return draw_lesion(int(np.random.default_rng([_QUIZ_STREAM, seed, number]).integers(2**62)))


def what_if_lesion(length_mm: float, arc_deg: float, deep: bool, breach: bool) -> PhantomLesion:
    """In the teaching case's patient. Its matrix stays the same, so it has no true grade."""
    return replace(
        teaching_lesion(),
        length_mm=length_mm,
        width_mm=3.5 * math.sqrt(np.clip(length_mm, *LENGTH_RANGE_MM)),
        scalloping_arc_deg=arc_deg,
        scalloping_depth=_DEEP if deep else _SHALLOW,
        breach=breach,
        pain=False,
    )
