"""The Set-up panel: installing the engine, and checking it."""

from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from chondroid.contract.requests import DoctorRequest
from ChondroidGradingLib.engine import environment, installer, torch_builds
from ChondroidGradingLib.engine.environment import PrivateEnvironment, State
from ChondroidGradingLib.engine.tasks import Task
from ChondroidGradingLib.folders import data_folder
from ChondroidGradingLib.panels import rich_text
from ChondroidGradingLib.panels.panel import Panel, PanelHost


class SetupPanel(Panel):
    def __init__(self, tabs: PanelHost) -> None:
        super().__init__(tabs, "Setup", _("Set-up"))
        ui = self.ui
        self.activity = self.add_activity(
            ui.activity, ui.installButton, ui.checkButton, ui.weightsButton, ui.offlineSection
        )
        self.show_checks({"checks": []})
        ui.pythonEdit.currentPath = environment.existing_python()
        ui.pythonEdit.connect("currentPathChanged(QString)", self._python_changed)
        ui.wheelsEdit.connect("currentPathChanged(QString)", self.refresh)
        ui.pypiOnlyCheck.connect("toggled(bool)", self.refresh)
        self.activity.on_click(ui.installButton, self._install)
        self.activity.on_click(ui.gradeTabButton, lambda: tabs.open("grade"))
        self.activity.on_click(ui.checkButton, self._check)
        self.activity.on_click(ui.weightsButton, self._download_weights)

    def refresh(self) -> None:
        state, existing = PrivateEnvironment().state, environment.existing_python()
        text = (
            _("The engine runs in {python}").format(python=existing)
            if existing
            else environment.state_text(state)
        )
        ready, busy = bool(existing) or state is State.READY, self.activity.task is not None
        if busy and not ready:
            text = _("The engine is being installed. You can use Slicer meanwhile.")
        colours = rich_text.CALM if ready or busy else rich_text.CAUTION
        self.ui.stateLabel.text = rich_text.boxes([text], colours)
        self.ui.installButton.visible = not existing
        self.ui.gradeTabButton.visible = ready
        if self._is_offline():
            self.ui.installButton.text = _("Install from the folder")
        elif state is State.READY:
            self.ui.installButton.text = _("Install again")
        else:
            self.ui.installButton.text = _("Install (downloads {size})").format(size=self._download_size())

    def _is_offline(self) -> bool:
        folder = self.ui.wheelsEdit.currentPath
        return installer.is_offline_source(Path(folder) if folder else None)

    def _download_size(self) -> str:
        least_gb, most_gb = torch_builds.download_gb(self.ui.pypiOnlyCheck.checked)
        wording = _("about {least} GB") if least_gb == most_gb else _("{least} to {most} GB")
        return str(wording.format(least=least_gb, most=most_gb))

    def _python_changed(self, python: str) -> None:
        environment.remember_existing_python(python)
        self.show_checks({"checks": []})
        self.refresh()

    def _install(self) -> None:
        if any(activity.task for activity in self.tabs.activities):
            self.activity.say(
                _("The engine is at work in another tab. Wait, or cancel that."), rich_text.CAUTION
            )
            return
        wheels, pypi_only = self.ui.wheelsEdit.currentPath, self.ui.pypiOnlyCheck.checked
        sources = (
            _("PyPI")
            if pypi_only
            else _("PyPI, PyTorch's index, Astral or GitHub (for Python) and Hugging Face")
        )
        question = _(
            "This downloads {size} from {sources}, and installs it in {folder}, "
            "where it takes about twice that space. Continue?"
        ).format(size=self._download_size(), sources=sources, folder=data_folder())
        if self._is_offline() or slicer.util.confirmOkCancelDisplay(question):
            self.show_checks({"checks": []})
            self.ui.offlineSection.collapsed = True
            task = self.logic.install(wheels, pypi_only, wait=False)
            self.activity.start(task, lambda _nothing: self._check(), lambda _progress: self.refresh())

    def _check(self) -> None:
        self.refresh()
        self.show_checks({"checks": []})
        self.activity.start(self.logic.ask(DoctorRequest(), wait=False), self.show_checks)

    def show_checks(self, data: dict[str, Any]) -> None:
        lines = []
        for check in sorted(data["checks"], key=lambda check: check["ok"]):
            html = f"{rich_text.bold(check['title'] + ':')} {rich_text.text(check['detail'])}"
            passed = rich_text.paragraph(f"\N{CHECK MARK} {html}")
            # Cases can be measured and graded without the weights.
            colours = rich_text.CAUTION if check["name"] == "weights" else rich_text.ALERT
            lines.append(passed if check["ok"] else rich_text.box(html, colours))
        self.ui.checksLabel.text = "".join(lines)
        self.ui.checksLabel.visible = bool(lines)
        failed = [check["name"] for check in data["checks"] if not check["ok"]]
        self.ui.weightsButton.visible = "weights" in failed

    def _download_weights(self) -> None:
        steps = installer.Installer().download_weights(environment.find_python(None))
        self.logic.workers.close()  # it was told where the weights were
        self.activity.start(Task(steps), lambda _nothing: self._check())
