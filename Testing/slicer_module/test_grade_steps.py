"""What the reader sees: the steps on a small screen, and the views."""

from types import SimpleNamespace

import numpy as np
import pytest

from support import scenes


@pytest.fixture
def panel(window, nodes):
    panel = window.panel("grade")
    window.pause()
    return panel


def _ticked(panel):
    return [key for key, button in panel.steps.buttons.items() if button.text.endswith("\N{CHECK MARK}")]


def _choose_outline(window, panel):
    window.choose(panel.ui.outlineCombo, panel.ui.outlineCombo.itemText(1))


def _graded_on_four_scans(window):
    panel = window.panel("grade")
    window.click(panel.ui.teachingButton)
    panel.lesion.model, panel.ui.featureTableCheck.checked = "", False
    window.click(panel.ui.gradeButton)
    assert len(panel.lesion.scans) == 4
    return panel.lesion


def _shows(node, view):
    return node.GetDisplayNode().GetVisibility(view.GetSliceNode().GetID())


def test_the_panel_names_the_next_step_and_ticks_those_that_are_done(window, phantoms):
    from host.pythonqt import real

    panel = window.panel("grade")
    ui = panel.ui
    assert (window.text(ui.nextLabel), _ticked(panel)) == ("Next: load the scans.", [])
    assert real(ui.lesionSelector).combo.placeholderText() == "Select a lesion"
    scenes.load_volume(phantoms.case["t1"], "T1")
    scenes.load_segmentation(phantoms.case["mask"])
    window.pause()
    assert (window.text(ui.nextLabel), _ticked(panel)) == ("Next: outline the lesion.", ["scans"])
    window.click(ui.nextButton)
    assert panel.steps.current.key == "outline"
    _choose_outline(window, panel)
    window.type(ui.ageEdit, "50")
    assert "measure the scalloping" in window.text(ui.nextLabel)
    window.type(ui.arcEdit, "0")
    assert "site" in window.text(ui.nextLabel)
    assert not ui.nextButton.visible
    window.click(ui.gradeButton)
    assert (panel.steps.current.key, window.text(ui.nextLabel)) == ("result", "")
    assert _ticked(panel) == ["scans", "outline", "cortex", "result"]


def test_grade_is_in_sight_at_every_step_and_nothing_is_too_wide(window, panel, tmp_path):
    for button in panel.steps.buttons.values():
        window.click(button)
        assert window.is_in_sight(panel.ui.gradeButton)
        window.screenshot(panel.widget, tmp_path / "step.png")


def test_grade_pressed_too_soon_goes_to_the_step_that_lacks_something(window, panel):
    window.click(panel.ui.gradeButton)
    assert (panel.steps.current.key, "Outline the lesion first" in window.message(panel.activity)) == (
        "outline",
        True,
    )
    _choose_outline(window, panel)
    window.pause()
    assert not window.message(panel.activity)
    window.click(panel.ui.newLesionButton)
    window.click(panel.ui.callipersButton)
    window.click(panel.ui.gradeButton)
    assert "Type all three diameters" in window.message(panel.activity)


def test_a_section_that_opens_below_the_edge_is_scrolled_into_sight(window, panel):
    panel.open_step("findings")
    window.pause()
    panel.ui.earlierSection.collapsed = False
    window.pause()
    assert window.is_in_sight(panel.ui.priorEdit)


def test_the_signs_keep_their_height_after_a_visit_to_another_module(window, panel):
    from host.pythonqt import real

    window.select_module("SegmentEditor")
    window.select_module("ChondroidGrading")
    window.click(panel.steps.buttons["findings"])
    rows = real(panel.ui.signRows)
    assert rows.height() >= rows.sizeHint().height()
    assert not window.scroll.verticalScrollBar().isVisible()


def test_a_click_gives_no_button_the_focus_which_it_could_lose_with_a_jump(window, panel):
    from host.pythonqt import real

    window.click(panel.ui.nextButton)
    assert real(panel.widget).window().focusWidget() is not real(panel.ui.nextButton)


def test_a_message_too_long_for_the_panel_is_not_cut_off(window, panel):
    panel.activity.say("\n".join(f"Problem {number}" for number in range(30)))
    window.pause()
    assert "Problem 29" in window.message(panel.activity)


def test_a_sequence_box_is_as_wide_as_its_longest_choice(window, panel):
    from host.pythonqt import real

    combo = real(panel.scans.rows[0][1])
    widths = [combo.fontMetrics().horizontalAdvance(combo.itemText(index)) for index in range(combo.count())]
    assert combo.width() > max(widths)


def test_a_scans_name_shows_it_and_the_dicom_browser_leads_back(window, panel):
    from PySide6.QtWidgets import QPushButton

    volume = scenes.plain_volume("T2")
    window.pause()
    window.follow(panel.scans.rows[1][0], "T2")
    assert window.view("Green").GetBackgroundLayer().GetVolumeNode() is volume
    window.click(panel.ui.dicomButton)
    assert window.selected == "DICOM"
    window.click(window.dicom_page.findChild(QPushButton))
    assert window.selected == "ChondroidGrading"


def test_four_scans_fit_the_screen_and_every_new_view_shows_the_lesion(window):
    import slicer

    from ChondroidGradingLib.scene import layouts, view_faults

    lesion = _graded_on_four_scans(window)
    assert (len(layouts.shown_views()), view_faults.of_graded(lesion)) == (4, [])
    slicer.app.layoutManager().viewport().resize(1380, 930)
    window.click(window.panel("grade").ui.showButton)
    assert (len(layouts.shown_views()), view_faults.of_graded(lesion)) == (5, [])
    window.view("Slice4").SetSliceOffset(5000)
    assert view_faults.of_graded(lesion) == [
        "Slice4 is blank, or shows another's scan.",
        "Slice4 misses the lesion.",
    ]


def test_an_outline_keeps_to_its_scan_after_the_result_and_editing_squares_the_views(window):
    import slicer

    from ChondroidGradingLib.scene import layouts

    lesion = _graded_on_four_scans(window)
    nodes = SimpleNamespace(outline=lesion.outline[0], t1=lesion.scans["t1"])
    lesion.set_field("age", "33")
    window.pause()
    red, green = window.view("Red"), window.view("Green")
    assert (_shows(nodes.outline, red), _shows(nodes.outline, green)) == (True, False)
    green.GetSliceCompositeNode().SetBackgroundVolumeID(nodes.t1.GetID())
    window.pause()
    assert _shows(nodes.outline, green)

    green.GetSliceNode().SetSliceToRASByNTP(0.6, 0, 0.8, 0, 1, 0, 0, 0, 0, 0)
    window.click(window.panel("grade").ui.editButton)
    directions = np.empty((3, 3))
    nodes.t1.GetIJKToRASDirections(directions)
    for view in layouts.shown_views():
        normal = slicer.util.arrayFromVTKMatrix(view.GetSliceNode().GetSliceToRAS())[:3, 2]
        assert np.abs(normal @ directions).max() == pytest.approx(1)
        assert _shows(nodes.outline, view)


def test_rulers_lie_on_the_scan_that_was_measured_not_the_one_that_was_outlined(
    window, panel, nodes, phantoms
):
    from ChondroidGradingLib.scene import outlines, results, rulers, view_faults
    from ChondroidGradingLib.scene.voxels import segment_voxels

    t2fs = scenes.load_volume(phantoms.case["t2fs"], "AX T2 FS")
    window.pause()
    _choose_outline(window, panel)
    panel.ui.featureTableCheck.checked = False
    window.click(panel.ui.gradeButton)
    ((series, carried),) = results.carried_outlines(panel.lesion).items()
    mask = segment_voxels(carried, carried.GetSegmentation().GetNthSegmentID(0))
    outlines.add_draft(panel.lesion, mask, {"series": series, "source": "given", "notes": [], "doubts": []})
    window.click(panel.ui.gradeButton)
    views = [window.view(name) for name in ("Red", "Green", "Yellow")]
    length = rulers.lines(panel.lesion)["length_mm"]
    shown = [(view.GetBackgroundLayer().GetVolumeNode(), _shows(length, view)) for view in views]
    assert shown == [(nodes.t1, True), (t2fs, False), (nodes.t1, True)]
    assert view_faults.of_graded(panel.lesion) == []


def test_a_new_draft_hides_the_outline_that_it_replaces(window, panel, nodes):
    from ChondroidGradingLib.scene import outlines
    from ChondroidGradingLib.scene.voxels import segment_voxels

    _choose_outline(window, panel)
    earlier = panel.lesion.outline
    panel.outline.activity.say("The click outlined nothing.")
    draft = {"series": "t1.cor", "source": "click", "notes": [], "doubts": []}
    outlines.add_draft(panel.lesion, segment_voxels(*earlier), draft)
    window.pause()
    assert not nodes.outline.GetDisplayNode().GetSegmentVisibility(earlier[1])
    assert window.message(panel.outline.activity) == ""


def test_a_right_click_ends_the_placing(window, panel):
    import slicer

    window.click(panel.ui.clickButton)
    slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()
    window.pause()
    assert (panel.ui.clickButton.checked, window.message(panel.outline.activity)) == (False, "")
    assert slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode") == []


def test_a_report_named_with_no_ending_is_a_pdf_and_replaces_nothing_unasked(window, panel, tmp_path):
    from ChondroidGradingLib.scene import rulers

    _choose_outline(window, panel)
    window.click(panel.ui.gradeButton)
    in_3d = [
        key for key, line in rulers.lines(panel.lesion).items() if line.GetDisplayNode().GetVisibility3D()
    ]
    assert in_3d == ["length_mm"]
    window.user.answers = [str(tmp_path / "visit 1.2")]
    window.click(panel.ui.saveReportButton)
    saved = tmp_path / "visit 1.2.pdf"
    assert saved.read_bytes().startswith(b"%PDF")
    saved.write_text("earlier")
    window.user.answers = [str(tmp_path / "visit 1.2"), False]
    window.click(panel.ui.saveReportButton)
    assert saved.read_text() == "earlier"
    scenes.reload_scene(tmp_path / "case.mrb")
    window.pause()
    assert panel.steps.current.key == "result"


def test_a_draft_in_doubt_gets_no_tick_until_it_is_checked(window, panel):
    from ChondroidGradingLib.scene import outlines
    from ChondroidGradingLib.scene.voxels import segment_voxels

    _choose_outline(window, panel)
    draft = {"series": "t1.cor", "source": "click", "notes": [], "doubts": ["It may have leaked."]}
    outlines.add_draft(panel.lesion, segment_voxels(*panel.lesion.outline), draft)
    window.pause()
    assert _ticked(panel) == ["scans"]
    assert window.text(panel.ui.nextLabel) == "Next: check the outline, then correct or confirm it."
    panel.logic.confirm_outline(panel.lesion)
    window.pause()
    assert _ticked(panel) == ["scans", "outline"]


@pytest.mark.parametrize("step", ["outline", "findings"])
def test_todays_scan_comes_back_into_view_after_another_visit_was_loaded(window, panel, nodes, step):
    from ChondroidGradingLib.scene import views

    _choose_outline(window, panel)
    window.click(panel.steps.buttons["scans"])
    views.show_volume(scenes.plain_volume("Last year"))
    window.click(panel.steps.buttons[step])
    assert window.view("Red").GetBackgroundLayer().GetVolumeNode() is nodes.t1


def test_only_the_length_is_labelled_and_a_message_goes_with_its_result(window, panel):
    from ChondroidGradingLib.scene import rulers

    _choose_outline(window, panel)
    window.click(panel.ui.gradeButton)
    displays = [line.GetDisplayNode() for line in rulers.lines(panel.lesion).values()]
    labels = [(each.GetPropertiesLabelVisibility(), each.GetPointLabelsVisibility()) for each in displays]
    assert labels == [(True, False), (False, False), (False, False)]
    window.click(panel.ui.copyButton)
    assert "clipboard" in window.message(panel.activity)
    window.type(panel.ui.ageEdit, "51")
    window.pause()
    assert window.message(panel.activity) == ""
