"""The Grade panel's facts about the patient, and its checklist of signs."""

import functools
import math
from collections.abc import Callable, Mapping

import qt
from slicer.i18n import tr as _

from chondroid.contract.signs import (
    ABSENT_AT_A_GLANCE,
    CHECKLIST_LABELS,
    EXCLUSION_LABELS,
    SIGN_LABELS,
    SIGN_MEANINGS,
)
from chondroid.contract.sites import SITES, site_label
from chondroid.contract.thresholds import AGGRESSIVE_SIGNS
from ChondroidGradingLib.panels import rich_text
from ChondroidGradingLib.panels.grade_section import GradeHost, Section
from ChondroidGradingLib.panels.panel import Widget, on_choice, set_choices
from ChondroidGradingLib.scene import views
from ChondroidGradingLib.scene.lesion import Lesion

_ANSWERS = ("yes", "no", "")  # in the order of the checklist's columns
_GUTTER_PIXELS, _ANSWER_PIXELS = 10, 22


class FieldsSection(Section):
    def __init__(self, panel: GradeHost) -> None:
        super().__init__(panel, "GradeFields")
        ui = self._ui
        self._edits = {"age": ui.ageEdit, "exam_date": ui.dateEdit, "scalloping_arc_deg": ui.arcEdit}
        self._combos = {
            "sex": (ui.sexCombo, {"F": _("Female"), "M": _("Male")}),
            "side": (ui.sideCombo, {"left": _("Left"), "right": _("Right"), "midline": _("Midline")}),
            "site": (ui.siteCombo, {site: site_label(site).capitalize() for site in SITES}),
        }
        for key, edit in self._edits.items():
            self._on_typing(edit, functools.partial(self._set_field, key))
        for key, (combo, _choices) in self._combos.items():
            on_choice(combo, functools.partial(self._set_field, key))
        self._on_typing(ui.patientEdit, self._set_patient_id)
        ui.restAbsentButton.connect("clicked()", self._mark_the_rest_absent)
        self.signs = {
            **self._add_signs(SIGN_LABELS, _("Signs")),
            **self._add_signs(EXCLUSION_LABELS, _("Prevents grading")),
        }

    def enter(self) -> None:
        if lesion := self._panel.lesion:
            views.return_to_lesion(lesion)

    def refresh(self, lesion: Lesion | None) -> None:
        fields = lesion.fields if lesion else {}
        for key, edit in self._edits.items():
            show_text(edit, fields.get(key, ""))
        for key, (combo, choices) in self._combos.items():
            set_choices(combo, {"": _("Not given"), **choices}, fields.get(key, ""))
        for key, buttons in self.signs.items():
            (buttons.get(fields.get(key, "")) or buttons[""]).checked = True
        show_text(self._ui.patientEdit, lesion.patient_id if lesion else "")

    def next_task(self, lesion: Lesion) -> str:
        fields = lesion.fields
        wanted = {"age": _("age"), "site": _("site"), "scalloping_arc_deg": _("arc of scalloping")}
        missing = [name for key, name in wanted.items() if key not in fields]
        missing += [_("signs")] * any(key not in fields for key in AGGRESSIVE_SIGNS)
        return str(_("enter the {fields}").format(fields=", ".join(missing))) if missing else ""

    def _add_signs(self, labels: Mapping[str, str], title: str) -> dict[str, dict[str, Widget]]:
        """In two columns, under a title and the captions of the answers."""
        grid = self._ui.signRows.layout()
        top, depth = grid.rowCount(), math.ceil(len(labels) / 2)
        lefts = (0, len(_ANSWERS) + 2)
        grid.addWidget(qt.QLabel(rich_text.bold(title)), top, 0)
        grid.setColumnMinimumWidth(lefts[1] - 1, _GUTTER_PIXELS)
        for left in lefts:
            grid.setColumnStretch(left, 1)
            for column, caption in enumerate((_("Yes"), _("No"), "?"), start=left + 1):
                grid.addWidget(qt.QLabel(caption), top, column, qt.Qt.AlignHCenter)
                grid.setColumnMinimumWidth(column, _ANSWER_PIXELS)
        return {
            key: self._add_sign(key, top + 1 + index % depth, lefts[index // depth])
            for index, key in enumerate(labels)
        }

    def _add_sign(self, key: str, row: int, left: int) -> dict[str, Widget]:
        rows = self._ui.signRows
        label = qt.QLabel(CHECKLIST_LABELS[key])
        label.toolTip = SIGN_MEANINGS[key]
        rows.layout().addWidget(label, row, left)
        group = qt.QButtonGroup(rows)
        buttons = {answer: qt.QRadioButton() for answer in _ANSWERS}
        meanings = dict(zip(_ANSWERS, (_("Present"), _("Absent"), _("Not assessed")), strict=True))
        for column, (answer, button) in enumerate(buttons.items(), start=left + 1):
            button.accessibleName = button.toolTip = f"{CHECKLIST_LABELS[key]}: {meanings[answer]}"
            button.connect("clicked()", functools.partial(self._set_field, key, answer))
            group.addButton(button)
            rows.layout().addWidget(button, row, column, qt.Qt.AlignHCenter)
        return buttons

    def _on_typing(self, edit: Widget, action: Callable[[str], None]) -> None:
        edit.connect("textEdited(QString)", lambda text: action(text.strip()))

    def _set_patient_id(self, code: str) -> None:
        if self._panel.lesion:
            self._panel.lesion.patient_id = code

    def _mark_the_rest_absent(self) -> None:
        if lesion := self._panel.lesion:
            lesion.fields = {**dict.fromkeys(ABSENT_AT_A_GLANCE, "no"), **lesion.fields}

    def _set_field(self, key: str, text: str) -> None:
        if self._panel.lesion:
            self._panel.lesion.set_field(key, text)


def show_text(edit: Widget, text: str) -> None:
    """Setting the same text again would move the cursor of someone who is typing."""
    if edit.text.strip() != text:
        edit.text = text
