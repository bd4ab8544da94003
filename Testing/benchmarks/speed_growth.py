"""Each command, cold, on a usual input and a large one.

    python Testing/benchmarks/speed_growth.py WORK_FOLDER [COMMAND ...]

Tables are simulated, with 1,000 features, in 147 rows or ten times as many. Scans are phantoms, of the sizes small
and large. The timeline has 2 or 20 earlier visits, each in a folder of its own. The CTs have 100 or 1,000
slices, and the export 200 or 5,000 files. `compare` tunes the hybrid recipe's five classifiers. Each command runs once.
"""

import shutil
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import SimpleITK as sitk
import speed_inputs as inputs
from timing import CHONDROID, timed

import chondroid
from chondroid.teaching.phantoms.cohort import write_cohort

SIZES = ("usual", "large")


def table(work, part="table"):
    """Its `other` part has patients whom the model of the first has not seen."""
    if not (work / "table.csv").exists():
        from compare_speed import prepare

        times = 20 if work.name == "large" else 2
        prepare(work, ["Radiomics"], sizes=np.multiply((118, 17, 12), times), widths={"radiomics": 250})
        rows = pd.read_csv(work / "table.csv").copy()
        rows[::2].to_csv(work / "table.csv", index=False)
        rows[1::2].to_csv(work / "other.csv", index=False)
        features = rows[::2].filter(like="radiomics")
        noise = np.random.default_rng(0).normal(size=features.shape)
        again = rows[::2].drop(columns=features.columns).join((features + noise).round(5))
        pd.concat([rows[::2].assign(reader="A"), again.assign(reader="B")]).to_csv(
            work / "readers.csv", index=False
        )
    return work / f"{part}.csv"


def model(work):
    if not (work / "train/model.chondroid").exists():
        inputs.chondroid("train", table(work), "--out", work / "train")
    return ["--model", work / "train/model.chondroid"]


@cache
def phantom(work):
    if not (work / "phantom/cohort.csv").exists():
        write_cohort(work / "phantom", 2, 12, ("t1", "t2fs"), "large" if work.name == "large" else "small")
    row = pd.read_csv(work / "phantom/cohort.csv").iloc[0]
    return {name: work / "phantom" / row[name] for name in ("t1", "t2fs", "mask_t1") if name in row} | {
        "mask": work / "phantom" / row.get("mask", row.get("mask_t1"))
    }


def outlined(work):
    return ["--image", f"t1={phantom(work)['t1']}", "--mask", phantom(work)["mask"]]


def visits(work):
    """The same bone each year, with other noise."""
    image, mask = (sitk.ReadImage(phantom(work.with_name("usual"))[name]) for name in ("t1", "mask"))
    folders = [work / f"visit-{year}" for year in range(2000, 2020 if work.name == "large" else 2002)]
    for year, folder in enumerate([*folders, work / "today"], 2000):
        noisy = sitk.AdditiveGaussianNoise(sitk.Cast(image, sitk.sitkFloat32), 5, seed=year)
        if not folder.exists():
            fields = {"exam_date": f"{year}-01-10", "age": year - 1960}
            chondroid.grade(chondroid.Case({"t1": noisy}, mask, fields=fields, patient_id="P")).save(folder)
    today = [
        "--image",
        f"t1={work / 'today/follow_up/image.nrrd'}",
        "--mask",
        work / "today/follow_up/mask.nrrd",
    ]
    fields = ["--patient-id", "P", "--set", "exam_date=2021-01-10", "--set", "age=61"]
    return [*today, *fields, *(word for folder in folders for word in ("--prior", folder))]


def long_ct(work):
    folder = inputs.dicom_inputs(work.parent)
    return [
        "--image",
        f"ct={folder / ('ct1000' if work.name == 'large' else 'ct100')}",
        "--mask",
        folder / "mask.nrrd",
    ]


def export(work):
    return inputs.dicom_inputs(work.parent) / ("export" if work.name == "large" else "export/P0")


COMMANDS = {
    "train": lambda work, out: ["train", table(work), "--out", out],
    "compare": lambda work, out: ["compare", table(work), "--recipe", work / "recipe.yaml", "--out", out],
    "validate": lambda work, out: ["validate", table(work, "other"), *model(work), "--out", out],
    "adapt": lambda work, out: ["adapt", table(work, "other"), *model(work), "--out", out],
    "batch-table": lambda work, out: ["batch", table(work, "other"), *model(work), "--out", out],
    "reliability": lambda work, out: ["reliability", table(work, "readers"), "--out", out],
    "model-info": lambda work, out: ["model-info", model(work)[1]],
    "timeline": lambda work, out: ["grade", *visits(work), "--out", out],
    "long-ct": lambda work, out: ["grade", *long_ct(work), "--out", out],
    "scan": lambda work, out: ["scan", export(work), "--out", out / "cohort.csv"],
    "cortex": lambda work, out: ["cortex", *outlined(work)],
    "convert": lambda work, out: ["convert", *long_ct(work)[:2], "--out", out],
    "outline": lambda work, out: ["outline", *outlined(work)[:2], "--segmenter", "teaching", "--out", out],
    "check": lambda work, out: ["check", phantom(work)["t1"].parents[1] / "cohort.csv"],
    "batch": lambda work, out: [
        "batch",
        phantom(work)["t1"].parents[1] / "cohort.csv",
        "--model",
        "teaching",
        "--out",
        out,
    ],
    "add-case": lambda work, out: [
        "add-case",
        "--cohort",
        out / "cohort.csv",
        *outlined(work),
        "--grade",
        "grade_1",
        "--grade-source",
        "resection",
    ],
}

if __name__ == "__main__":
    print("| Command | Usual | CPU | Peak | Large | CPU | Peak |\n|---|---|---|---|---|---|---|")
    for name in sys.argv[2:] or COMMANDS:
        cells = []
        for work in (Path(sys.argv[1]).resolve() / "growth" / size for size in SIZES):
            work.mkdir(parents=True, exist_ok=True)
            shutil.rmtree(work / name, ignore_errors=True)
            run = timed([*CHONDROID, *COMMANDS[name](work, work / name)])
            cells.append(f"{run.seconds:.1f} s | {run.cpu_seconds:.1f} s | {run.peak_gb:.1f} GB")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
