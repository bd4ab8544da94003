"""The model and the segmenter that ship with the product. Both were trained on phantoms, and accept no other."""

import os
from pathlib import Path

from chondroid.contract.case import File, as_path
from chondroid.contract.errors import InputError

TEACHING = "teaching"
TEACHING_MODEL = Path(__file__).with_name("teaching.chondroid")
TEACHING_SEGMENTER = Path(__file__).with_name("teaching.segmenter")


def model_path(file: File) -> Path:
    if not isinstance(file, str | os.PathLike):
        raise InputError(
            f"The model is given as {type(file).__name__}. Give a Model, such as a study's `model`, or a file's path."
        )
    return TEACHING_MODEL if file == TEACHING else as_path(file)


def segmenter_path(file: File) -> Path:
    return TEACHING_SEGMENTER if file == TEACHING else as_path(file)


def absolute_or_bundled(file: File | None) -> str | None:
    """A name that means the same file from any working folder."""
    if file is None:
        return None
    return TEACHING if file == TEACHING else str(as_path(file).absolute())
