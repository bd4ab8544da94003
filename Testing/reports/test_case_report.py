import html
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pypdfium2
import pytest

from chondroid.contract.errors import InputError
from chondroid.contract.result import FeatureEffect, Stability
from chondroid.contract.sequences import ALL_SERIES
from chondroid.contract.signature import Signature
from chondroid.contract.signs import SIGN_LABELS
from chondroid.lesion.history import History
from chondroid.reports.case.content import build_page, signed
from chondroid.reports.case_report import write_case_report
from support.clinical import (
    BENIGN,
    HIGH_GRADE,
    assessed,
    cleared,
    model_summary,
    pdf_pages,
    pdf_text,
    result_of,
    sized,
    solid,
    visit,
)

MASK = solid("ellipsoid", (30, 15, 12), (1, 3, 1))
SPREAD = {"enchondroma": [1, 2, 3, 4, 5], "grade_1": [2, 3, 4, 5, 6], "grade_2_3": [3, 3, 3, 3, 3]}
EFFECT = FeatureEffect("x", "Coarseness on T1", value=7.25, effect=-1, spread=SPREAD)
CAPITAL_SHARE_OF_FONT_SIZE = 0.72
MARKUP = '<b>bold</b> & <img src="x.png"> {{ 7*7 }}'


@pytest.fixture
def reports(tmp_path):
    """The words of the HTML and of the PDF."""

    def write(result, views=None, history=None, **signature):
        views = views or {"t1": (MASK, MASK if result.measurements else None)}
        write_case_report(
            tmp_path, signed(build_page(result, views, history or History()), Signature(**signature))
        )
        body = (tmp_path / "report.html").read_text(encoding="utf-8").partition("</button>")[2]
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split()), pdf_text(
            tmp_path / "report.pdf"
        )

    return write


def test_a_graded_report_opens_with_the_case_and_holds_every_part(reports):
    result = result_of(assessed({"expansion": True}), sized(52), HIGH_GRADE, explanation=[EFFECT])
    for text in reports(result):
        assert text.startswith("Case A-17 2024-03-31 · Left · Distal femur")
        for part in (
            "52 x 15 x 12 mm",
            "BACTIP III: refer",
            "Atypical cartilaginous tumour 17%",
            "Chance that it is not benign: 97%. Chance of a high grade: 80%.",
            "Against: Coarseness on T1",
            "130 patients",
            "AUC 0.84 (0.77 to 0.90)",
            *result.text["Findings"],
            *result.text["Impression"],
        ):
            assert part in text
        assert "Synthetic" not in text


@pytest.mark.parametrize(
    "result", [result_of(), result_of(None, sized(30)), result_of(None, sized(30), BENIGN)]
)
def test_every_report_says_what_it_is_not(reports, result):
    for text in reports(result):
        assert "Research use only" in text
        assert "does not diagnose one, nor assess dedifferentiation" in text


def test_disagreement_and_a_weak_model_are_read_before_any_finding(reports):
    model = model_summary(beat_baselines=False)
    for text in reports(result_of(assessed({"cortical_breach": True}), sized(30), BENIGN, model=model)):
        assert (
            text.index("Refer to") < text.index("disagree") < text.index("simple rule") < text.index("30.0")
        )


def test_a_withheld_grade_shows_its_reason_and_no_probability(reports):
    withheld = {"status": "not_graded", "grade": None, "reasons": ["Far from the training cohort."]}
    for text in reports(result_of(None, sized(30), BENIGN, explanation=[EFFECT], **withheld)):
        assert "Grade withheld Far from the training cohort." in text
        assert "80%" not in text
        assert "Coarseness" not in text


def test_no_outline_does_not_read_as_no_tumour(reports):
    for text in reports(result_of()):
        assert "This does not mean that there is no tumour" in text


def test_a_phantom_is_marked_and_its_models_accuracy_is_not_called_clinical(reports):
    for text in reports(result_of(None, sized(30), BENIGN, phantom=True, model=model_summary(phantom=True))):
        assert "Synthetic phantom: not a patient" in text
        assert re.search(r"On phantoms only: AUC 0\.84.{,60}This is not clinical accuracy", text)
        assert "patients" not in text


def test_an_imported_model_says_so_until_it_has_local_figures(reports):
    imported = model_summary(validated_here=False)
    validated = model_summary(local_metrics={"auc": {"value": 0.71, "low": 0.6, "high": 0.8}})
    for text in reports(result_of(None, sized(30), BENIGN, model=imported)):
        assert "not validated here" in text
    for text in reports(result_of(None, sized(30), BENIGN, model=validated)):
        assert "Tested at this centre: AUC 0.71" in text
        assert "not validated here" not in text.lower()


def test_a_lower_bound_and_a_near_miss_of_4_cm_are_printed_as_such(reports):
    for text in reports(result_of(None, sized(39.96, lower_bound=True))):
        assert "At least 39.96 x" in text
        assert "40.0" not in text


def test_users_text_stays_text_and_the_page_loads_nothing(reports, tmp_path):
    probabilities = {"<i>low": 0.6, "high&": 0.4}
    fields = assessed(site="other", site_as_typed=MARKUP)
    model = model_summary(probabilities, name=MARKUP)
    for text in reports(
        result_of(fields, sized(30), probabilities, case_id=MARKUP, notes=[MARKUP], model=model)
    ):
        assert text.startswith(f"Case {MARKUP}")
        assert text.count(MARKUP) >= 4
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not re.search("<(img|script|link|i)[ >]", page)
    assert set(re.findall('href="(.{15})', page)) == {"data:image/jpeg"}


@pytest.mark.parametrize(
    ("case_id", "printed"),
    [
        ("Müller-7", "Müller-7"),
        ("Щит-Łódź-ễ", "Щит-Łódź-ễ"),
        ("Mu\N{COMBINING DIAERESIS}ller", "Müller"),
        ("김민준-7", "김민준-7"),
        ("张伟", "张伟"),
        ("さとう-Łódź", "さとう-Łódź"),
        ("ก-7", "[U+0E01]-7"),
        ("a\N{RIGHT-TO-LEFT OVERRIDE}b", "a[U+202E]b"),
        ("של", "[U+05E9][U+05DC]"),
    ],
)
def test_a_case_id_in_any_script_is_printed_or_spelt_out(reports, case_id, printed):
    in_html, in_pdf = reports(result_of(case_id=case_id))
    assert in_html.startswith(f"Case {case_id}")
    assert in_pdf.startswith(f"Case {printed}")
    assert ("Unicode numbers" in in_pdf) == ("[U+" in printed)
    assert ("viewer has a font" in in_pdf) == (case_id[0] in "김张さ")


def test_however_much_there_is_to_say_it_stays_on_the_sheets(reports, tmp_path):
    notes = [f"Note {number}: {'word ' * 40}" for number in range(90)]
    result = result_of(
        None,
        sized(30),
        BENIGN,
        case_id="W" * 900,
        notes=notes,
        warnings=["x" * 700],
        explanation=[EFFECT] * 9,
    )
    _, text = reports(result, dict.fromkeys(ALL_SERIES[:9], (MASK, MASK)))
    assert all(f"Note {number}:" in text for number in range(90))
    assert "(in full in report.html)" in text
    with pypdfium2.PdfDocument(tmp_path / "report.pdf") as document:
        sheets = [page.get_textpage() for page in document]
        boxes = [letters.get_rect(number) for letters in sheets for number in range(letters.count_rects())]
        width, height = document[0].get_size()
    assert all(
        left > 20 and bottom > 20 and right < width - 20 and top < height - 20
        for left, bottom, right, top in boxes
    )


def test_a_class_in_another_script_is_printed_in_the_charts_too(reports):
    for text in reports(result_of(None, sized(30), {"양성": 0.75, "злая": 0.25})):
        assert "양성 75% злая 25%" in text


@pytest.mark.parametrize(
    ("feature", "value", "printed"),
    [
        ("clinical__site_pelvis", 0, "Title? No"),
        ("signs__pain", 1, "Title? Yes"),
        ("signs__scalloping_arc_deg", 0, "Title Enchondroma"),
        ("radiomics__t1__lesion__x", 48321, "48,300"),
    ],
)
def test_a_feature_is_shown_with_a_value_that_a_reader_can_read(reports, feature, value, printed):
    effect = replace(EFFECT, feature=feature, description="Title", value=value)
    for text in reports(result_of(None, sized(30), BENIGN, explanation=[effect])):
        assert printed in text


@pytest.mark.parametrize(
    ("result", "quoted"),
    [
        (result_of(None, sized(30)), True),
        (result_of(assessed({"expansion": True}), sized(30)), True),
        (result_of(assessed({"pain": True}), sized(30)), False),
        (result_of(assessed({"oedema": True}), sized(30)), False),
        (result_of(assessed({"entrapped_fat": False}), sized(30)), False),
        (result_of(assessed(scalloping_arc_deg=9), sized(30), history=[visit(sized(30))]), False),
        (result_of(None, sized(45, lower_bound=True)), False),
        (result_of(None, sized(30), HIGH_GRADE), False),
    ],
)
def test_a_categorys_good_record_is_quoted_only_where_nothing_speaks_against_the_lesion(
    reports, result, quoted
):
    for text in reports(result):
        assert (f"Of BACTIP {result.triage.bactip} lesions" in text) == quoted


def test_a_usual_case_takes_one_page(reports, tmp_path):
    reports(result_of(cleared(), sized(45), BENIGN, explanation=[EFFECT] * 4))
    assert len(pdf_pages(tmp_path / "report.pdf")) == 1


def test_a_crowded_report_takes_two_pages_that_can_be_read_and_each_says_whose_it_is(reports, tmp_path):
    visits = [visit(sized(30), "2022-01-10", aligned=True), visit(sized(40), "2023-01-10", aligned=False)]
    result = result_of(
        assessed(dict.fromkeys(SIGN_LABELS, True), scalloping_arc_deg=120),
        sized(52),
        BENIGN,
        visits,
        model=model_summary(beat_baselines=False, validated_here=False),
        stability=Stability(False, {"grown by 1 mm": "grade_1"}),
        warnings=[f"Series {number} was left out: its alignment cannot be trusted." for number in range(3)],
        explanation=[EFFECT] * 6,
    )
    views = dict.fromkeys(("t1", "t2", "t2fs", "t1c", "adc", "ct"), (MASK, MASK))
    history = History(visits, dict.fromkeys((0, 1), (MASK, MASK)))
    for text in reports(result, views, history, patient_name="Quill, Zed"):
        assert all(
            line in text
            for heading in ("Findings", "Comparison", "Impression")
            for line in result.text[heading]
        )
        assert all(
            words in text for words in ("+6 mm", "+22.0", "Earlier: 2022-01-10", "centred, not aligned")
        )
    _, second = pdf_pages(tmp_path / "report.pdf")
    assert second.startswith("Page 2 of 2 · Draft: not signed · Quill, Zed")
    with pypdfium2.PdfDocument(tmp_path / "report.pdf") as document:
        letters = document[0].get_textpage()
        start, _ = letters.search("Aggressive findings").get_next()
        _, bottom, _, top = letters.get_charbox(start)
    assert (top - bottom) / CAPITAL_SHARE_OF_FONT_SIZE > 7.4


def test_a_report_names_people_and_its_state_only_on_request(reports):
    result = result_of(None, sized(30))
    assert not any("Draft" in text or "Reader:" in text for text in reports(result))
    for text in reports(result, patient_name=MARKUP, patient_number="H77", accession="A9", reader="Dr Ång"):
        assert f"{MARKUP} Number H77 · Accession A9 Draft: not signed. Reader: Dr Ång." in text
    for text in reports(result, reader="Dr Ång", final=True):
        assert "Final report. Reader: Dr Ång." in text


@pytest.mark.parametrize(
    ("signature", "cause"), [({"final": True}, "needs its reader"), ({"reader": "a\nb"}, "one line")]
)
def test_a_signature_that_cannot_be_filed_is_refused(signature, cause):
    with pytest.raises(InputError, match=cause):
        Signature(**signature)


def test_the_page_holds_its_text_for_one_click_to_copy(reports, tmp_path):
    result = result_of(assessed(site="other", site_as_typed=MARKUP), sized(30))
    reports(result)
    (value,) = re.findall(
        '<button[^>]* value="([^"]*)"', (tmp_path / "report.html").read_text(encoding="utf-8")
    )
    assert html.unescape(value) == result.paragraph


def test_writing_a_report_imports_nothing_heavy(tmp_path):
    script = (
        "import sys, pathlib, chondroid.lesion.history as history; from support.clinical import result_of;"
        "from chondroid.reports.case_report import write_case_report;"
        "from chondroid.reports.case.content import build_page;"
        "page = build_page(result_of(case_id='Щит'), {}, history.History());"
        "write_case_report(pathlib.Path(sys.argv[1]), page); print(*sys.modules)"
    )
    modules = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path], cwd=Path(__file__).parents[1], text=True
    ).split()
    assert "reportlab" in modules
    assert not {"matplotlib", "pandas", "scipy", "sklearn", "torch"} & set(modules)
