from dataclasses import replace

import numpy as np
import pytest

from chondroid.contract.cortex import Cortex
from chondroid.contract.cortex_words import readers_sentence
from chondroid.contract.fields import Fields
from chondroid.contract.protractor import Protractor
from chondroid.lesion.cortex.flags import cortex_flags
from chondroid.lesion.growth import change_since
from chondroid.lesion.measurements import measure
from chondroid.lesion.triage import triage
from support.clinical import cleared, sized, solid, visit


@pytest.mark.parametrize(
    ("proposed", "arc_deg", "signs", "words"),
    [
        (Cortex(), None, {}, None),
        (Cortex(0, 0), 90, {}, None),
        (Cortex(20, 0.3), 0, {}, "over 20°, but the reader entered an arc of 0°"),
        (Cortex(120, 0.3), 30, {}, "over 120°, but the reader entered an arc of 30°"),
        (Cortex(38, 0.3), 30, {}, None),
        (Cortex(120, 0.3), 40, {}, None),
        (Cortex(90, 0.69), 90, {}, "69% of the cortex's thickness, which the reader has not assessed"),
        (Cortex(90, 0.69), 90, {"deep_scalloping": False}, None),
        (Cortex(90, 0.8), 90, {"deep_scalloping": False}, "the reader entered no deep scalloping"),
        (Cortex(90, 1, breach_suspected=True), 90, {"deep_scalloping": True}, "a possible breach"),
        (Cortex(90, 1, breach_suspected=True), 90, {"deep_scalloping": True, "cortical_breach": True}, None),
    ],
)
def test_only_a_proposal_that_is_worse_than_the_entries_is_flagged(proposed, arc_deg, signs, words):
    flags = cortex_flags(proposed, Fields(scalloping_arc_deg=arc_deg, signs=signs))
    assert words in flags[0] if words else flags == []


@pytest.mark.parametrize(
    ("arc_deg", "lower_bound", "flagged"), [(20, True, 1), (20, False, 0), (90, True, 0)]
)
def test_an_accepted_lower_bound_under_36_degrees_is_flagged(arc_deg, lower_bound, flagged):
    section = Protractor("t1", (0.0, 0.0, 0.0), (0.0, 0.0, 1.0))
    placed = replace(section, arcs=[[section.point_at(angle, 15) for angle in (0, arc_deg)]])
    proposed = Cortex(arc_deg, 0.3, lower_bound=lower_bound, protractor=placed)
    flags = cortex_flags(proposed, Fields(scalloping_arc_deg=arc_deg, protractor=placed.as_text()))
    assert sum("only a lower bound" in flag for flag in flags) == flagged
    assert cortex_flags(proposed, Fields(scalloping_arc_deg=arc_deg)) == []


@pytest.mark.parametrize(("left_mm", "lower_bound", "flagged"), [(3, True, 1), (3, False, 0), (1, True, 0)])
def test_an_accepted_lower_bound_does_not_rule_out_deep_scalloping(left_mm, lower_bound, flagged):
    section = Protractor("t1", (0.0, 0.0, 0.0), (0.0, 0.0, 1.0))
    remaining, normal = ([section.point_at(0, 15), section.point_at(0, 15 - mm)] for mm in (left_mm, 5))
    arcs = [[section.point_at(angle, 15) for angle in (0, 90)]]
    text = replace(section, arcs=arcs, remaining=remaining, normal=normal).as_text()
    placed, fields = Protractor.from_text(text), Fields(scalloping_arc_deg=90, protractor=text)
    proposed = Cortex(90, placed.depth_share, lower_bound=lower_bound, protractor=placed)
    assert sum("type the depth" in flag for flag in cortex_flags(proposed, fields)) == flagged
    assert readers_sentence(fields, proposed).count("lower bound") == 2 * lower_bound


def tilted(degrees):
    return np.array([np.sin(np.radians(degrees)), 0, np.cos(np.radians(degrees))])


def along_bone(length_mm, by_outline_mm):
    own = {"length_mm": by_outline_mm, "width_mm": 15.0, "depth_mm": 12.0}
    return sized(length_mm, along_bone=True, by_outline_mm=own)


def test_the_length_follows_the_bone_even_where_the_lesion_is_wider_than_long():
    mask = solid("ellipsoid", (42, 30, 20))
    measured = measure(mask, "t1", False, {}, tilted(90))
    assert measured.length_mm < 31
    assert measured.width_mm == pytest.approx(42, abs=1)
    assert measured.by_outline_mm == measure(mask, "t1", False, {}).diameters_mm


def test_the_ruler_turns_gradually_and_stays_where_it_already_follows_the_bone():
    mask = solid("ellipsoid", (42, 30, 20))
    measured = [measure(mask, "t1", False, {}, -tilted(degrees)) for degrees in range(0, 30, 2)]
    assert measured[2] == replace(measure(mask, "t1", False, {}), along_bone=True)
    assert np.abs(np.diff([each.length_mm for each in measured])).max() < 1


def test_the_bones_axis_alone_does_not_bring_a_lesion_under_4_cm():
    fields = cleared(scalloping_arc_deg=90)
    found = triage(fields, along_bone(38, 41), ["t1"])
    assert (found.bactip, found.refer) == ("IIC", True)
    assert "41.0 mm by the outline alone" in found.reasons[0]
    assert triage(fields, along_bone(41, 38), ["t1"]).bactip == "IIC"
    corrected = measure(solid("ellipsoid", (42, 30, 20)), "t1", False, {"length_mm": 31}, tilted(90))
    assert triage(replace(fields, ruler_mm={"length_mm": 31}), corrected, ["t1"]).bactip == "IC"


@pytest.mark.parametrize(
    ("then", "now", "total_mm"),
    [
        (sized(30), along_bone(34, 38), 8),  # as a folder of release 0.1.0: the new ruler would hide growth
        (sized(30), along_bone(38, 30), 0),  # or make it
        (along_bone(34, 30), sized(38), 8),
        (along_bone(30, 30), along_bone(33, 38), 8),
        (along_bone(30, 30), along_bone(38, 33), 8),
        (along_bone(30, 30), along_bone(31, 34), 1),
    ],
)
def test_a_change_of_ruler_neither_hides_growth_nor_makes_it(then, now, total_mm):
    change = change_since(visit(then), visit(now, "2024-03-31"))
    assert change.total_growth_mm == total_mm
    assert any("outline alone" in line for line in change.changes) == (
        change.change["length_mm"] != now.length_mm - then.length_mm
    )
