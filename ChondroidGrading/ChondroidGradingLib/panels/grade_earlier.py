"""The Grade panel's earlier examinations: studies to outline, sizes from old reports, and a saved result."""

import slicer
from slicer.i18n import tr as _

from chondroid.contract.errors import InputError
from ChondroidGradingLib.panels import rich_text
from ChondroidGradingLib.panels.grade_fields import show_text
from ChondroidGradingLib.panels.grade_section import GradeHost, Section
from ChondroidGradingLib.panels.panel import chosen, on_choice, set_choices
from ChondroidGradingLib.scene import outlines, visits
from ChondroidGradingLib.scene.lesion import Lesion


class EarlierSection(Section):
    def __init__(self, panel: GradeHost) -> None:
        super().__init__(panel, "GradeEarlier")
        ui = self._ui
        ui.priorEdit.connect("currentPathChanged(QString)", self._set_prior)
        ui.earlierSizesEdit.connect("textEdited(QString)", self._set_sizes)
        ui.earlierStudiesLabel.connect("linkActivated(QString)", self._follow)
        ui.earlierSection.connect("contentsCollapsed(bool)", lambda _collapsed: self.refresh(panel.lesion))
        on_choice(ui.earlierStudyCombo, lambda _study: self.refresh(panel.lesion))
        panel.activity.on_click(ui.addEarlierButton, self._add_study)

    def refresh(self, lesion: Lesion | None) -> None:
        ui = self._ui
        show_text(ui.earlierSizesEdit, lesion.fields.get("earlier_sizes", "") if lesion else "")
        if ui.priorEdit.currentPath != (prior := self._last_prior(lesion)):
            ui.priorEdit.currentPath = prior
        earlier = lesion.earlier if lesion else []
        ui.earlierStudiesLabel.text = "<br>".join(map(_study_line, earlier))
        ui.earlierStudiesLabel.visible = bool(earlier)
        is_used = bool(earlier or prior or ui.earlierSizesEdit.text)
        ui.earlierSection.text = _("Earlier examinations") + " \N{CHECK MARK}" * is_used
        if not ui.earlierSection.collapsed:  # asking the database takes a moment
            studies = visits.candidates(lesion) if lesion else {}
            # None is chosen for the reader, since a file that is not DICOM may be anyone's.
            set_choices(
                ui.earlierStudyCombo, {"": _("Choose a scan") if studies else _("None found"), **studies}
            )
            ui.addEarlierButton.enabled = (
                bool(chosen(ui.earlierStudyCombo)) and self._panel.activity.task is None
            )

    def _add_study(self) -> None:
        if (lesion := self._panel.lesion) is None:
            return
        if lesion.outline is None:
            raise InputError(_("Outline the lesion on today's scan first."))

        def show(earlier: Lesion) -> None:
            self._open(earlier)
            doubts = outlines.open_doubts(earlier.outline) if earlier.outline else []
            self._panel.activity.say(" ".join(doubts), rich_text.CAUTION)

        choice = chosen(self._ui.earlierStudyCombo)
        study = slicer.mrmlScene.GetNodeByID(choice) or choice
        self._panel.activity.start(self._panel.logic.add_earlier_study(lesion, study, wait=False), show)

    def _follow(self, link: str) -> None:
        verb, _colon, node_id = link.partition(":")
        earlier = Lesion(slicer.mrmlScene.GetNodeByID(node_id))
        if verb == "open":
            self._open(earlier)
        elif lesion := self._panel.lesion:
            lesion.earlier = [other for other in lesion.earlier if other != earlier]

    def _open(self, earlier: Lesion) -> None:
        self._panel.select(earlier)
        self._panel.open_step("outline")

    def _set_prior(self, path: str) -> None:
        if (lesion := self._panel.lesion) and path != self._last_prior(lesion):
            lesion.prior = path

    def _set_sizes(self, text: str) -> None:
        if self._panel.lesion:
            self._panel.lesion.set_field("earlier_sizes", text.strip())

    @staticmethod
    def _last_prior(lesion: Lesion | None) -> str:
        """A script may have given several."""
        return lesion.priors[-1] if lesion and lesion.priors else ""


class EarlierCheckSection(Section):
    """Shown on a lesion that is another's earlier visit."""

    def __init__(self, panel: GradeHost) -> None:
        super().__init__(panel, "GradeEarlierCheck")
        self._ui.earlierCheckedButton.connect("clicked()", self._back_to_today)

    def refresh(self, lesion: Lesion | None) -> None:
        self._ui.earlierCheckedButton.visible = bool(lesion and lesion.outline and visits.later_of(lesion))

    def _back_to_today(self) -> None:
        if (earlier := self._panel.lesion) and (today := visits.later_of(earlier)):
            self._panel.logic.confirm_outline(earlier)
            self._panel.select(today)
            self._panel.open_step("findings")


def _study_line(earlier: Lesion) -> str:
    state = _("outline checked") if visits.is_checked(earlier) else _("outline to check")
    links = (rich_text.link(label, f"{verb}:{earlier.node.GetID()}") for verb, label in _verbs().items())
    return f"{rich_text.text(earlier.case_id)}: {rich_text.text(state)} &nbsp; {' &nbsp; '.join(links)}"


def _verbs() -> dict[str, str]:
    return {"open": _("Open"), "drop": _("Leave out")}
