"""The Train panel: studies, models and segmenters."""

from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from chondroid.contract.case import GIVEN, SEGMENTER
from chondroid.contract.errors import InputError
from chondroid.contract.requests import PRESETS, REQUESTS, SCHEMES, SegmenterTrainRequest, comma_list
from chondroid.contract.result import ModelSummary
from chondroid.contract.wording import sentence_case
from ChondroidGradingLib.actions import library
from ChondroidGradingLib.folders import MODULE_FOLDER
from ChondroidGradingLib.panels import result_text, rich_text
from ChondroidGradingLib.panels.panel import (
    Panel,
    PanelHost,
    chosen,
    library_choices,
    on_choice,
    open_file,
    required_path,
    scroll_each_page,
    set_choices,
)

_RECIPES = MODULE_FOLDER / "chondroid" / "training" / "recipes"
_FITTING = ("recipe", "classes", "id", "label", "predictors", "protocol", "scheme", "unordered")
_OPTIONS_BY_STUDY = {
    "train": (*_FITTING, "name", "sensitivity", "against"),
    "adapt": ("model", "id", "label", "name", "sensitivity", "against"),
    "paper": (*_FITTING, "outlines"),
    "compare": _FITTING,
    "validate": ("model", "id", "label", "against"),
    "reliability": ("protocol",),
}


class TrainPanel(Panel):
    def __init__(self, tabs: PanelHost) -> None:
        super().__init__(tabs, "Train", _("Train"))
        ui = self.ui
        scroll_each_page(ui.jobs)
        self.activity = self.add_activity(ui.activity, ui.runButton)
        self.listing = self.add_activity(ui.modelsActivity, ui.importModelButton)
        segmenter_buttons = ui.trainSegmenterButton, ui.importFolderButton, ui.importSegmenterButton
        self.segmenting = self.add_activity(ui.segmenterActivity, *segmenter_buttons)
        self._report = ""
        self._listed: list[str] = []
        self._option_widgets = {
            "recipe": ui.recipeCombo,
            "model": ui.modelCombo,
            "scheme": ui.schemeCombo,
            "name": ui.nameEdit,
            "classes": ui.classesEdit,
            "id": ui.idEdit,
            "label": ui.labelEdit,
            "protocol": ui.protocolEdit,
            "predictors": ui.predictorsEdit,
            "unordered": ui.unorderedCheck,
            "sensitivity": ui.sensitivityEdit,
            "against": ui.againstEdit,
            "outlines": ui.outlinesCombo,
        }
        self._recipes = {path.stem: path.stem for path in sorted(_RECIPES.glob("*.yaml"))}
        self._fill_choices()
        ui.openStudyButton.enabled = False
        ui.openStudyButton.connect("clicked()", lambda: open_file(self._report))
        ui.recipeButton.connect("clicked()", self._choose_recipe_file)
        self.activity.on_click(ui.runButton, self._run_study)
        self.listing.on_click(ui.importModelButton, self._import_model)
        self.segmenting.on_click(ui.trainSegmenterButton, self._train_segmenter)
        self.segmenting.on_click(ui.importFolderButton, self._import_results_folder)
        self.segmenting.on_click(ui.importSegmenterButton, self._import_segmenter_file)

    def enter(self) -> None:
        if self._listed != self.logic.models() and self.listing.task is None:
            self._list_models()

    def refresh(self) -> None:
        ui = self.ui
        set_choices(ui.modelCombo, library_choices(_("None"), self.logic.models()))
        taken = _OPTIONS_BY_STUDY[chosen(ui.studyCombo)]
        for name, widget in self._option_widgets.items():
            widget.visible = name in taken
            if not widget.inherits("QCheckBox"):
                getattr(ui, f"{name}Caption").visible = name in taken
        ui.recipeButton.visible = "recipe" in taken
        ui.presetLabel.text = f"{sentence_case(PRESETS[chosen(ui.presetCombo)])}."

    def _fill_choices(self) -> None:
        ui = self.ui
        studies = {
            "train": _("Train a model"),
            "validate": _("Validate a model on this cohort"),
            "adapt": _("Adapt a model to this cohort"),
            "compare": _("Compare feature sets and classifiers"),
            "reliability": _("Reliability across readers"),
            "paper": _("The main paper's whole study"),
        }
        set_choices(ui.studyCombo, studies)
        set_choices(ui.recipeCombo, self._recipes, "default")
        set_choices(
            ui.schemeCombo, {"": _("As the sheet or the recipe says"), **{name: name for name in SCHEMES}}
        )
        outlines = {SEGMENTER: _("Train a segmenter, as on its tab"), GIVEN: _("Use the sheet's own")}
        set_choices(ui.outlinesCombo, outlines)
        set_choices(ui.presetCombo, {name: name for name in PRESETS})
        on_choice(ui.studyCombo, self._study_chosen)
        on_choice(ui.presetCombo, lambda _preset: self.refresh())

    def _study_chosen(self, study: str) -> None:
        """Each study starts from the recipe that it has on the command line; a file of the user's stays."""
        if chosen(self.ui.recipeCombo) in self._recipes:
            set_choices(
                self.ui.recipeCombo, self._recipes, "hybrid" if study in ("compare", "paper") else "default"
            )
        self.refresh()

    def _paths(self) -> dict[str, Any]:
        sheet = required_path(self.ui.sheetEdit, _("Choose the cohort sheet or the feature table."))
        return {"cohort": sheet, "out": required_path(self.ui.outEdit, _("Choose an output folder."))}

    def _choose_recipe_file(self) -> None:
        if path := qt.QFileDialog.getOpenFileName(self.widget, _("A recipe"), "", "*.yaml *.yml"):
            set_choices(self.ui.recipeCombo, {**self._recipes, path: Path(path).name}, path)

    def _run_study(self) -> None:
        study = chosen(self.ui.studyCombo)
        if "model" in _OPTIONS_BY_STUDY[study] and not chosen(self.ui.modelCombo):
            raise InputError(_("Choose the model. A colleague's file is added on the Models tab."))
        options = {name: _value(name, self._option_widgets[name]) for name in _OPTIONS_BY_STUDY[study]}
        options |= self._network() if study == "paper" else {}
        task = self.logic.ask(REQUESTS[study](**self._paths(), **options), wait=False)
        self.ui.openStudyButton.enabled = False
        self.activity.start(task, self._studied)

    def _studied(self, data: dict[str, Any]) -> None:
        self._report = data["report"]
        self.ui.openStudyButton.enabled = True
        self.activity.say(data["summary"], rich_text.CAUTION if data.get("warnings") else rich_text.CALM)
        if "model" in data:
            self.listing.start(
                self.logic.import_model(data["model"], wait=False), lambda _kept: self._list_models()
            )
        else:
            self._list_models()

    def _import_model(self) -> None:
        if path := qt.QFileDialog.getOpenFileName(self.widget, _("A model"), "", f"*{library.MODEL_SUFFIX}"):
            self.listing.start(self.logic.import_model(path, wait=False), lambda _kept: self._list_models())

    def _list_models(self) -> None:
        self.listing.start(self.logic.describe_models(wait=False), self._show_models)

    def _show_models(self, described: dict[str, Any]) -> None:
        self._listed = list(described)
        parts = []
        for entry, about in described.items():
            parts.append(rich_text.heading(library.display_name(entry)))
            if isinstance(about, str):
                parts.append(rich_text.boxes([about], rich_text.ALERT))
            else:
                summary = ModelSummary.from_json(about)
                cautions = " ".join(result_text.model_cautions(summary))
                parts += [
                    rich_text.boxes(filter(None, [cautions]), rich_text.CAUTION),
                    result_text.model(summary),
                ]
        self.ui.modelsLabel.text = "".join(parts)
        self.refresh()

    def _network(self) -> dict[str, Any]:
        pretrained, steps = self.ui.pretrainedEdit.currentPath or None, self.ui.stepsEdit.text.strip()
        if steps and not steps.isdecimal():
            raise InputError(_("The number of steps is '{steps}'. Give a whole number.").format(steps=steps))
        return {
            "preset": chosen(self.ui.presetCombo),
            "pretrained": pretrained,
            "steps": int(steps) if steps else None,
        }

    def _train_segmenter(self) -> None:
        task = self.logic.ask(SegmenterTrainRequest(**self._paths(), **self._network()), wait=False)
        self.segmenting.start(task, lambda data: self._keep_segmenter(data["segmenter"], {}, data["summary"]))

    def _import_results_folder(self) -> None:
        ui = self.ui
        edits = {
            "sequences": ui.sequencesEdit,
            "orientation": ui.orientationEdit,
            "label": ui.segmentLabelEdit,
        }
        if folder := qt.QFileDialog.getExistingDirectory(self.widget, _("The nnU-Net results folder")):
            self._keep_segmenter(folder, {name: _value(name, edit) for name, edit in edits.items()})

    def _import_segmenter_file(self) -> None:
        if path := qt.QFileDialog.getOpenFileName(
            self.widget, _("A segmenter"), "", f"*{library.SEGMENTER_SUFFIX}"
        ):
            self._keep_segmenter(path, {})

    def _keep_segmenter(self, path: str, options: dict[str, Any], summary: str = "") -> None:
        def show(kept: Path) -> None:
            offered = _("'{name}' is now among the segmenters of the other tabs.").format(name=kept.stem)
            self.segmenting.say(f"{summary}\n{offered}".strip())

        self.segmenting.start(self.logic.import_segmenter(path, **options, wait=False), show)


def _value(name: str, widget: Any) -> Any:
    if widget.inherits("QCheckBox"):
        return widget.checked
    text = chosen(widget) if widget.inherits("QComboBox") else widget.text.strip()
    if name == "sensitivity":
        return _shares(text) or None
    return (comma_list(text) if name in ("classes", "predictors", "sequences", "against") else text) or None


def _shares(percentages: str) -> list[float]:
    numbers = percentages.replace("%", " ").replace(",", " ").split()
    if not all(number.isdecimal() and 50 <= int(number) < 100 for number in numbers):
        message = _(
            "The sensitivity is '{text}'. Give a whole percentage from 50 to 99, or one for each step."
        )
        raise InputError(message.format(text=percentages))
    return [int(number) / 100 for number in numbers]
