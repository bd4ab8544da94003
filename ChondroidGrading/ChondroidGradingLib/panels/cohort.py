"""The Cohort panel: checking and grading a sheet, and building one case by case."""

from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from chondroid.contract.errors import InputError
from chondroid.contract.grades import CHONDROID_CLASSES, GRADE_SOURCES, class_label
from chondroid.contract.progress import Progress
from chondroid.contract.requests import BatchRequest, ScanRequest
from chondroid.contract.sequences import series_label
from ChondroidGradingLib.actions import cohorts, library
from ChondroidGradingLib.panels import result_text, rich_text
from ChondroidGradingLib.panels.panel import (
    Panel,
    PanelHost,
    ask_save_path,
    chosen,
    library_choices,
    open_file,
    required_path,
    scroll_each_page,
    set_choices,
)
from ChondroidGradingLib.scene.lesion import Lesion

_MOST_LINES = 30
_STATUS_PIXELS = 80


class CohortPanel(Panel):
    def __init__(self, tabs: PanelHost) -> None:
        super().__init__(tabs, "Cohort", _("Cohort"))
        ui = self.ui
        scroll_each_page(ui.jobs)
        self.checking = self.add_activity(ui.sheetActivity, ui.checkButton, ui.scanButton)
        self.activity = self.add_activity(ui.activity, ui.runButton, ui.sheetGroup)
        self.opening = self.add_activity(ui.rowActivity, ui.openRowButton, uses_scene=True)
        self.adding = self.add_activity(ui.addActivity, ui.addButton, uses_scene=True)
        self._rows: dict[str, cohorts.Row] = {}  # by case id, in the table's order
        self._finished: set[str] = set()
        self._pending: set[str] = set()
        self._out, self._model = Path(), ""  # of the run that the table shows
        self._lesion_to_add: Lesion | None = None
        self._patient_to_add: str | None = None
        self._show_sheet({"problems": [], "notes": [], "rows": []})
        set_choices(
            ui.knownGradeCombo,
            {"": _("Not known"), **{name: class_label(name) for name in CHONDROID_CLASSES}},
        )
        set_choices(
            ui.gradeSourceCombo, {"": _("Not given"), **{name: name.capitalize() for name in GRADE_SOURCES}}
        )
        ui.sheetEdit.connect("currentPathChanged(QString)", self._sheet_changed)
        ui.casesTable.connect("cellDoubleClicked(int,int)", lambda: self.opening.attempt(self._open_row))
        self.checking.on_click(ui.checkButton, self._check)
        self.checking.on_click(ui.scanButton, self._scan)
        self.activity.on_click(ui.runButton, self._run)
        self.opening.on_click(ui.openRowButton, self._open_row)
        self.adding.on_click(ui.addButton, self._add)
        ui.newSheetButton.connect("clicked()", self._start_sheet)
        ui.openResultsButton.connect("clicked()", lambda: open_file(self._out / "results.csv"))

    def refresh(self) -> None:
        ui = self.ui
        set_choices(
            ui.modelCombo, library_choices(_("None: size and recommendation only"), self.logic.models())
        )
        set_choices(ui.segmenterCombo, library_choices(_("None"), self.logic.segmenters()))
        while self._pending and self.activity.task is None:
            case_id = self._pending.pop()
            self._show_row(list(self._rows).index(case_id), case_id, _("Stopped"), _("Run again to resume."))
        lesion = self.tabs.panels["grade"].lesion
        patient = lesion.patient_key if lesion else None
        if (lesion, patient) != (self._lesion_to_add, self._patient_to_add):
            # One patient's grade must not be left standing for the next.
            self._lesion_to_add, self._patient_to_add = lesion, patient
            ui.knownGradeCombo.currentIndex = ui.gradeSourceCombo.currentIndex = 0
            ui.readerEdit.text = ""
            self.adding.say("")
        if lesion and lesion.scans:
            scans = ", ".join(map(series_label, lesion.scans))
            about = _("{case} ({scans}) is stored with its outline and findings, and no name or birth date.")
            ui.addLabel.text = about.format(case=lesion.case_id, scans=scans)
        else:
            ui.addLabel.text = _("Outline a lesion in the Grade tab first.")

    def _sheet(self) -> Path:
        return required_path(self.ui.sheetEdit, _("Choose the cohort sheet."))

    def _sheet_changed(self, path: str) -> None:
        self.checking.cancel()
        self.checking.say("")
        self._show_sheet({"problems": [], "notes": [], "rows": []})
        if Path(path).is_file():
            self._check()

    def _check(self) -> None:
        self.checking.start(self.logic.check_cohort(self._sheet(), wait=False), self._show_sheet)

    def _show_sheet(self, checked: dict[str, Any]) -> None:
        problems, notes, rows = checked["problems"], checked["notes"], checked["rows"]
        title = _("Rows: {rows}. Problems: {problems}.").format(rows=len(rows), problems=len(problems))
        lines = [*problems, *notes]
        more = _("And {count} more; 'chondroid check' lists all.").format(count=len(lines) - _MOST_LINES)
        html = rich_text.bold(title) + rich_text.paragraphs(
            lines[:_MOST_LINES] + [more] * (len(lines) > _MOST_LINES)
        )
        self.ui.problemsLabel.text = rich_text.box(html, rich_text.CAUTION if problems else rich_text.CALM)
        self.ui.problemsLabel.visible = bool(rows or lines)
        self.ui.openResultsButton.enabled = False
        self._rows, self._finished, self._pending = {row["case_id"]: row for row in rows}, set(), set()
        self.ui.casesTable.rowCount = len(rows)
        for index, row in enumerate(rows):
            self._show_row(
                index, row["case_id"], _("Problem") if row["problems"] else "", " ".join(row["problems"])
            )
        self.ui.casesTable.resizeColumnToContents(0)
        self.ui.casesTable.setColumnWidth(1, _STATUS_PIXELS)

    def _show_row(self, index: int, *cells: str) -> None:
        for column, text in enumerate(cells):
            item = qt.QTableWidgetItem(text)
            item.setToolTip(rich_text.paragraphs([text] if text else []))
            self.ui.casesTable.setItem(index, column, item)
        self.ui.casesTable.resizeRowToContents(index)

    def _ask_new_sheet(self) -> Path | None:
        return ask_save_path(self.widget, _("The new sheet"), "cohort.csv", [".csv"])

    def _start_sheet(self) -> None:
        if sheet := self._ask_new_sheet():
            self.ui.sheetEdit.currentPath = str(sheet)
            self.adding.say(_("Cases will be added to {sheet}").format(sheet=sheet))

    def _scan(self) -> None:
        folder = qt.QFileDialog.getExistingDirectory(self.widget, _("The DICOM export"))
        sheet = folder and self._ask_new_sheet()

        def show(data: dict[str, Any]) -> None:
            self.ui.sheetEdit.currentPath = data["cohort"]
            self.activity.say(data["summary"], rich_text.CAUTION if data["unsure"] else rich_text.CALM)

        if sheet:
            self.checking.start(
                self.logic.ask(ScanRequest(folder=Path(folder), out=Path(sheet)), wait=False), show
            )

    def _run(self) -> None:
        sheet, out = self._sheet(), required_path(self.ui.outEdit, _("Choose a folder for the results."))
        model = chosen(self.ui.modelCombo)
        segmenter = chosen(self.ui.segmenterCombo)
        policy = Path(usual) if (usual := library.usual_policy()) else None
        request = BatchRequest(
            cohort=sheet, model=model or None, segmenter=segmenter or None, policy=policy, out=out
        )

        def run_checked(checked: dict[str, Any]) -> None:
            self._show_sheet(checked)
            self._out, self._model, self._pending = out, model, set(self._rows)
            for index, case_id in enumerate(self._rows):
                self._show_row(index, case_id, _("Pending"))
            self.activity.start(self.logic.ask(request, wait=False), self._ran, self._show_case)

        # The sheet may have been edited since it was last read.
        self.checking.cancel()
        self.checking.say("")
        self.activity.start(self.logic.check_cohort(sheet, wait=False), run_checked)

    def _show_case(self, progress: Progress) -> None:
        if progress.case_id not in self._rows:
            return
        index = list(self._rows).index(progress.case_id)
        if progress.status is None:
            self._show_row(index, progress.case_id, _("Running"))
            return
        statuses = {"graded": _("Graded"), "not_graded": _("Not graded")}
        self._pending.discard(progress.case_id)
        found = cohorts.find_result(self._out, progress.case_id)
        if found:
            self._finished.add(progress.case_id)
        status = statuses.get(progress.status, _("Failed"))
        self._show_row(index, progress.case_id, status, result_text.headline(found[1]) if found else "")

    def _ran(self, data: dict[str, Any]) -> None:
        any_failed = any(case["status"] == "failed" for case in data["cases"])
        self.activity.say(
            data["summary"], rich_text.CAUTION if any_failed or data["warnings"] else rich_text.CALM
        )
        self.ui.openResultsButton.enabled = True

    def _open_row(self) -> None:
        index = self.ui.casesTable.currentRow()
        row = list(self._rows.values())[index] if index >= 0 else None
        if row is None or row["case_id"] not in self._finished:
            self.opening.say(_("Select a row that has finished."), rich_text.CAUTION)
            return
        task = self.logic.open_row(row, self._out, self._model, wait=False)
        self.opening.start(task, self._show_opened)

    def _show_opened(self, lesion: Lesion) -> None:
        self.tabs.panels["grade"].select(lesion)
        self.tabs.open("grade").open_step("result")

    def _add(self) -> None:
        ui = self.ui
        self.refresh()
        if self._lesion_to_add is None:
            return
        sheet = required_path(ui.sheetEdit, _("Choose the cohort sheet above, or start a new one."))
        if bool(chosen(ui.knownGradeCombo)) != bool(chosen(ui.gradeSourceCombo)):
            raise InputError(_("Choose both the known grade and what it is known from, or neither."))

        def show(data: dict[str, Any]) -> None:
            self.adding.say(data["summary"])
            if self.activity.task is None:
                self._check()

        task = self.logic.add_to_cohort(
            self._lesion_to_add,
            sheet,
            grade=chosen(ui.knownGradeCombo),
            grade_source=chosen(ui.gradeSourceCombo),
            centre=ui.centreEdit.text.strip(),
            reader=ui.readerEdit.text.strip(),
            wait=False,
        )
        self.adding.start(task, show)
