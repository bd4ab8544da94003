"""The Grade panel: one lesion, from its scans to its report, in five steps."""

import slicer
from slicer.i18n import tr as _

from chondroid.contract.fields import DIAMETERS
from chondroid.contract.result import Result
from ChondroidGradingLib.actions import library
from ChondroidGradingLib.panels import rich_text
from ChondroidGradingLib.panels.grade_ahead import WorkAhead
from ChondroidGradingLib.panels.grade_callipers import CallipersSection
from ChondroidGradingLib.panels.grade_cortex import CortexSection
from ChondroidGradingLib.panels.grade_earlier import EarlierCheckSection, EarlierSection
from ChondroidGradingLib.panels.grade_fields import FieldsSection
from ChondroidGradingLib.panels.grade_options import OptionsSection
from ChondroidGradingLib.panels.grade_outline import OutlineSection
from ChondroidGradingLib.panels.grade_result import ResultSection
from ChondroidGradingLib.panels.grade_scans import ScansSection
from ChondroidGradingLib.panels.grade_steps import Step, StepBar
from ChondroidGradingLib.panels.panel import Panel, PanelHost, library_choices, on_choice, set_choices
from ChondroidGradingLib.scene import results, scans, views
from ChondroidGradingLib.scene.lesion import MODULE_NAME, NODE_CLASS, Lesion


class GradePanel(Panel):
    def __init__(self, tabs: PanelHost) -> None:
        super().__init__(tabs, "Grade", _("Grade"))
        ui = self.ui
        self.activity = self.add_activity(ui.activity, ui.gradeButton, uses_scene=True)
        self._last_lesion: Lesion | None = None
        self._lacking: tuple[str, str] | None = None  # what Grade last asked for
        self.scans = ScansSection(self)
        self.outline = OutlineSection(self)
        self.fields = FieldsSection(self)
        self.options = OptionsSection(self)
        self.result = ResultSection(self)
        self.ahead = WorkAhead(self, lambda: self.options.grading_options)
        steps = [
            Step("scans", _("Scans"), [self.scans, CallipersSection(self)]),
            Step("outline", _("Outline"), [EarlierCheckSection(self), self.outline], needs_scans=True),
            Step("cortex", _("Cortex"), [CortexSection(self)], needs_scans=True),
            Step("findings", _("Findings"), [self.fields, EarlierSection(self), self.options]),
            Step("result", _("Result"), [self.result]),
        ]
        self.steps = StepBar(ui, steps)
        self.ui = slicer.util.childWidgetVariables(self.widget)  # now with the sections' widgets
        ui.lesionSelector.addAttribute(NODE_CLASS, "ModuleName", MODULE_NAME)
        ui.lesionSelector.setNodeTypeLabel(_("lesion"), NODE_CLASS)
        ui.lesionSelector.setMRMLScene(slicer.mrmlScene)
        ui.lesionSelector.connect("nodeActivated(vtkMRMLNode*)", lambda _node: self._lesion_picked())
        ui.newLesionButton.connect("clicked()", self._start_another)
        ui.removeLesionButton.connect("clicked()", self._remove_lesion)
        ui.gradeButton.connect("clicked()", self._grade)
        on_choice(ui.modelCombo, self._choose_model)

    @property
    def lesion(self) -> Lesion | None:
        node = self.ui.lesionSelector.currentNode()
        return Lesion(node) if node else None

    def select(self, lesion: Lesion) -> None:
        self.ui.lesionSelector.setCurrentNode(lesion.node)
        self._lesion_picked()

    def open_step(self, key: str) -> None:
        self.steps.open(key)

    def exit(self) -> None:
        self.ahead.stop()
        for section in self.steps.sections:
            section.exit()

    def leave_scene(self) -> None:
        super().leave_scene()
        self.ahead.stop()
        for section in self.steps.sections:
            section.leave_scene()
        self.open_step("scans")

    def refresh(self) -> None:
        if self.lesion is None and (Lesion.all() or scans.scan_volumes()):
            self.ui.lesionSelector.setCurrentNode((Lesion.all() or [self.new_lesion()])[0].node)
        if (old := self.lesion) and scans.another_patient_has_arrived(old):
            # Or choosing it again would start yet another lesion.
            scans.pass_over_new_volumes(old)
            self.ui.lesionSelector.setCurrentNode(self.new_lesion().node)
        lesion = self.lesion
        self.ui.modelCombo.enabled = self.ui.removeLesionButton.enabled = lesion is not None
        if lesion:
            scans.guess_new_scans(lesion)
        models = library_choices(_("None: size and recommendation only"), self.logic.models())
        set_choices(self.ui.modelCombo, models, lesion.model if lesion else "")
        if lesion != self._last_lesion:
            self._last_lesion = lesion
            if lesion and results.current_result(lesion):
                self.open_step("result")
        if self._lacking and self._lacking != _lacking(lesion):
            self._lacking = None
            self.activity.say("")
        self.steps.refresh(lesion, self.activity.task is not None)
        if self.widget.visible:
            self.ahead.refresh()

    def new_lesion(self) -> Lesion:
        self.open_step("scans")
        lesion = Lesion.create()
        lesion.model = library.usual(library.MODEL_SUFFIX)
        lesion.segmenter = library.usual(library.SEGMENTER_SUFFIX)
        lesion.policy = library.usual_policy()
        return lesion

    def _start_another(self) -> None:
        self.select(self.new_lesion())

    def _lesion_picked(self) -> None:
        self.exit()
        for activity in self.activities:
            activity.say("")
        self.refresh()
        if self.lesion:
            views.show_lesion(self.lesion)

    def _remove_lesion(self) -> None:
        question = _("Remove this lesion's findings and result? Its scans and its outline stay.")
        if self.lesion and slicer.util.confirmOkCancelDisplay(question):
            self.logic.remove_lesion(self.lesion)
            self._lesion_picked()

    def _choose_model(self, model: str) -> None:
        if self.lesion:
            self.lesion.model = model
        library.make_usual(model, library.MODEL_SUFFIX)

    def _grade(self) -> None:
        lesion = self.lesion
        self._lacking = _lacking(lesion)
        if self._lacking:
            step, message = self._lacking
            self.open_step(step)
            self.activity.say(message, rich_text.CAUTION)
            return
        assert lesion

        def show(_result: Result) -> None:
            self.refresh()
            if lesion == self.lesion:
                self.open_step("result")
                views.show_lesion(lesion)

        self.exit()
        self.activity.start(self.logic.grade(lesion, wait=False, **self.options.grading_options), show)
        self.refresh()


def _lacking(lesion: Lesion | None) -> tuple[str, str] | None:
    """The step to go back to, and why. The engine would refuse too, but by naming the command line's options."""
    if lesion is None:
        return "scans", _("Load the scans first.")
    if lesion.has_callipers_alone and not lesion.fields.keys() >= set(DIAMETERS):
        return "scans", _("Type all three diameters first.")
    if lesion.scans and lesion.outline is None and not lesion.segmenter:
        return "outline", _("Outline the lesion first.")
    return None
