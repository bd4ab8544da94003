import io
import subprocess
import sys

from chondroid import cli
from chondroid.contract.messages import Outcome
from chondroid.contract.progress import track
from support.pipeline import read_result


def test_help_imports_no_scientific_library():
    code = (
        "import sys; from chondroid.cli import main\n"
        "assert main(['--help']) == 0\n"
        "assert not {'numpy', 'SimpleITK', 'pandas', 'torch'} & set(sys.modules)"
    )
    assert (
        "grade"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    )


def test_a_refusal_is_one_message_on_standard_error_with_code_2(capsys, tmp_path):
    assert cli.main(["grade", "--image", "t1=absent.nrrd", "--mask", "m.nrrd", "--out", str(tmp_path)]) == 2
    printed = capsys.readouterr()
    assert not printed.out
    assert "chondroid: The t1 image absent.nrrd does not exist. Check the path." in printed.err
    assert cli.main(["graid"]) == 2


def test_a_folder_that_cannot_be_written_gives_code_1(capsys, tmp_path):
    (tmp_path / "file").touch()
    assert cli.main(["grade", "--image", "t1=a.nrrd", "--out", str(tmp_path / "file" / "out")]) == 1
    assert "Check that the folder exists" in capsys.readouterr().err


def test_progress_is_drawn_and_an_interruption_says_how_to_resume(capsys, monkeypatch):
    def interrupted(*_):
        for _ in track([1, 2, 3], "Extracting"):
            raise KeyboardInterrupt

    monkeypatch.setattr(cli, "answer", interrupted)
    assert cli.main([]) == 130
    printed = capsys.readouterr().err
    assert "Extracting" in printed
    assert "0/3" in printed
    assert "again to resume" in printed


def test_a_letter_that_redirected_output_cannot_hold_does_not_fail_the_command(monkeypatch):
    written = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written, "cp1252", write_through=True))
    monkeypatch.setattr(cli, "answer", lambda *_: Outcome("Report: Łódź", {}))
    assert cli.main([]) == 0
    assert written.getvalue().strip() == "Report: \\u0141ód\\u017a".encode("cp1252")


def test_the_demo_goes_from_images_alone_to_a_graded_report(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli.main(["demo"]) == 0
    result = read_result(tmp_path / "chondroid-demo")
    assert (result["status"], result["outline"]["source"]) == ("graded", "segmenter")
    assert (result["grade"], result["stability"]["stable"], result["warnings"]) == ("grade_1", True, [])
    assert "Synthetic" in capsys.readouterr().out
    assert (tmp_path / "chondroid-demo" / "report.html").exists()


def test_telemetry_is_always_off_and_a_users_thread_settings_are_kept(monkeypatch):
    environment = {"HF_HUB_DISABLE_TELEMETRY": "0", "OPENBLAS_NUM_THREADS": "8"}
    monkeypatch.setattr("os.environ", environment)
    cli.main(["graid"])
    assert environment["HF_HUB_DISABLE_TELEMETRY"] == "1"
    assert (environment["OPENBLAS_NUM_THREADS"], environment["OMP_WAIT_POLICY"]) == ("8", "PASSIVE")
