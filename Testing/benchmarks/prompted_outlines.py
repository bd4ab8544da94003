"""Prompted outlines on real anatomy: python Testing/benchmarks/prompted_outlines.py development|held-out [WORK...]

WORK is any of line, point, careless, sarcomas and plain; the default is all. Times are CPU seconds on one thread.
"""

import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import SimpleITK as sitk
import torch

sys.path.insert(0, str(Path(__file__).parents[1]))

from chondroid.imaging.geometry import Grid, resample_mask
from chondroid.imaging.plain_tissue import is_plain_tissue
from chondroid.lesion.measurements import measure
from chondroid.segmentation.prompted.marks import Marks
from chondroid.segmentation.prompted.outliner import Outliner
from chondroid.segmentation.prompted.sam import Sam
from chondroid.storage.weights import SAM
from support import real_lesions as real

NO_POINTS = np.zeros((0, 3))
IN_BONE = {
    "T1": real.inserted,
    "bright": real.bright,
    "CT": real.in_ct,
    "knee": real.in_knee,
    "canal": real.in_canal,
}


def marks(line_mm=None, box_mm=None, inside_mm=NO_POINTS, outside_mm=NO_POINTS):
    return Marks(line_mm, box_mm, np.reshape(inside_mm, (-1, 3)), np.reshape(outside_mm, (-1, 3)))


def scored(work, lesion, outliner, given):
    start = time.process_time()
    draft = outliner.outline(given)
    seconds, grid = time.process_time() - start, Grid.of(lesion.image)
    drafted_mm, true_mm = (
        0 if mask is None else measure(mask, "t1", False, {}).length_mm
        for mask in (draft.mask, resample_mask(lesion.truth, grid))
    )
    dice, error_mm = real.dice(draft.mask, lesion.truth), abs(drafted_mm - true_mm)
    return {
        "work": work,
        "name": lesion.name,
        "dice": dice,
        "error_mm": error_mm,
        "length_holds": error_mm <= max(3, *grid.spacing_mm) + 0.05,
        "bad": dice < 0.7 or error_mm > 10,
        "doubted": bool(draft.doubts),
        "seconds": seconds,
    }, draft


@cache
def in_bone(part):
    return [
        (f"canal on {lesion.sequence}" if kind == "canal" else kind, lesion)
        for kind, lesions in IN_BONE.items()
        for lesion in lesions(part)
    ]


def line(part, fresh):
    for kind, lesion in in_bone(part):
        yield scored(f"line, {kind}", lesion, fresh(lesion), marks(lesion.line_mm()))


def point(part, fresh):
    for kind, lesion in in_bone(part):
        if kind != "bright" or lesion.name.endswith("t2fs"):
            yield scored(f"point, {kind}", lesion, fresh(lesion), marks(inside_mm=lesion.point_mm()))


def careless(part, fresh):
    """Lines that miss two fifths of the lesion, or overshoot it by 16 mm."""
    for index, (_, lesion) in enumerate(in_bone(part)[::2]):
        start_mm, end_mm = lesion.line_mm()
        along_mm = end_mm - start_mm
        share = 1 + 16 / np.linalg.norm(along_mm) if index % 3 == 0 else 0.6
        yield scored(
            "careless line", lesion, fresh(lesion), marks(np.array([start_mm, start_mm + share * along_mm]))
        )


def sarcomas(part, fresh):
    for lesion in real.sarcomas(part):
        outliner, clicks = fresh(lesion), {True: [], False: []}
        for count in range(4):
            given = marks(None, lesion.box_mm(), clicks[True], clicks[False])
            row, draft = scored(f"sarcoma, box and {count} clicks", lesion, outliner, given)
            yield row, draft
            point_mm, is_lesion = real.worst_fault(draft.mask, lesion.truth)
            clicks[is_lesion].append(point_mm)


def plain(part, fresh):
    def is_plain(lesion, mask):
        return is_plain_tissue(lesion.image, resample_mask(mask, Grid.of(lesion.image)), lesion.sequence)

    tissues = list(real.plain_tissue(part))
    groups = {
        "plain tissue": [*tissues, *real.streaked_tissue(part)],
        "lesions in bone": [one for _, one in in_bone(part)],
        "sarcomas": real.sarcomas(part),
    }
    for name, lesions in groups.items():
        refused = {lesion.name: is_plain(lesion, lesion.truth) for lesion in lesions}
        odd = [key for key, value in refused.items() if value != (name == "plain tissue")]
        print(f"Given outlines of {name}: {sum(refused.values())} of {len(refused)} refused. Wrong: {odd}")
    drafts = {
        one.name: (one, fresh(one).outline(marks(one.line_mm())))
        for one in tissues
        if not one.name.endswith(("1", "2"))
    }
    passed = [
        name for name, (one, draft) in drafts.items() if not (draft.doubts or is_plain(one, draft.mask))
    ]
    print(f"Lines on plain tissue: {len(drafts) - len(passed)} of {len(drafts)} doubted. Wrong: {passed}")
    return []


def show(rows):
    table = rows.groupby("work", sort=False).agg(
        scans=("dice", "size"),
        dice=("dice", "mean"),
        lowest=("dice", "min"),
        length_holds=("length_holds", "sum"),
        worst_mm=("error_mm", "max"),
        cpu_s=("seconds", "median"),
        most_s=("seconds", "max"),
    )
    print(table.round(3).to_string())
    first = rows[~rows.work.str.contains("[123] clicks")]
    print(first.groupby([first.work.str.split(",").str[0], "bad"]).doubted.agg(["sum", "size"]).to_string())


if __name__ == "__main__":
    torch.set_num_threads(1)
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    network = Sam(SAM.fetch())
    works = {work.__name__: work for work in (line, point, careless, sarcomas, plain)}
    results = [
        row
        for name in sys.argv[2:] or works
        for row, _ in works[name](
            sys.argv[1], lambda lesion: Outliner(network, lesion.image, lesion.sequence)
        )
    ]
    if results:
        show(pd.DataFrame(results))
