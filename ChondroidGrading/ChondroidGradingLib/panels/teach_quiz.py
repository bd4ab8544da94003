"""The Teach panel's course and quiz."""

from collections.abc import Callable
from pathlib import Path

import qt
from slicer.i18n import tr as _

from chondroid.contract.errors import InputError
from chondroid.contract.fields import read_fields
from chondroid.contract.lessons import (
    CARRIED_OUTLINES,
    CATEGORY_LABELS,
    MANAGEMENT_LABELS,
    MARKS,
    OUTLINE,
    RULES_IN_BRIEF,
    VISIBLE_SIGNS,
)
from chondroid.contract.signs import SIGN_LABELS
from ChondroidGradingLib.actions.lessons import Quiz, QuizCase
from ChondroidGradingLib.actions.library import TEACHING
from ChondroidGradingLib.panels import rich_text, teach_feedback
from ChondroidGradingLib.panels.lesson_panel import LessonPanel
from ChondroidGradingLib.panels.panel import (
    Widget,
    ask_save_path,
    chosen,
    library_choices,
    open_file,
    set_choices,
)
from ChondroidGradingLib.scene import learner_tools, marks, results, views
from ChondroidGradingLib.scene.lesion import Lesion

# The same for every case, so that the zoom does not hint at the lesion's size.
_FIELD_MM = 170.0


class QuizSection:
    def __init__(self, panel: LessonPanel) -> None:
        self._panel = panel
        ui = self._ui = panel.ui
        self._page = ui.jobs.widget(1)
        self.activity = panel.add_lesson_activity(ui.quizActivity)
        self.quiz: Quiz | None = None
        self.case: QuizCase | None = None
        self._measured: dict[str, float | None] = {}  # as the tools last read
        self.signs = {sign: qt.QCheckBox(SIGN_LABELS[sign]) for sign in VISIBLE_SIGNS}
        for index, check in enumerate(self.signs.values()):
            ui.signChecks.layout().addWidget(check, *divmod(index, 3))
        ui.rulesLabel.text = rich_text.small(RULES_IN_BRIEF)
        actions: list[tuple[Widget, Callable[[], None]]] = [
            (ui.courseButton, lambda: self._start(panel.logic.start_course())),
            (ui.quizButton, lambda: self._start(self._chosen_quiz())),
            (ui.courseHandoutButton, lambda: self._save_handout(panel.logic.start_course())),
            (ui.quizHandoutButton, lambda: self._save_handout(self._chosen_quiz())),
            (ui.nextCaseButton, self._next),
            (ui.summaryButton, lambda: self._turn_to(ui.summaryButton)),
            (ui.startAgainButton, lambda: self._turn_to(ui.startAgainButton)),
            (ui.rulerButton, self._start_ruler),
            (ui.protractorButton, self._place_protractor),
            (ui.answerButton, self._answer),
            (ui.saveSummaryButton, self._save_summary),
        ]
        for button, action in actions:
            self.activity.on_click(button, action)

    def refresh(self, lesion: Lesion | None) -> None:
        ui, quiz, case = self._ui, self.quiz, self.case if lesion else None
        models = [model for model in self._panel.logic.models() if model != TEACHING]
        set_choices(ui.quizModelCombo, library_choices(_("Teaching model on phantoms, else none"), models))
        count = self.case and self.case.question["count"]
        has_more = bool(quiz and not (count and quiz.number >= count))
        is_open, has_answers = bool(case and not case.marking), bool(quiz and quiz.markings)
        ui.runRow.visible = quiz is not None
        ui.nextCaseButton.visible = has_more
        ui.nextCaseButton.text = _("Skip this case") if is_open else _("Next case")
        ui.summaryButton.enabled = has_answers
        # With no case to show, a quiz that could not even begin offers its choices again.
        is_starting = ui.startAgainButton.checked or not (self.case or self.activity.task)
        ui.startGroup.visible = is_starting
        shown = None if is_starting or ui.summaryButton.checked else case
        ui.questionLabel.visible = shown is not None
        ui.questionLabel.text = teach_feedback.question(shown) if shown else ""
        ui.answerGroup.visible = bool(shown and is_open)
        ui.rulesLabel.visible = bool(shown and is_open and shown.question["part"])
        ui.markingLabel.visible = bool(shown and shown.marking)
        ui.markingLabel.text = ""
        if shown and shown.marking:
            result = results.current_result(shown.lesion)
            ui.markingLabel.text = teach_feedback.marking(shown.marking, result, self._panel.mark_links())
        is_summed = ui.summaryButton.checked or not (is_starting or is_open or self.activity.task)
        ui.summaryGroup.visible = has_answers and is_summed
        ui.scoreLabel.text = teach_feedback.summary(quiz) if quiz and has_answers else ""
        if case and is_open:
            self._follow_tools(case)

    def _chosen_quiz(self) -> Quiz:
        ui = self._ui
        return self._panel.logic.start_quiz(
            ui.seedSpin.value, ui.quizSheetEdit.currentPath, chosen(ui.quizModelCombo)
        )

    def _turn_to(self, button: Widget | None) -> None:
        """To the page of this button if it is down, and otherwise to the case."""
        for other in (self._ui.summaryButton, self._ui.startAgainButton):
            other.checked = other.checked and other is button
        if not self.activity.task:
            self.activity.say("")
        self._panel.refresh()
        self._page.verticalScrollBar().value = 0

    def _start(self, quiz: Quiz) -> None:
        self.quiz, self.case = quiz, None
        self._next()

    def _next(self) -> None:
        def ask(case: QuizCase) -> None:
            ui, self._measured = self._ui, {}
            set_choices(ui.answerCombo, {"": _("Choose a grade"), **case.question["classes"]}, "")
            set_choices(ui.bactipCombo, {"": _("Choose a category"), **CATEGORY_LABELS}, "")
            set_choices(ui.managementCombo, {"": _("Choose the management"), **MANAGEMENT_LABELS}, "")
            ui.quizLengthEdit.text = ui.quizArcEdit.text = ""
            for check in self.signs.values():
                check.checked = False
            self._show(case)
            _fill_views(case)

        if self.quiz:
            # The quiz has moved on, even if the next case never arrives.
            self._panel.logic.end_lesson()
            self.activity.start(self._panel.logic.next_case(self.quiz, wait=False), ask)
            self._turn_to(None)

    def _start_ruler(self) -> None:
        if self.case:
            learner_tools.start_ruler(self.case.lesion)
            self.activity.say(_("Click one end of the lesion on T1, and then the other."))

    def _place_protractor(self) -> None:
        if case := self.case:
            centres = {
                series: case.canal_ras_mm.get(series, case.centre_ras_mm) for series in case.lesion.scans
            }
            learner_tools.place_protractor(case.lesion, centres)
            # Where it happens to start is no measurement.
            self._measured["arc"], self._ui.quizArcEdit.text = learner_tools.arc_deg(case.lesion), ""
            self.activity.say(_("Drag the protractor's two ends until its curve spans the scalloping."))

    def _follow_tools(self, case: QuizCase) -> None:
        """A figure that was typed stays until its tool is moved."""
        readings = {
            "length": (
                self._ui.quizLengthEdit,
                learner_tools.length_mm(case.lesion, case.centre_ras_mm),
                "{:.1f}",
            ),
            "arc": (self._ui.quizArcEdit, learner_tools.arc_deg(case.lesion), "{:.0f}"),
        }
        for key, (edit, value, form) in readings.items():
            if value != self._measured.get(key):
                self._measured[key], edit.text = value, "" if value is None else form.format(value)
                if not self.activity.task:
                    self.activity.say("")

    def _answer(self) -> None:
        ui, asked = self._ui, self.case
        if not (grade := chosen(ui.answerCombo)):
            raise InputError(_("Choose a grade first."))

        def reveal(case: QuizCase) -> None:
            self._show(case)
            # The views stay where the learner left them, unless the case had to be loaded again.
            if not asked or case.lesion != asked.lesion:
                _fill_views(case)
            learner_tools.lock(case.lesion)
            marks.add_true_length(case.lesion)
            # Only a phantom has marks, and an outline would cover the signs.
            views.show_layers(case.lesion, [MARKS, *[OUTLINE, CARRIED_OUTLINES] * (not case.canal_ras_mm)])
            marks.lay_on_the_views(case.lesion)

        typed, faults = read_fields(
            {"length_mm": ui.quizLengthEdit.text, "scalloping_arc_deg": ui.quizArcEdit.text}
        )
        if faults:
            raise InputError(" ".join(faults.values()))
        task = self._panel.logic.answer(
            self.quiz,
            grade,
            [sign for sign, check in self.signs.items() if check.checked],
            length_mm=typed.ruler_mm.get("length_mm"),
            arc_deg=typed.scalloping_arc_deg,
            bactip=chosen(ui.bactipCombo) or None,
            management=chosen(ui.managementCombo) or None,
            wait=False,
        )
        self.activity.start(task, reveal)

    def _show(self, case: QuizCase) -> None:
        self.case = case
        self._panel.show(self, case.lesion)
        self._turn_to(None)

    def _save_summary(self) -> None:
        if path := ask_save_path(self._panel.widget, _("Save the summary"), "summary.pdf", (".pdf", ".html")):
            task = self._panel.logic.save_summary(self.quiz, path, self._ui.learnerEdit.text, wait=False)
            self.activity.start(task, lambda _none: self._saved(_("Saved as {path}.").format(path=path)))

    def _save_handout(self, quiz: Quiz) -> None:
        def show(files: tuple[Path, Path]) -> None:
            self._saved(_("For the class: {}\nFor the lecturer: {}").format(*files))
            open_file(files[0].parent)

        if folder := qt.QFileDialog.getExistingDirectory(
            self._panel.widget, _("Choose a folder for the handout")
        ):
            self.activity.start(self._panel.logic.save_handout(quiz, folder, wait=False), show)

    def _saved(self, message: str) -> None:
        self._panel.refresh()
        self.activity.say(message, rich_text.GOOD)


def _fill_views(case: QuizCase) -> None:
    earlier = [(volume, centre) for visit, centre in case.earlier for volume in visit.scans.values()]
    views.show_scans(case.lesion, case.centre_ras_mm, _FIELD_MM, earlier)
