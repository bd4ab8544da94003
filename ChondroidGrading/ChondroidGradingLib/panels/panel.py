"""What every tab is made of. To add one, subclass `Panel`, give it a .ui file, and list it in `tabs.PANELS`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import qt
import slicer
from slicer.i18n import tr as _

from chondroid.contract.errors import ChondroidError, InputError
from chondroid.contract.progress import Listener, Progress
from chondroid.contract.prompts import as_point
from ChondroidGradingLib.actions import library
from ChondroidGradingLib.engine.tasks import POLL_SECONDS, Task
from ChondroidGradingLib.folders import RESOURCES
from ChondroidGradingLib.logic import Logic
from ChondroidGradingLib.panels import rich_text
from ChondroidGradingLib.scene import views

Widget = Any
_LAYOUT_MS = 50


def load_ui(name: str) -> tuple[Widget, Any]:
    widget = slicer.util.loadUI(str(RESOURCES / "UI" / f"{name}.ui"))
    ui = slicer.util.childWidgetVariables(widget)
    for child in vars(ui).values():
        # When a button with the focus is disabled or hidden, Qt scrolls to wherever the focus goes next.
        if child.inherits("QPushButton"):
            child.focusPolicy = qt.Qt.TabFocus
        elif child.inherits("ctkCollapsibleButton"):
            child.collapsedHeight = 0
    return widget, ui


def scrolling(widget: Widget) -> Widget:
    """It takes the height that there is, so Slicer's own panel never scrolls, nor has a height to remember."""
    area = qt.QScrollArea()
    area.frameShape = qt.QFrame.NoFrame
    area.widgetResizable = True
    area.setSizePolicy(qt.QSizePolicy.Preferred, qt.QSizePolicy.Ignored)
    area.setWidget(widget)
    # Slicer makes its panel as narrow as the module allows.
    area.minimumWidth = widget.minimumSizeHint.width() + area.verticalScrollBar().sizeHint.width()
    for child in slicer.util.findChildren(widget):
        if child.inherits("ctkCollapsibleButton"):
            _reveal_when_opened(child, area)
    return area


def _reveal_when_opened(section: Widget, area: Widget) -> None:
    """On a small screen it opens below the edge, and would seem to hold nothing."""

    def reveal() -> None:
        # Qt would centre one that does not fit, and so hide its start.
        if not section.collapsed and section.height <= area.viewport().height:
            area.ensureWidgetVisible(section, 0, 0)

    once_laid_out = qt.QTimer(area)
    once_laid_out.setSingleShot(True)
    once_laid_out.connect("timeout()", reveal)
    section.connect("contentsCollapsed(bool)", lambda _collapsed: once_laid_out.start(_LAYOUT_MS))


def scroll_each_page(tabs: Widget) -> None:
    pages = [(tabs.widget(index), tabs.tabText(index)) for index in range(tabs.count)]
    tabs.clear()
    for page, title in pages:
        tabs.addTab(scrolling(page), title)


class Activity:
    """One task at a time, with its progress, its Cancel button and its last message.

    `on_stop` is called when a task has failed or the user has cancelled it.
    """

    def __init__(
        self, slot: Widget, buttons: Sequence[Widget], uses_scene: bool, on_stop: Callable[[], None]
    ) -> None:
        self._on_stop = on_stop
        self.uses_scene = uses_scene
        self.task: Task | None = None
        self._slot = slot
        self._buttons = buttons
        self._widget, self.ui = load_ui("Activity")
        slot.layout().addWidget(self._widget)
        self.ui.cancelButton.connect("clicked()", self._cancel_clicked)
        self.ui.messageLabel.connect(
            "linkActivated(QString)", lambda place: views.show_place(as_point(place))
        )
        self._timer = qt.QTimer()
        # Restarted after each step, so that a step which shows a dialog is not entered twice.
        self._timer.setSingleShot(True)
        self._timer.interval = int(1000 * POLL_SECONDS)
        self._timer.connect("timeout()", self._poll)
        self.say("")

    def start(self, task: Task, on_done: Callable[[Any], None], on_progress: Listener | None = None) -> None:
        self.cancel()
        self.task, self._on_done, self._on_progress = task, on_done, on_progress
        self._show_progress(Progress(_("Working")))
        self.say("")
        self._timer.start()

    def cancel(self) -> None:
        if self.task:
            self.task.cancel()
            self.task = None
            self.say(_("Cancelled."), rich_text.CAUTION)

    def say(self, message: str, colours: tuple[str, str] = rich_text.CALM) -> None:
        self.message = message
        html = rich_text.with_places_linked(rich_text.message(message), ink=colours[1])
        self.ui.messageLabel.text = rich_text.box(html, colours) if message else ""
        self.ui.messageLabel.visible = bool(message)
        self.ui.runningRow.visible = self.task is not None
        self._slot.visible = bool(message or self.task)
        for button in self._buttons:
            button.enabled = self.task is None

    def on_click(self, button: Widget, action: Callable[[], None]) -> None:
        button.connect("clicked()", lambda: self.attempt(action))

    def attempt(self, action: Callable[[], None]) -> None:
        """For work that is over at once."""
        try:
            action()
        except (ChondroidError, OSError) as error:
            self.say(str(error), rich_text.ALERT)

    def _cancel_clicked(self) -> None:
        self.cancel()
        self._on_stop()

    def _poll(self) -> None:
        if (task := self.task) is None:
            return
        try:
            finished = task.poll(self._report)
        except Exception:
            self.task = None
            self.say(
                _("An unexpected fault stopped this. Slicer's error log has the details."), rich_text.ALERT
            )
            raise
        if not finished:
            self._timer.start()
            return
        self.task = None
        self.say(str(task.error or ""), rich_text.ALERT)
        if task.error is None:
            self.attempt(lambda: self._on_done(task.value))
        else:
            self._on_stop()

    def _report(self, progress: Progress) -> None:
        self._show_progress(progress)
        if self._on_progress:
            self._on_progress(progress)

    def _show_progress(self, progress: Progress) -> None:
        self.ui.stageLabel.text = progress.stage + f" ({progress.done}/{progress.total})" * bool(
            progress.total
        )
        self.ui.progressBar.maximum = progress.total
        self.ui.progressBar.value = progress.done


class PanelHost(Protocol):
    """What a panel knows of the tabs that hold it."""

    logic: Logic
    panels: dict[str, Any]

    @property
    def activities(self) -> list[Activity]: ...

    def open(self, key: str) -> Any: ...


class Panel:
    def __init__(self, tabs: PanelHost, ui_name: str, title: str) -> None:
        self.tabs = tabs
        self.logic = tabs.logic
        self.title = title
        self.widget, self.ui = load_ui(ui_name)
        self.activities: list[Activity] = []

    def add_activity(self, slot: Widget, *buttons: Widget, uses_scene: bool = False) -> Activity:
        """The buttons are off while it runs. One that uses the scene is cancelled when the scene closes.

        The slot must not be a row of a form layout, which cuts off a message that has grown.
        """
        self.activities.append(Activity(slot, buttons, uses_scene, self.refresh))
        return self.activities[-1]

    def refresh(self) -> None:
        """Brings the widgets in line with the scene. It is called often, so it must be quick."""

    def enter(self) -> None:
        """The tab has come into view."""

    def exit(self) -> None:
        """The tab has gone out of view."""

    def leave_scene(self) -> None:
        """The scene, or Slicer, is closing."""
        for activity in self.activities:
            if activity.uses_scene:
                activity.cancel()
                activity.say("")


def set_choices(combo: Widget, choices: Mapping[str, str], current: str | None = None) -> None:
    """`choices` are labels by value. With no `current`, the selection stays if it can."""
    if current is not None and current not in choices:
        choices = {**choices, current: current}
    wanted = chosen(combo) if current is None else current
    if [(combo.itemData(index), combo.itemText(index)) for index in range(combo.count)] != list(
        choices.items()
    ):
        combo.clear()
        for value, label in choices.items():
            combo.addItem(label, value)
    combo.currentIndex = list(choices).index(wanted) if wanted in choices else 0


def chosen(combo: Widget) -> str:
    return str(combo.currentData or "")


def on_choice(combo: Widget, action: Callable[[str], None]) -> None:
    """Only the user's choices call back, not those that a refresh makes."""
    combo.connect("activated(int)", lambda _index: action(chosen(combo)))


def library_choices(none_label: str, entries: Sequence[str]) -> dict[str, str]:
    return {"": none_label, **{entry: library.display_name(entry) for entry in entries}}


def required_path(edit: Widget, request: str) -> Path:
    if not edit.currentPath:
        raise InputError(request)
    return Path(edit.currentPath)


def ask_save_path(parent: Widget, title: str, suggested: str, suffixes: Sequence[str]) -> Path | None:
    """A name without one of the suffixes gets the first, which Qt's dialog does not add on every system."""
    filters = " ".join(f"*{suffix}" for suffix in suffixes)
    if not (typed := qt.QFileDialog.getSaveFileName(parent, title, suggested, filters)):
        return None
    if Path(typed).suffix.lower() in suffixes:
        return Path(typed)
    path = Path(typed + suffixes[0])
    question = _("{path} exists. Replace it?").format(path=path)
    return path if not path.exists() or slicer.util.confirmOkCancelDisplay(question) else None


def open_file(path: str | Path) -> None:
    qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(path)))
