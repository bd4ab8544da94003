"""The first and the last step of train, compare, validate and reliability."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from chondroid.api.extract import extract_settings, extract_table
from chondroid.api.tables import TableSource, as_cohort, as_names, as_table, holds_images, with_outlines
from chondroid.cohort.processes import Compute, ComputeOptions
from chondroid.contract.case import File, as_path
from chondroid.contract.errors import InputError, check_count, check_share
from chondroid.contract.progress import Progress, announce
from chondroid.contract.records import Json, frozen
from chondroid.contract.result import Metrics
from chondroid.contract.typed import listing
from chondroid.features.columns import parse_column
from chondroid.features.table import NO_GRADE, FeatureTable
from chondroid.model.model import Model
from chondroid.model.prediction import extra_names
from chondroid.reports.html import in_notebook
from chondroid.reports.study.folder import StudyFolder, Writers
from chondroid.reports.study.page import StudyPage
from chondroid.reports.study.study_page import study_page, summary_in_words
from chondroid.training.recipe import Recipe
from chondroid.training.studies.cohort import Labelled, label_for_training
from chondroid.training.studies.plans import SplitPlan, Splitting, plan_splits
from chondroid.training.studies.shortfalls import absent_families, absent_readers, other_protocol
from chondroid.training.studies.study import Study


class TableOptions(ComputeOptions, total=False):
    id: str | None  # the column that names each case
    label: str | None  # the column that holds the outcome
    segmenter: File | None  # outlines the cases that have no mask
    outlines: str | None  # "segmenter": it outlines those that have one too
    weights: File | None  # a folder with EfficientNet's


class StudyOptions(TableOptions, total=False):
    classes: Sequence[str] | None  # from low to high
    unordered: bool
    protocol: File | None  # in place of the recipe's
    predictors: Sequence[str]  # further columns to learn from
    scheme: str | None
    folds: int | None
    test_share: float | None
    repeats: int | None
    splits: File | None


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    """A study's `metrics`, `warnings`, `excluded` cases and whole `content`. A notebook shows its page."""

    content: Mapping[str, Any]  # what its JSON file holds
    summary: str
    failures: Mapping[str, str]  # by case id: why a case's files could not be used
    _draw: Callable[[], StudyPage] = field(repr=False)

    @classmethod
    def of(cls, study: Study, **more: Any) -> Self:
        summary = "\n".join(summary_in_words(study))
        return cls(
            frozen(study.content),
            summary,
            failures_of(study.cohort.table),
            partial(study_page, study),
            **more,
        )

    @property
    def metrics(self) -> Metrics:
        """Each measure's value with its 95% interval, on patients that were not learnt from."""
        metrics: Metrics = self.content.get("metrics", {})
        return metrics

    @property
    def warnings(self) -> Sequence[str]:
        return tuple(self.content["warnings"])

    @property
    def excluded(self) -> Mapping[str, str]:
        """By case id: why it was left out of the study."""
        excluded: Mapping[str, str] = self.content.get("excluded", {})
        return excluded

    @cached_property
    def page(self) -> StudyPage:
        announce(Progress("Drawing the figures"))
        return self._draw()

    def save(self, folder: File | StudyFolder) -> dict[str, Path]:
        """Writes what the command writes, and returns the main files by name."""
        folder = folder if isinstance(folder, StudyFolder) else StudyFolder(folder, self.content["kind"])
        return folder.publish(self.content, self.page, self._further_files())

    def _further_files(self) -> Writers:
        return {}

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        return in_notebook(self.page.html("."))


def failures_of(table: FeatureTable) -> Mapping[str, str]:
    failures: Mapping[str, str] = frozen({case_id: table.excluded[case_id] for case_id in table.failed})
    return failures


def check_options(options: Mapping[str, Any], known: type, seed: int = 0) -> None:
    """Python checks no name that goes into `**options`, and a misspelt one must not be passed over."""
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"There is no option '{min(unknown)}'. Use {', '.join(known.__annotations__)}.")
    check_count("seed", seed, lowest=0)
    check_count("folds", options.get("folds"))
    check_count("repeats", options.get("repeats"))
    check_share("test-share", options.get("test_share"))


def load_table(
    source: TableSource,
    options: TableOptions,
    protocol: str | Json,
    families: Collection[str],
    *,
    classes: Sequence[str] = (),
    predictors: Sequence[str] = (),
    needed_columns: Collection[str] | None = None,
    with_readers: bool = False,
    graded_only: bool = True,
) -> FeatureTable:
    """The cases that a study may use. The others are in `excluded`, each with its reason."""
    compute = Compute.among(options)
    if holds_images(source):
        cohort = as_cohort(source, options.get("id"), options.get("label"), classes)
        if cohort.problems:
            raise InputError(f"{cohort.name} cannot be used:\n{listing(cohort.problems)}")
        ungraded = {row.case.case_id: NO_GRADE for row in cohort.rows if graded_only and row.grade is None}
        cohort, warnings = with_outlines(
            cohort.without(*ungraded), options.get("segmenter"), options.get("outlines")
        )
        if not cohort.rows:
            raise InputError(
                f"No row of {cohort.name} has a grade. Fill in the column, or name it with --label."
            )
        settings = extract_settings(
            protocol, families, needed_columns, options.get("segmenter"), options.get("weights")
        )
        if with_readers:
            settings = replace(settings, readers=cohort.has_readers, perturb=not cohort.has_readers)
        table = extract_table(cohort, settings, predictors, compute)
        grades = {
            row.case.case_id: row.grade
            for row in cohort.rows
            if row.grade and row.case.case_id in table.excluded
        }
        table = replace(table, excluded=ungraded | table.excluded, excluded_grades=grades, warnings=warnings)
    else:
        table = as_table(source, options.get("id"), options.get("label"), predictors, classes)
        if isinstance(source, FeatureTable):  # its rows do not hold these
            table = replace(table, excluded_grades=source.excluded_grades, warnings=source.warnings)
        if options.get("segmenter"):
            table = replace(table, warnings=("The segmenter was not used, as the table's values are ready.",))
    table = table.graded() if graded_only else table
    return table.excluding(table.facts["withheld"].dropna().to_dict())


def table_for_model(source: TableSource, options: TableOptions, model: Model) -> FeatureTable:
    """A cohort's images give only the features that the model needs, by its own protocol."""
    return load_table(
        source,
        options,
        model.protocol or "standard",
        tuple(dict.fromkeys(parse_column(column).family for column in model.needed_columns)),
        classes=model.classes,
        predictors=extra_names(model),
        needed_columns=model.needed_columns,
    )


def as_sensitivities(given: float | Sequence[float]) -> tuple[float, ...]:
    shares = tuple(given) if isinstance(given, Sequence) else (given,)
    for share in shares:
        check_share("sensitivity", share)
    return shares


def cohort_and_plan(
    source: TableSource,
    recipe: Recipe,
    protocol: str,
    families: Sequence[str],
    seed: int,
    options: StudyOptions,
    cleaned: Callable[[FeatureTable], FeatureTable] = lambda table: table,
) -> tuple[Labelled, SplitPlan]:
    check_options(options, StudyOptions, seed)
    chosen, splits, classes = options.get("protocol"), options.get("splits"), as_names(options.get("classes"))
    table = load_table(
        source,
        options,
        str(chosen or protocol),
        families,
        classes=classes,
        predictors=list(dict.fromkeys((*recipe.extra_columns, *as_names(options.get("predictors"))))),
        with_readers=recipe.needs_readers,
    )
    cohort = label_for_training(cleaned(table), classes, options.get("unordered", False))
    warnings = (
        *cohort.warnings,
        *unapplied_protocol(source, table, chosen or (protocol if table.protocol else None)),
        *absent_families(cohort.table, families),
        *(absent_readers(cohort.table) if recipe.needs_readers else ()),
    )
    asked = Splitting(
        options.get("scheme"),
        options.get("folds"),
        options.get("test_share"),
        options.get("repeats"),
        as_path(splits) if splits else None,
    )
    return replace(cohort, warnings=warnings), plan_splits(cohort, recipe, asked, seed)


def unapplied_protocol(source: TableSource, table: FeatureTable, wanted: File | None) -> list[str]:
    """A table's values are ready, whatever the command or the recipe would have extracted."""
    if not wanted or Path(wanted).stem == (table.protocol or {}).get("name") or holds_images(source):
        return []
    return [other_protocol(table, Path(wanted).stem)]
