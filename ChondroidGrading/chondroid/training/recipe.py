"""Recipes: short YAML files that name steps and classifiers. Reading one runs no code."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from chondroid.contract.errors import InputError
from chondroid.contract.sequences import SEQUENCES
from chondroid.features.columns import CLINICAL, RADIOMICS
from chondroid.storage.yaml_text import parse_yaml
from chondroid.training.entries import Classifier, StepEntry, check_keys, problem_in_words
from chondroid.training.settings import Balance, Count, Icc, Pca, Rfe

RECIPE_NAMES = ("default", "hybrid", "extra-trees", "search", "nomogram", "mrmr")
MAX_GRID = 10_000
REPEATS = 3
_FOLDER = Path(__file__).with_name("recipes")

Family = Literal[
    "radiomics", "deep_roi", "deep_volume", "encoder_roi", "encoder_volume", "cortex", "clinical", "signs"
]


def _known_sequence(name: str) -> str:
    check_keys([name], list(SEQUENCES), "a sequence")
    return name


SequenceName = Annotated[str, AfterValidator(_known_sequence)]
Sensitivities = Annotated[
    tuple[Annotated[float, Field(gt=0, lt=1)], ...],
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            check_keys(given, list(cls.model_fields), "a key here")
        return given


class Tuning(_Section):
    """Inside the training patients, in folds split by patient."""

    folds: int = Field(default=5, ge=2, le=20)
    score: Literal["auc", "accuracy", "f1", "log_loss"] = "auc"
    draws: Count | None = None  # workflows drawn at random, in place of the whole grid
    best: Count | None = None  # average this many of all workflows, in place of each classifier's best


class Evaluation(_Section):
    scheme: Literal["cross_validation", "holdout", "repeated_holdout", "leave_one_out"] = "cross_validation"
    folds: int = Field(default=5, ge=2, le=100)
    repeats: Count | None = None  # unless it is given, three of cross-validation, or one random split
    test_share: float = Field(default=0.2, gt=0, lt=1)
    learning_curve: bool = False


class RecipeChange(_Section):
    """What one row or column of a comparison does differently from the recipe."""

    families: tuple[Family, ...] | None = None
    sequences: tuple[SequenceName, ...] | None = None
    regions: tuple[str, ...] | None = None
    containing: tuple[str, ...] | None = None
    groups: tuple[str, ...] | None = None
    steps: tuple[StepEntry, ...] | None = None
    classifiers: tuple[Classifier, ...] | None = Field(default=None, min_length=1)


Axis = Literal["classifiers", "sequences", "regions", "groups"] | dict[str, RecipeChange]


class Comparison(_Section):
    title: str
    rows: Axis
    columns: Axis = {"All": RecipeChange()}


class Recipe(_Section):
    name: str  # the file's name, unless it is given
    description: str = ""
    protocol: str = "standard"  # a name, or a file beside the recipe
    families: tuple[Family, ...] = Field(default=(RADIOMICS, CLINICAL), validate_default=True)
    extra_columns: tuple[str, ...] = ()  # further columns of the sheet to learn from
    sequences: tuple[SequenceName, ...] | None = None  # use only their features; shape belongs to all
    regions: tuple[str, ...] | None = None  # likewise
    containing: tuple[str, ...] | None = None  # use only features with one of these texts in their name
    groups: tuple[str, ...] | None = None  # use only these feature classes, such as glcm
    steps: tuple[StepEntry, ...] = ()  # run in order, before every classifier
    classifiers: tuple[Classifier, ...] = Field(min_length=1)  # the best setting of each is averaged
    tuning: Tuning = Tuning()
    combine: Literal["average", "nomogram"] = "average"  # a nomogram joins that average with the signs
    calibrate: bool = True  # by a temperature and a shift for each class
    sensitivity: Sensitivities = ()  # for every step between ordered classes, or one for each
    evaluation: Evaluation = Evaluation()
    # Tables for `compare`. Rows and columns are classifiers, sequences, regions, groups, or named changes.
    compare: tuple[Comparison, ...] = ()
    compare_with_protocol: str | None = None  # where `compare` needs another than `protocol`

    @model_validator(mode="after")
    def _check(self) -> Self:
        for recipe in self._variants():
            for classifier in recipe.classifiers:
                steps = (*recipe.steps, *classifier.steps)
                _check_order([step.name for step in steps])
                if self.tuning.draws is None:
                    _check_grid(steps, classifier)
        return self

    def _variants(self) -> list["Recipe"]:
        """Itself, and each cell of its comparisons that names its own changes."""
        return [self] + [
            self.changed(row).changed(column)
            for table in self.compare
            for row in _changes(table.rows)
            for column in _changes(table.columns)
        ]

    def changed(self, change: RecipeChange) -> "Recipe":
        return self.model_copy(update={key: value for key, value in change if value is not None})

    @property
    def needs_readers(self) -> bool:
        return any(
            step.name == Icc.name
            for recipe in self._variants()
            for classifier in recipe.classifiers
            for step in (*recipe.steps, *classifier.steps)
        )

    @property
    def compare_families(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(family for recipe in self._variants() for family in recipe.families))

    @property
    def compare_protocol(self) -> str:
        return self.compare_with_protocol or self.protocol


def _changes(axis: Axis) -> list[RecipeChange]:
    return list(axis.values()) if isinstance(axis, dict) else [RecipeChange()]


def _check_grid(steps: tuple[StepEntry, ...], classifier: Classifier) -> None:
    size = math.prod(len(values) for entry in (*steps, classifier) for values in entry.choices.values())
    if size > MAX_GRID:
        raise ValueError(
            f"the grid of {classifier.name} has {size:,} points, and the limit is {MAX_GRID:,}. "
            "Shorten the lists, or set tuning > draws"
        )


def _check_order(names: list[str]) -> None:
    for first, second, why in (
        (Balance.name, Rfe.name, "its folds would have copies of one patient on both sides"),
        (Pca.name, Icc.name, "readers' values exist only for the original features"),
    ):
        if first in names and second in names[names.index(first) :]:
            raise ValueError(f"put {second} before {first}: {why}")


def load_recipe(name_or_path: str | Path) -> Recipe:
    is_built_in = name_or_path in RECIPE_NAMES
    path = _FOLDER / f"{name_or_path}.yaml" if is_built_in else Path(name_or_path)
    if not path.is_file():
        raise InputError(
            f"'{name_or_path}' is neither a recipe nor a file. Use one of {', '.join(RECIPE_NAMES)}, "
            "or the path of a recipe file."
        )
    try:
        content = parse_yaml(path.read_bytes())
        if not isinstance(content, dict):
            raise InputError(f"{path} is not a recipe. It needs lines such as 'classifiers: [logistic]'.")
        recipe = Recipe.model_validate({"name": path.stem, **content})
    except yaml.YAMLError as error:
        raise InputError(f"The recipe {path} is not plain YAML: {error}") from error
    except ValidationError as error:
        raise InputError(f"The recipe {path} cannot be used. {problem_in_words(error)}.") from error
    return recipe if is_built_in else _with_protocols_beside(recipe, path.parent)


def _with_protocols_beside(recipe: Recipe, folder: Path) -> Recipe:
    """A protocol file is named relative to the recipe, so that the two can be shared together."""
    named = {key: getattr(recipe, key) for key in ("protocol", "compare_with_protocol")}
    files = {key: str(folder / name) for key, name in named.items() if name and (folder / name).is_file()}
    return recipe.model_copy(update=files)
