"""The models and segmenters that the panels offer: the bundled ones, and files in the user's data folder."""

import filecmp
import itertools
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from chondroid.contract import requests
from chondroid.contract.errors import StepError
from ChondroidGradingLib.engine.tasks import Steps
from ChondroidGradingLib.engine.workers import Worker
from ChondroidGradingLib.folders import data_folder

TEACHING = "teaching"
MODEL_SUFFIX = ".chondroid"
SEGMENTER_SUFFIX = ".segmenter"
_LONGEST_NAME = 60
_USUAL_SETTING = "ChondroidGrading/Usual"


def listed(suffix: str) -> list[str]:
    """As `--model` and `--segmenter` take them."""
    return [*sorted(str(path) for path in _folder().glob(f"*{suffix}")), TEACHING]


def usual(suffix: str) -> str:
    """The one that the user last chose for a lesion, if it is still there; else empty."""
    entry = str(slicer.util.settingsValue(_USUAL_SETTING + suffix, ""))
    return entry if entry in listed(suffix) else ""


def make_usual(entry: str, suffix: str) -> None:
    """The bundled ones are for phantoms, and never become a habit."""
    if entry != TEACHING:
        qt.QSettings().setValue(_USUAL_SETTING + suffix, entry)


def usual_policy() -> str:
    """The file that the user last chose. One that has gone is refused by name, never passed over."""
    return str(slicer.util.settingsValue(f"{_USUAL_SETTING}.policy", ""))


def make_usual_policy(path: str) -> None:
    qt.QSettings().setValue(f"{_USUAL_SETTING}.policy", path)


def display_name(entry: str) -> str:
    return _("Teaching (synthetic cases only)") if entry == TEACHING else Path(entry).stem


def file_name(name: str) -> str:
    """A name from a user or another centre may hold anything."""
    return re.sub(r"[^\w -]", "_", name)[:_LONGEST_NAME].strip()


def numbered(folder: Path, name: str, suffix: str) -> Iterator[Path]:
    """The name, and then the name with 2, 3 and so on."""
    yield folder / f"{name}{suffix}"
    yield from (folder / f"{name} {number}{suffix}" for number in itertools.count(2))


def describe_models(worker: Worker) -> Steps[dict[str, Any]]:
    """One damaged file costs only its own entry, which is then the reason."""
    outcome = yield from worker.run(requests.ModelInfoRequest(models=listed(MODEL_SUFFIX)))
    if "models" not in outcome.data:
        raise StepError(outcome.summary)
    return {entry["path"]: entry["error"] or entry for entry in outcome.data["models"]}


def import_model(worker: Worker, path: Path) -> Steps[Path]:
    data = yield from worker.data(requests.ModelInfoRequest(models=[str(path.absolute())], verify=True))
    return _keep(path, data["models"][0]["name"], MODEL_SUFFIX)


def import_segmenter(
    worker: Worker, path: Path, request_for: Callable[[Path], requests.Request]
) -> Steps[Path]:
    name = f"{path.parent.name} {path.stem}" if path.suffix == SEGMENTER_SUFFIX else path.name
    with worker.scratch() as folder:
        made = folder / f"imported{SEGMENTER_SUFFIX}"
        yield from worker.data(request_for(made))
        return _keep(made, name, SEGMENTER_SUFFIX)


def _keep(path: Path, name: str, suffix: str) -> Path:
    """Copies the file in. A different file of that name stays, and this one gets a number."""
    _folder().mkdir(parents=True, exist_ok=True)
    names = numbered(_folder(), file_name(name), suffix)
    kept = next(other for other in names if not other.exists() or filecmp.cmp(path, other, shallow=False))
    unfinished = kept.with_suffix(".partial")
    shutil.copyfile(path, unfinished)
    return unfinished.replace(kept)


def _folder() -> Path:
    return data_folder() / "models"
