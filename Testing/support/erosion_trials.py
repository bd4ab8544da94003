"""The lesions that the cortex benchmark inserts. They are drawn from a seed, so every run has the same."""

import csv
import zlib
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from support.erosions import PROFILES, Erosion, Inserted
from support.shared_data import DATA

ARCS_DEG = (20, 25, 55, 75, 100, 140, 200)


class Trial(NamedTuple):
    name: str
    sequence: str
    in_shaft: bool
    inserted: Inserted


def inserted_trials(bone, at, erosions_each, whole_each, seed=""):
    host, in_shaft = bone.host(at), at in bone.shafts
    random = np.random.default_rng(zlib.crc32(f"{bone.name} {at}{seed}".encode()))
    for number in range(whole_each + erosions_each * in_shaft):
        angle_deg, blend = random.uniform(0, 360), bool(random.integers(2))
        length_mm = random.uniform(34, 56)
        if number < whole_each:
            kind, erosions, towards_deg = ("fills", "touches")[number % 2], [], (None, angle_deg)[number % 2]
        else:
            arc_deg = ARCS_DEG[(number + at) % len(ARCS_DEG)]
            thickness_mm = host.thickness_mm(angle_deg)
            # At least 2 mm deep, and away from two thirds.
            shallow = 2 / thickness_mm < 0.55 and random.random() < 0.6
            lowest, highest = (0.3, 0.55) if shallow else (0.78, 0.92)
            share = min(random.uniform(max(lowest, min(2 / thickness_mm, highest)), highest + 1e-9), 1)
            kind = str(random.choice(list(PROFILES)))
            erosions = [Erosion(angle_deg, arc_deg, share, random.uniform(0.45, 0.7) * length_mm, kind)]
            if arc_deg in (55, 75) and random.random() < 0.4:
                share = min(max(share, 2 / host.thickness_mm(angle_deg + 170)), highest)
                erosions.append(Erosion(angle_deg + 170, 45, share, erosions[0].length_mm, kind))
            towards_deg = (
                angle_deg if arc_deg <= 140 and len(erosions) == 1 and random.random() < 0.4 else None
            )
        inserted = host.insert(random, erosions, length_mm, towards_deg, blend)
        yield Trial(f"{bone.name} {at} #{number} {kind}{' blend' * blend}", bone.sequence, in_shaft, inserted)


def ready_trials():
    """The lesions of `inserted_lesions`, which erode nothing."""
    folder = DATA / "inserted_lesions"
    with (folder / "lesions.csv").open() as sheet:
        for row in csv.DictReader(sheet):
            image, mask = (sitk.ReadImage(folder / row[column]) for column in ("t1", "truth"))
            yield Trial(row["case_id"], "t1", row["case_id"] == "dcm_shaft", Inserted(image, mask, 0, 0, 0))
