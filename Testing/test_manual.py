"""Runs the manual's `chondroid` commands and its Python example, page by page, and follows its links.

Cohorts and training runs are cut to the least that works. Nothing else of a command is changed.
"""

import re
import shlex
from pathlib import Path

import pytest
import SimpleITK as sitk

from chondroid.cohort.sheet_columns import KNOWN_COLUMNS
from support import reference
from support.dicom import write_series
from support.pipeline import balls, save, textured
from support.shared_data import PROJECT
from support.studies import feature_sheet
from support.tubes import eroded

PAGES = [*PROJECT.glob("*.md"), *sorted(PROJECT.glob("docs/*.md"))]
GUIDES = ("install", "first-case", "follow-up", "reading-the-report", "teaching", "cohorts", "administration")
SLICERS_OWN = {
    *("Edit > Application Settings > Modules", "Additional module paths", "OK", "Modules"),
    *("Quantification > Chondroid Grading", "Import DICOM files", "File > Close Scene"),
}
SMALL_COHORT = ["--count", "12", "--size", "small", "--sequences", "t1"]


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [text for language, text in found if language in languages]


def commands(page):
    lines = "".join(blocks(page, "", "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("chondroid ")]


def shortened(words):
    if words[0] == "phantoms" and int(words[words.index("--count") + 1]) > 12:
        is_adapted_to = words[-1] == "local"  # which takes 20 patients that can be graded
        return [*words, *SMALL_COHORT, *["--count", "22"] * is_adapted_to]
    if words[:2] == ["segmenter", "train"]:
        return [*words, "--preset", "cpu", "--steps", "1"]
    if words[0] == "train":
        return [*words, "--jobs", "1", "--folds", "3"]
    return [*words, "--jobs", "1"] if words[0] == "compare" else words


def dicom_export(_page, _chondroid):
    write_series(Path("EXPORT/t1"), sitk.Cast(textured(), sitk.sitkInt16))
    write_series(Path("T1_FOLDER"), sitk.Cast(textured(1), sitk.sitkInt16), PatientID="second")
    save(Path(), "lesion.seg.nrrd", balls((30, 30, 36, 10)))


def earlier_examination(_page, chondroid):
    for year in (2023, 2025):
        save(Path(str(year)), "t1.nrrd", textured(year))
        save(Path(str(year)), "outline.nrrd", balls((30, 30, 36, 10)))
    case = ["--image", "t1=2023/t1.nrrd", "--mask", "2023/outline.nrrd", "--patient-id", "p17"]
    chondroid("grade", *case, "--set", "exam_date=2023-05-01", "--out", "results/2023")


def table_and_recipe(page, _chondroid):
    sheet = feature_sheet((10, 10, 10))
    sheet.rename(columns=lambda name: name.replace("feature_", "radiomics__t1__lesion__")).to_csv(
        "cohort.csv", index=False
    )
    Path("ours.yaml").write_text(blocks(page, "yaml")[0], "utf-8")


def eroded_bone(_page, _chondroid):
    sitk.WriteImage(eroded().image, "t1.nrrd")
    sitk.WriteImage(eroded().mask, "outline.nrrd")


def colleagues_model(_page, chondroid):
    for seed, name in enumerate(("north.csv", "local.csv")):
        feature_sheet((10, 8, 6), seed=seed).to_csv(name, index=False)
    chondroid("train", "north.csv", "--folds", 2, "--out", "north")
    Path("north/model.chondroid").rename("north.chondroid")


# What a page's reader is taken to have already.
BEFOREHAND = {
    "adapting": colleagues_model,
    "cohorts": dicom_export,
    "cortex": eroded_bone,
    "inputs": dicom_export,
    "report": earlier_examination,
    "recipes": table_and_recipe,
}


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.stem)
def test_the_commands_of_a_page_work_in_order(page, chondroid, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.stem in BEFOREHAND:
        BEFOREHAND[page.stem](page, chondroid)
    for words in commands(page):
        outcome = chondroid(*shortened(words))
        assert outcome.exit_code == 0, (words, outcome.summary)
    if page.stem == "python":
        example = "".join(blocks(page, "python")).replace('name="North"', 'name="North", jobs=1, folds=3')
        exec(example.replace('cohort.csv", model', 'cohort.csv", model, jobs=1'), {})


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    links = re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]*)#?([^)"]*)', page.read_text("utf-8"))
    targets = [((page.parent / path) if path else page, anchor) for path, anchor in links]
    assert not [path for path, _ in targets if not path.exists()]
    assert not [(path.name, anchor) for path, anchor in targets if anchor and anchor not in anchors(path)]


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_reference_says_what_the_code_does(name):
    written = (reference.DOCS / name).read_text("utf-8")
    assert written == reference.current(name), "Run Testing/support/reference.py, and commit the pages."


def test_the_manual_names_every_column_of_a_sheet():
    inputs = (PROJECT / "docs/inputs.md").read_text("utf-8")
    columns = {name for name in KNOWN_COLUMNS.values() if "." not in name and not name.startswith("mask_")}
    assert not [name for name in columns if f"`{name}`" not in inputs]


def test_the_guide_names_only_buttons_and_labels_that_the_panels_have():
    module = PROJECT / "ChondroidGrading"
    sources = [*module.glob("Resources/UI/*.ui"), *module.glob("ChondroidGradingLib/**/*.py")]
    texts = "".join(path.read_text("utf-8") for path in [*sources, module / "chondroid/contract/signs.py"])
    guide = " ".join(" ".join((PROJECT / f"docs/{name}.md").read_text("utf-8").split()) for name in GUIDES)
    # Bold sentences and the heads of a table's rows are not labels.
    labels = set(re.findall(r"\*\*([^*]+)\*\*", re.sub(r"\| \*\*.*?\*\*", "", guide)))
    assert not {label for label in labels - SLICERS_OWN if not label.endswith(".") and label not in texts}


def test_ci_runs_the_readmes_test_command():
    _, test_command = blocks(PROJECT / "README.md", "sh")[0].splitlines()
    assert test_command in (PROJECT / ".ci/run").read_text("utf-8").splitlines()
