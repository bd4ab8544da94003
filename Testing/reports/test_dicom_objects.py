"""Our DICOM objects, judged by other people's programs: dicom3tools, DCMTK and Orthanc."""

import json
import shutil
import socket
import subprocess
import time
import urllib.request
from io import BytesIO

import highdicom
import numpy as np
import pytest
from pydicom import dcmread

import chondroid
from chondroid.contract.result import DICOM_FILES
from chondroid.contract.signature import Signature
from chondroid.imaging.geometry import voxel_points_mm
from chondroid.imaging.images import read_scan
from chondroid.imaging.outlines import read_outline
from chondroid.lesion.measurements import measure
from support.clinical import BENIGN, cleared, pdf_text, result_of, sized, visit
from support.dicom import HOSPITAL_NUMBER, edit, write_enhanced, write_series
from support.our_dicom import our_files
from support.pipeline import GRID, balls, textured
from support.shared_data import DATA, needs_shared

SEG, SR, PDF = DICOM_FILES
MASK = balls((30, 30, 33, 12))
KOREAN = {"SpecificCharacterSet": ["", "ISO 2022 IR 149"], "PatientName": "Hong^Gildong=洪^吉洞=홍^길동"}


def program(name):
    if not (path := shutil.which(name) or shutil.which(name, path="/usr/sbin")):
        pytest.skip(f"{name} is not installed; .ci/run installs it")
    return path


def run(name, *arguments):
    done = subprocess.run([program(name), *map(str, arguments)], capture_output=True, timeout=60)
    return done.returncode, (done.stdout + done.stderr).decode(errors="replace")


def datasets(folder, mask=MASK, signature=None, **elements):
    write_series(folder, textured(), **elements)
    files, warnings = our_files(read_scan(folder, "t1"), mask, None if mask else result_of(), signature)
    return {name: dcmread(BytesIO(content)) for name, content in files.items()}, warnings


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """The folder of our files, the source's files, and the result."""
    folder = tmp_path_factory.mktemp("dicom")
    sources = write_series(
        folder / "t1", textured(), AccessionNumber="ACC42", StudyID="longer than is allowed", **KOREAN
    )
    result = result_of(
        cleared({"oedema": True}, scalloping_arc_deg=20),
        measure(MASK, "t1", False, {}),
        BENIGN,
        [visit(sized(9))],
    )
    signature = Signature(reader="Dr Åsa Ng", final=True)
    files, warnings = our_files(read_scan(folder / "t1", "t1"), MASK, result, signature)
    assert (list(files), warnings) == (list(DICOM_FILES), [])
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder, sources, result


def test_all_three_are_in_the_source_study_and_refer_to_its_images(case):
    folder, sources, _ = case
    images = list(map(dcmread, sources))
    ours = [dcmread(folder / name) for name in DICOM_FILES]
    assert [each.Modality for each in ours] == ["SEG", "SR", "DOC"]
    assert len({each.SeriesInstanceUID for each in (*ours, images[0])}) == 4
    for each in ours:
        assert (each.StudyInstanceUID, each.AccessionNumber) == (images[0].StudyInstanceUID, "ACC42")
        referred = {
            element.value for element in each.iterall() if element.keyword == "ReferencedSOPInstanceUID"
        }
        assert referred >= {image.SOPInstanceUID for image in images}


def test_highdicom_reads_the_measurements_back_with_their_lines(case):
    folder, _, result = case
    content = highdicom.sr.srread(folder / SR).content
    (group,) = content.get_volumetric_roi_measurement_groups()
    assert group.referenced_segment.referenced_sop_instance_uid == dcmread(folder / SEG).SOPInstanceUID
    assert group.finding_sites[0].laterality.meaning == "Left"
    numbers = {each.name.meaning: each for each in group.get_measurements()}
    assert numbers["Volume"].value == pytest.approx(result.measurements.volume_ml, abs=1e-4)
    assert numbers["Length"].value == result.measurements.length_mm
    (lines,) = content.get_image_measurement_groups()
    ends_mm = lines.get_measurements()[0].referenced_coordinates[0].value
    assert ends_mm.mean(axis=0) == pytest.approx((30, 30, 33), abs=0.5)
    assert np.linalg.norm(np.diff(ends_mm, axis=0)) == pytest.approx(result.measurements.length_mm, abs=0.01)
    answers = {each.name.meaning: each.value.meaning for each in group.get_qualitative_evaluations()}
    assert (answers["Oedema"], answers["Fracture"], answers["Recommended action"]) == (
        "Present",
        "Absent",
        "refer",
    )


@pytest.mark.parametrize("name", DICOM_FILES)
def test_dciodvfy_finds_no_error(case, name):
    _, said = run("dciodvfy", case[0] / name)
    assert [line for line in said.splitlines() if "Error" in line] == []
    assert {SEG: "Segmentation", SR: "Comprehensive3DSR", PDF: "EncapsulatedPDF"}[name] in said.split()


@needs_shared
def test_dciodvfy_finds_no_error_in_the_objects_of_a_real_ct(tmp_path):
    series = DATA / "sts_dicom" / "STS_002" / "CT"
    chondroid.grade(chondroid.Case({"ct": series / "image"}, series / "mask" / "RS.dcm")).save(tmp_path)
    assert not [name for name in DICOM_FILES if "Error" in run("dciodvfy", tmp_path / name)[1]]


def test_dcmtk_reads_the_report_and_unpacks_a_pdf_that_names_its_patient(case, tmp_path):
    folder, _, result = case
    code, said = run("dsrdump", "+Pl", folder / SR)
    assert code == 0
    assert "E: " not in said
    for words in (
        "FINAL",
        "Dr Åsa Ng",
        f'"Length")="{result.measurements.length_mm}',
        "Refer to a bone tumour",
    ):
        assert words in said
    assert run("dcmdump", folder / SEG)[0] == run("dcm2pdf", folder / PDF, tmp_path / "out.pdf")[0] == 0
    text = pdf_text(tmp_path / "out.pdf")
    for words in ("Hong, Gildong", "길동", HOSPITAL_NUMBER, "ACC42", "Final report. Reader: Dr Åsa Ng"):
        assert words in text


@pytest.fixture
def orthanc(tmp_path):
    """Its DICOM port, and a function that asks its REST interface.

    Orthanc 1.10 always opens its ports on every interface, but it answers this computer alone.
    """
    with socket.socket() as first, socket.socket() as second:
        for each in (first, second):
            each.bind(("127.0.0.1", 0))
        http_port, dicom_port = first.getsockname()[1], second.getsockname()[1]
    settings = {
        **dict.fromkeys(("StorageDirectory", "IndexDirectory"), str(tmp_path)),
        **dict.fromkeys(
            ("RemoteAccessAllowed", "DicomAlwaysAllowStore", "DicomAlwaysAllowEcho", "SyncStorageArea"), False
        ),
        "HttpPort": http_port,
        "DicomPort": dicom_port,
        "DicomCheckModalityHost": True,
        "DicomModalities": {"test": ["STORESCU", "127.0.0.1", dicom_port]},
    }
    (tmp_path / "orthanc.json").write_text(json.dumps(settings))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(path):
        with opener.open(f"http://127.0.0.1:{http_port}/{path}", timeout=30) as reply:
            return reply.read()

    log = tmp_path / "orthanc.log"
    with subprocess.Popen([program("Orthanc"), f"--logfile={log}", tmp_path / "orthanc.json"]) as server:
        try:
            deadline = time.monotonic() + 120
            while not log.exists() or "Orthanc has started" not in log.read_text():
                assert server.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            yield dicom_port, ask
        finally:
            server.kill()


def test_a_pacs_files_all_three_with_the_images(case, orthanc):
    (folder, sources, _), (port, ask) = case, orthanc
    code, said = run(
        "storescu", "--required", "127.0.0.1", port, sources[0], *(folder / name for name in DICOM_FILES)
    )
    assert code == 0, said
    assert run("echoscu", "--aetitle", "STRANGER", "127.0.0.1", port)[0] != 0
    (study,) = json.loads(ask("studies?expand"))
    assert study["PatientMainDicomTags"]["PatientID"] == HOSPITAL_NUMBER
    series = {each["MainDicomTags"]["Modality"]: each for each in json.loads(ask("series?expand"))}
    assert series.keys() == {"MR", "SEG", "SR", "DOC"}
    assert "Refer to a bone tumour centre" in pdf_text(ask(f"instances/{series['DOC']['Instances'][0]}/pdf"))


@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        (["", "ISO 2022 IR 149"], "Hong^Gildong=洪^吉洞=홍^길동"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎=やまだ^たろう"),
        (["ISO 2022 IR 13", "ISO 2022 IR 87"], "ﾔﾏﾀﾞ^ﾀﾛｳ=山田^太郎"),
        ("GB18030", "王^小东"),
        ("ISO_IR 144", "Люксембург^Роза"),
        ("ISO_IR 127", "قباني^لنزار"),
        ("ISO 2022 IR 100", "Müller^Jörg"),
    ],
)
def test_a_name_in_any_character_set_is_written_as_utf_8(tmp_path, character_set, name):
    described = name.split("^")[-1]
    ours, warnings = datasets(
        tmp_path, SpecificCharacterSet=character_set, PatientName=name, StudyDescription=described
    )
    assert (list(ours), warnings) == (list(DICOM_FILES), [])
    for each in ours.values():
        assert (each.SpecificCharacterSet, each.PatientName, each.StudyDescription) == (
            "ISO_IR 192",
            name,
            described,
        )


def test_the_pdf_in_dicom_names_the_patient_that_it_is_filed_under_and_is_a_draft(tmp_path):
    ours, _ = datasets(tmp_path, signature=Signature(patient_name="Someone Else"))
    text = pdf_text(ours[PDF].EncapsulatedDocument)
    assert f"Quillfeather, Zebedee Number {HOSPITAL_NUMBER} Draft: not signed" in text
    assert (ours[SR].PreliminaryFlag, "Someone" in text) == ("PRELIMINARY", False)


def test_with_no_outline_there_is_still_a_report(tmp_path):
    ours, warnings = datasets(tmp_path, None)
    assert (list(ours), warnings) == ([PDF], [])


def test_an_enhanced_file_gets_all_three(tmp_path):
    scan = read_scan(write_enhanced(tmp_path / "t1.dcm", textured()), "t1")
    files, warnings = our_files(scan, GRID.place(MASK))
    assert (list(files), warnings) == (list(DICOM_FILES), [])


def test_a_ct_with_a_tilted_gantry_gets_an_outline_that_lies_where_it_was_drawn(tmp_path):
    for at, path in enumerate(write_series(tmp_path / "ct", textured(), Modality="CT")):
        edit(path, ImagePositionPatient=[0, 0.8 * at, 3 * at])
    scan = read_scan(tmp_path / "ct", "ct")
    mask = balls((30, 40, 33, 12), grid=scan.grid)
    files, warnings = our_files(scan, mask)
    assert (scan.dicom.resampled, list(files), warnings) == (True, list(DICOM_FILES), [])
    (tmp_path / SEG).write_bytes(files[SEG])
    found = read_outline(tmp_path / SEG, None, {"ct": scan})
    assert voxel_points_mm(found).mean(axis=0) == pytest.approx((30, 40, 33), abs=0.3)


def test_files_that_have_gone_are_a_warning_that_names_no_one(tmp_path):
    write_series(tmp_path / "Quillfeather", textured())
    scan = read_scan(tmp_path / "Quillfeather", "t1")
    shutil.rmtree(tmp_path / "Quillfeather")
    files, (warning,) = our_files(scan, MASK)
    assert (files, "Quill" in warning) == ({}, False)
    assert "The result stands" in warning


def test_one_object_that_fails_does_not_cost_the_others(tmp_path):
    write_series(tmp_path, textured())
    files, warnings = our_files(read_scan(tmp_path, "t1"), MASK[:30], result_of(None, sized(30)))
    assert list(files) == [PDF]
    assert [warning.split()[0] for warning in warnings] == [SEG, SR]
