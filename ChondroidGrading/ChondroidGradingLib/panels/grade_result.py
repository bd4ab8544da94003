"""The Grade panel's result, and what can be done with it."""

import functools
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from chondroid.contract.errors import InputError
from chondroid.contract.result import Result
from ChondroidGradingLib.actions import library, signing, slicer_radiomics
from ChondroidGradingLib.engine.workers import new_session_folder
from ChondroidGradingLib.panels import result_text, rich_text
from ChondroidGradingLib.panels.grade_section import GradeHost, Section
from ChondroidGradingLib.panels.panel import ask_save_path, open_file
from ChondroidGradingLib.scene import results, views
from ChondroidGradingLib.scene.lesion import Lesion

_READER_SETTING = "ChondroidGrading/Reader"


class ResultSection(Section):
    def __init__(self, panel: GradeHost) -> None:
        super().__init__(panel, "GradeResult")
        ui = self._ui
        self._shown: Result | None = None
        self._opened_reports: Path | None = None
        ui.resultSection.visible = False
        actions = {
            "openReportButton": self._open_report,
            "saveReportButton": self._save_report,
            "saveAllButton": self._save_all,
            "copyButton": self._copy_paragraph,
            "toDicomButton": self._add_to_dicom_database,
            "showButton": views.show_lesion,
            "radiomicsButton": self._run_slicer_radiomics,
        }
        for name, action in actions.items():
            getattr(ui, name).connect("clicked()", functools.partial(self._with_result, action))
        self._patient_edits = {
            "patient_name": ui.patientNameEdit,
            "patient_number": ui.patientNumberEdit,
            "accession": ui.accessionEdit,
        }
        self._named: object = None  # the lesion and scans that those were typed for
        ui.identifyCheck.connect("clicked()", self._show_naming)
        self._show_naming()
        ui.reportReaderEdit.text = str(qt.QSettings().value(_READER_SETTING) or "")
        ui.reportReaderEdit.connect(
            "textEdited(QString)", lambda name: qt.QSettings().setValue(_READER_SETTING, name)
        )

    def refresh(self, lesion: Lesion | None) -> None:
        result = results.current_result(lesion) if lesion else None
        if (whose := lesion and (lesion, lesion.patient_key, lesion.scans)) != self._named:
            self._named = whose
            self._forget_names()
        if result == self._shown:
            return
        if self._shown and result is None:
            self._panel.activity.say("")  # "Saved" was said of a result that no longer holds
        self._shown = result
        self._ui.finalCheck.checked = False  # what was signed is no longer what is shown
        is_dicom = bool(result and lesion and signing.dicom_sources(lesion))
        self._ui.toDicomButton.enabled = is_dicom
        self._ui.patientNameEdit.placeholderText = _("from DICOM") if is_dicom else _("patient")
        self._ui.resultSection.visible = result is not None
        self._ui.noResultLabel.visible = result is None
        self._ui.resultLabel.text = result_text.summary(result) if result else ""
        self._ui.whyLabel.text = result_text.explanation(result) if result else ""
        self._ui.whySection.visible = bool(result and result.explanation)
        self._ui.radiomicsButton.visible = slicer_radiomics.is_installed()

    def next_task(self, lesion: Lesion) -> str:
        return "" if self._shown else str(_("press Grade"))

    def leave_scene(self) -> None:
        if self._opened_reports:
            shutil.rmtree(self._opened_reports, ignore_errors=True)
        self._opened_reports = None

    def _with_result(self, action: Callable[[Lesion], None]) -> None:
        lesion = self._panel.lesion
        self.refresh(lesion)
        if lesion and self._shown:
            self._panel.activity.attempt(lambda: action(lesion))

    def _open_report(self, lesion: Lesion) -> None:
        self._opened_reports = self._opened_reports or new_session_folder()
        # A new name each time, so that a browser cannot show an earlier report.
        path = self._opened_reports / f"report-{uuid.uuid4().hex[:8]}.html"

        def show() -> None:
            open_file(path)
            self._panel.activity.say(
                _("The report opens in your web browser. If none opens, press Save report.")
            )

        self._write_report(lesion, path, show)

    def _save_report(self, lesion: Lesion) -> None:
        suggested = f"{library.file_name(lesion.case_id)}.pdf"
        if path := ask_save_path(self.widget, _("Save the report"), suggested, [".pdf", ".html"]):
            self._write_report(
                lesion, path, lambda: self._panel.activity.say(_("Saved {path}").format(path=path))
            )

    def _write_report(self, lesion: Lesion, path: Path, then: Callable[[], None]) -> None:
        ui, logic = self._ui, self._panel.logic
        if not (ui.identifyCheck.checked or ui.finalCheck.checked):
            logic.save_report(lesion, path)
            then()
            return
        names = {
            key: edit.text.strip() for key, edit in self._patient_edits.items() if ui.identifyCheck.checked
        }
        if names and not any(names.values()) and not signing.dicom_sources(lesion):
            raise InputError(_("These scans are not DICOM, so type the patient's name beside Name."))
        if not self._may_be_signed():
            return
        task = logic.save_report(
            lesion, path, identify=ui.identifyCheck.checked, **names, **self._reader(), wait=False
        )
        self._panel.activity.start(task, lambda _nothing: then())

    def _may_be_signed(self) -> bool:
        measured = self._shown.measurements if self._shown else None
        if not (self._ui.finalCheck.checked and measured and measured.doubted):
            return True
        question = _(
            "The outline is still in doubt, so the sizes may be wrong. Make the report final anyway?"
        )
        return bool(slicer.util.confirmOkCancelDisplay(question))

    def _reader(self) -> dict[str, Any]:
        return {"reader": self._ui.reportReaderEdit.text.strip(), "final": self._ui.finalCheck.checked}

    def _add_to_dicom_database(self, lesion: Lesion) -> None:
        activity, reader = self._panel.activity, self._reader()

        def say(added: dict[str, list[str]]) -> None:
            state = _("final") if reader["final"] else _("draft")
            done = _("The {state} report is in the DICOM database. Send it from the DICOM module.")
            tone = rich_text.CAUTION if added["warnings"] else rich_text.GOOD
            activity.say(" ".join([done.format(state=state), *added["warnings"]]), tone)

        if self._may_be_signed():
            activity.start(self._panel.logic.add_to_dicom_database(lesion, **reader, wait=False), say)

    def _show_naming(self) -> None:
        for edit in self._patient_edits.values():
            edit.enabled = self._ui.identifyCheck.checked

    def _forget_names(self) -> None:
        """One patient's name must never stand on another's report."""
        self._ui.identifyCheck.checked = False
        for edit in self._patient_edits.values():
            edit.text = ""
        self._show_naming()

    def _save_all(self, lesion: Lesion) -> None:
        if parent := qt.QFileDialog.getExistingDirectory(
            self.widget, _("Choose where to put the result's folder")
        ):
            words = (lesion.patient_id, lesion.case_id, lesion.fields.get("exam_date", ""))
            name = library.file_name(" ".join(filter(None, words)))
            folder = next(path for path in library.numbered(Path(parent), name, "") if not path.exists())
            self._panel.logic.save_result(lesion, folder)
            self._panel.activity.say(_("Saved {path}").format(path=folder))

    def _copy_paragraph(self, _lesion: Lesion) -> None:
        if self._shown:
            qt.QApplication.clipboard().setText(self._shown.paragraph)
            self._panel.activity.say(_("The text is on the clipboard."))

    def _run_slicer_radiomics(self, lesion: Lesion) -> None:
        activity = self._panel.activity
        done = _("The table is in the lesion's folder, in the Data module.")
        activity.start(
            self._panel.logic.slicer_radiomics_table(lesion, wait=False), lambda _table: activity.say(done)
        )
