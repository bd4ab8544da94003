from dataclasses import replace

import pytest

from chondroid.contract.errors import InputError
from chondroid.contract.result import Provenance
from chondroid.lesion.likeness import check_like_sequences, check_same_lesion, method_caveats
from support.clinical import assessed, result_of, sized


def examination(series="t1", provenance=None, phantom=False, **fields):
    return result_of(
        assessed(**fields),
        sized(30, series=series),
        provenance=Provenance(**provenance or {}),
        phantom=phantom,
    )


@pytest.mark.parametrize(
    ("now", "cause"),
    [
        ({"side": "right"}, "side is left"),
        ({"site": "proximal_femur"}, "site is the distal femur"),
        ({"site": "distal_tibia"}, "site is the distal femur"),
        ({"sex": "M"}, "sex"),
        ({"age": 53.1}, "age is 50 and this one's is 53"),
        ({"age": 50, "exam_date": "2028-01-01"}, "age is 50"),
        ({"age": 46.9, "exam_date": None}, "age is 50"),
        ({"exam_date": "2024-03-30"}, "later than this one"),
        ({"phantom": True}, "phantom"),
        ({"provenance": {"patient_id": "p2"}}, "patient ids"),
        ({"provenance": {"patient_id": "p1", "patient_key": "k2"}}, "DICOM headers"),
    ],
)
def test_a_contradiction_is_refused(now, cause):
    with pytest.raises(InputError, match=cause):
        check_same_lesion(
            examination(provenance={"patient_id": "p1", "patient_key": "k1"}), examination(**now)
        )


@pytest.mark.parametrize(
    ("now", "unconfirmed"),
    [
        ({"provenance": {"patient_key": "k1"}, "site": "femur_shaft"}, []),
        ({"provenance": {"patient_id": "p1"}, "site": "femur"}, ["patient"]),
        ({"provenance": {"patient_key": "k1"}, "age": 30}, []),
        ({"age": 53}, ["patient"]),
        ({"age": 60, "exam_date": None}, ["patient"]),
        ({"side": None, "site": "other"}, ["patient", "side", "site"]),
    ],
)
def test_what_cannot_be_confirmed_is_named(now, unconfirmed):
    assert check_same_lesion(examination(provenance={"patient_key": "k1"}), examination(**now)) == unconfirmed


def test_sequences_must_be_alike_but_planes_need_not():
    check_like_sequences(examination("t1.cor"), examination("t1.sag"))
    with pytest.raises(InputError, match="on T1 and this one on STIR"):
        check_like_sequences(examination("t1"), examination("stir"))


def test_an_outline_carried_from_another_sequence_is_not_alike():
    now = examination()
    now = replace(now, outline=replace(now.outline, series="stir"))
    with pytest.raises(InputError, match="outlined on T1 and this one on STIR"):
        check_like_sequences(examination(), now)


def test_sizes_that_were_taken_in_different_ways_say_so():
    assert method_caveats(examination(), examination()) == []
    now = examination()
    now = replace(
        now, outline=replace(now.outline, source="click"), measurements=sized(30, corrected=["width_mm"])
    )
    automatic, by_reader = method_caveats(examination(), now)
    assert "automatic outline that the reader has not confirmed" in automatic
    assert by_reader.endswith("at one examination only: width.")
