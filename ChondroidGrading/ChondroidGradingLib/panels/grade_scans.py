"""The Grade panel's list of loaded volumes, each with its sequence."""

import functools

import qt
import slicer
from slicer.i18n import tr as _

from chondroid.contract.sequences import ALL_SERIES, SEQUENCES, series_label
from ChondroidGradingLib.panels import rich_text
from ChondroidGradingLib.panels.detour import Detour
from ChondroidGradingLib.panels.grade_section import GradeHost, Section
from ChondroidGradingLib.panels.panel import Widget, on_choice, set_choices
from ChondroidGradingLib.scene import scans, views
from ChondroidGradingLib.scene.guesses import VolumeGuess, guess_volumes
from ChondroidGradingLib.scene.lesion import Lesion


class ScansSection(Section):
    needs_lesion = False

    def __init__(self, panel: GradeHost) -> None:
        super().__init__(panel, "GradeScans")
        ui = self._ui
        self.loading = panel.add_activity(ui.teachingActivity, ui.teachingButton, uses_scene=True)
        self._dicom = Detour("DICOM")
        ui.dicomButton.connect("clicked()", self._dicom.go)
        ui.filesButton.connect("clicked()", lambda: slicer.util.openAddDataDialog())
        ui.teachingButton.connect("clicked()", self.load_teaching_case)
        self.rows: list[tuple[Widget, Widget]] = []  # a label and a combo box; spare ones are hidden
        self._volume_ids: list[str] = []
        self._guesses: dict[str, VolumeGuess] = {}
        self._choices = {
            "": _("Not used"),
            **{series: series_label(series) for series in (*SEQUENCES, *ALL_SERIES)},
        }

    def load_teaching_case(self) -> None:
        self.loading.start(self._panel.logic.load_teaching_case(wait=False), self._panel.select)

    def next_task(self, lesion: Lesion) -> str:
        return "" if lesion.scans or lesion.has_callipers_alone else str(_("say which sequence each scan is"))

    def refresh(self, lesion: Lesion | None) -> None:
        assigned = {volume.GetID(): series for series, volume in lesion.scans.items()} if lesion else {}
        volumes = scans.scan_volumes() if lesion else []
        volume_ids = [volume.GetID() for volume in volumes]
        if volume_ids != self._volume_ids:  # each header is asked of the database
            self._volume_ids, self._guesses = volume_ids, guess_volumes(volumes)
        doubts = {
            key: guess.doubt for key, guess in self._guesses.items() if guess.doubt and key not in assigned
        }
        while len(self.rows) < len(volumes):
            self._add_row()
        for index, (label, combo) in enumerate(self.rows):
            label.visible = combo.visible = index < len(volumes)
        for volume, (label, combo) in zip(volumes, self.rows, strict=False):
            doubt = doubts.get(volume.GetID())
            folder = scans.folder_name(volume)
            label.text = rich_text.link(volume.GetName(), "show") + rich_text.text(f" in {folder}") * bool(
                folder
            )
            label.toolTip = rich_text.paragraph(rich_text.text(volume.GetName()))
            combo.toolTip = rich_text.paragraph(rich_text.text(doubt)) if doubt else ""
            choices = self._choices | {"": _("Unsure: not used")} if doubt else self._choices
            set_choices(combo, choices, assigned.get(volume.GetID(), ""))
        self._ui.scansLabel.text = (
            _("Check which sequence each scan is. Click a name to see that scan.")
            if volumes
            else _("Load a patient's scans, or try the teaching case.")
        )
        self._ui.teachingButton.visible = not assigned

    def _add_row(self) -> None:
        index = len(self.rows)
        label, combo = qt.QLabel(), qt.QComboBox()
        label.textFormat = qt.Qt.RichText
        label.connect("linkActivated(QString)", lambda: self._show(index))
        # A long series description must not widen Slicer's panel.
        label.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Preferred)
        # Its choices come after it is first shown, when Qt would otherwise fix its width.
        combo.sizeAdjustPolicy = qt.QComboBox.AdjustToContents
        on_choice(combo, functools.partial(self._assign, index))
        grid = self._ui.scanRows.layout()
        grid.addWidget(label, index, 0)
        grid.addWidget(combo, index, 1)
        grid.setColumnStretch(0, 1)
        self.rows.append((label, combo))

    def _show(self, index: int) -> None:
        if volume := slicer.mrmlScene.GetNodeByID(self._volume_ids[index]):
            views.show_volume(volume)

    def _assign(self, index: int, series: str) -> None:
        volume = slicer.mrmlScene.GetNodeByID(self._volume_ids[index])
        if self._panel.lesion and volume:
            scans.assign(self._panel.lesion, volume, series)
            self._panel.refresh()
