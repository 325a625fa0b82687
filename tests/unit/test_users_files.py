"""What may be replaced or removed, what `accept` keeps, and which addresses are shown. No tool runs."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from endiff.cleanup import scratch_folder
from endiff.config.addresses import read_address
from endiff.diagnose.handover import write_handover
from endiff.errors import EndiffError, ToolchainError, UsageError
from endiff.gate.accept import update_known_bugs
from endiff.judge.result import Cell, Failure, Finding, Report, Verdict
from endiff.launch.local import LocalLauncher
from endiff.options import Options, output_path
from endiff.report.files import require_writable, save, write_reports
from endiff.toolchains.debian.mirror import named_mirror
from endiff.toolchains.store import MANIFEST, Store

KINDS = ("json", "junit", "html")


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("ENDIFF_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("earlier", KINDS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_report_replaces_only_its_own_kind(earlier, kind):
    write_reports(Report(()), Options(**{earlier: Path("report")}))
    options = Options(**{kind: Path("report")})
    if kind == earlier:
        require_writable(options)
    else:
        with pytest.raises(UsageError, match="would replace report"):
            require_writable(options)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_baseline_is_known_under_any_name(link):
    write_reports(Report(()), Options(json=Path("base.json")))
    link("base.json", "other.json")
    with pytest.raises(UsageError, match="which this run reads"):
        require_writable(Options(baseline=Path("base.json"), json=Path("other.json")))


def test_an_empty_file_may_be_replaced_unless_it_is_a_test():
    for name in ("tmp.x1", "a.mlir"):
        Path(name).touch()
    require_writable(Options(json=Path("tmp.x1")))
    with pytest.raises(UsageError):
        require_writable(Options(json=Path("a.mlir")))


@pytest.mark.parametrize("name", ["report", "-"])
def test_two_reports_cannot_share_a_file(name):
    with pytest.raises(UsageError, match="both name"):
        require_writable(Options(json=Path(name), html=Path(name)))


def test_a_stream_is_written_where_it_stands():
    with Path("log").open("w") as log:
        Path("link").symlink_to(f"/dev/fd/{log.fileno()}")
        print("earlier", file=log, flush=True)
        save(Path("link"), "report\n")
        print("later", file=log)
    assert Path("log").read_text() == "earlier\nreport\nlater\n"


def test_a_dash_is_standard_output_unless_it_is_spelled_as_a_file(capfd):
    save(output_path("-"), "one")
    save(output_path("./-"), "two")
    assert (capfd.readouterr().out, Path("-").read_text()) == ("one", "two")


def test_a_replaced_file_keeps_its_mode_and_its_link():
    Path("real").touch(0o600)
    Path("link").symlink_to("real")
    save(Path("link"), "new")
    assert (Path("real").read_text(), Path("real").stat().st_mode & 0o777) == ("new", 0o600)


def test_the_scratch_of_a_killed_run_goes_and_all_else_stays(tmp_path):
    others = [tmp_path / name for name in ("thesis/lock", "0123456789ab/abcdefabcdef/data", "ba9876543210/lock")]
    for path in others:
        path.parent.mkdir(parents=True)
        path.write_text("precious")
    killed = (
        "import os, pathlib; from endiff.cleanup import scratch_folder\n"
        "with scratch_folder(pathlib.Path.cwd()) as folder: print(folder, flush=True); os.kill(os.getpid(), 9)"
    )
    with scratch_folder(tmp_path) as live:
        result = subprocess.run([sys.executable, "-c", killed], capture_output=True, text=True)
        left = Path(result.stdout.strip())
        assert result.returncode == -signal.SIGKILL and left.is_dir()
        with scratch_folder(tmp_path):
            assert live.is_dir() and not left.parent.exists()
    assert [path.read_text() for path in others] == ["precious"] * 3


@pytest.mark.parametrize("has_manifest", [True, False])
def test_tools_are_made_again_around_other_files(has_manifest):
    def make(folder):
        (folder / "tool").write_text("tool")
        return {}

    with LocalLauncher() as launcher:
        store = Store(launcher)
        root = store.install("tools", make).root
        (root / "notes").write_text("precious")
        (root / "tool").write_text("another")
        if has_manifest:
            store.install("tools", make)
        else:
            (root / MANIFEST).unlink()
            with pytest.raises(ToolchainError, match="did not make"):
                store.install("tools", make)
        store.close()
    assert (root / "notes").read_text() == "precious"
    assert (root / "tool").read_text() == ("tool" if has_manifest else "another")


def test_a_handover_replaces_only_its_own_unedited_folder():
    def hand_over(cell_id, text):
        return write_handover({"report.md": text, "reproduce.sh": b""}, cell_id, Path("bugs"))

    first = hand_over("a b.mlir", b"one")
    assert hand_over("a b.mlir", b"two") == first
    other = hand_over("a+b.mlir", b"other")
    (first / "report.md").write_text("edited")
    third = hand_over("a b.mlir", b"three")
    assert [(folder / "report.md").read_text() for folder in (first, other, third)] == ["edited", "other", "three"]


BUGS = """\
\ufeff# Ours \t
bugs:
  # About a
  - case: a.mlir   # the first
    pipeline: p
    hosts: s390x
    mlir: 19
    verdict: wrong
    findings:
      - {constant: '@a', digest: old}  # seen in May
    reason: >-
      Blobs are read
      in host order.
    link: https://example.org/1
  # About b
  - {case: b.mlir, hosts: big, mlir: 19, verdict: wrong, reason: Another.}
lines:
  - {file: A.cpp, text: 'memcpy(a, b, 4);', reason: Dead.}
""".replace("\n", "\r\n")


def accept(*constants, status="", reason="", link="", raw=BUGS, path="a.mlir"):
    findings = tuple(Finding(name, "i32", 0, "1", "2", "other", digest="new") for name in constants)
    verdict = Verdict.FAILED if status else Verdict.WRONG
    failure = Failure(verdict, 1, status)
    cell = Cell(
        "id", path, ("s390x",), None, verdict, findings=findings, pipeline="p", path=path, mlir=19, failure=failure
    )
    return update_known_bugs(raw, Path("known-bugs.yaml"), [cell], reason, link, by_order=False)[0]


def changed_lines(text):
    return [line for line in text.splitlines(keepends=True) if line not in BUGS.splitlines(keepends=True)]


def test_accept_changes_only_the_findings_of_an_entry_whose_values_changed():
    text = accept("@a", reason="About something else.", link="https://example.org/2")
    [line] = changed_lines(text)
    assert "digest: new" in line and line.endswith("  # seen in May\r\n")
    assert text == BUGS.replace("      - {constant: '@a', digest: old}  # seen in May\r\n", line)


@pytest.mark.parametrize(("constants", "status"), [(["@a", "@b"], ""), (["@a", "@a#2"], ""), ([], "SIGABRT")])
def test_a_new_finding_needs_a_reason_of_its_own(constants, status):
    with pytest.raises(UsageError, match="a reason of its own"):
        accept(*constants, status=status)


def test_the_reason_of_a_new_finding_joins_the_entrys():
    text = accept("@a", "@b", reason="Odd widths.")
    assert "    reason: 'Blobs are read in host order. @b: Odd widths.'\r\n    link: https://example.org/1\r\n" in text


@pytest.mark.parametrize("raw", [BUGS, BUGS[BUGS.index("lines:") :]], ids=["after", "alone"])
def test_a_new_entry_leaves_all_other_lines(raw):
    text = accept("@c", reason="New.", raw=raw, path="c.mlir")
    remaining = iter(text.splitlines(keepends=True))
    assert all(line in remaining for line in raw.splitlines(keepends=True))
    assert "reason: New.\r\n" in text


@pytest.mark.parametrize(
    "typed",
    [
        *("http://bob:S3CRET@host/debian" + end for end in (" ", "\n", " bookworm main", "#")),
        *(start + "bob:S3CRET@host/debian" for start in ("", "HTTP://", "http:/", "http//", "deb http://", "'http://")),
        *(f"http://bob:S3CRET{sign}S3CRET@host/debian" for sign in "/@# :?\"'%"),
        "http://bob:12/S3CRET@host/debian",
        "http://bob:S3CREThost/debian",
        "http://S3CRET@host/debian",
    ],
)
def test_no_message_has_the_password_however_the_address_is_typed(typed, monkeypatch):
    monkeypatch.setenv("ENDIFF_MIRROR", typed)
    try:
        mirror = named_mirror(None)
    except UsageError as error:
        message = str(error)
    else:
        message = str(EndiffError(f"cannot reach {mirror.main}"))
        assert message == "cannot reach http://host/debian"
    assert "S3CRET" not in message


def test_an_address_is_taken_as_it_was_meant():
    assert read_address(" HTTP://bob:p#w@host:81/a\n") == "http://bob:p%23w@host:81/a"
    for plain in ("file:///ci/job@2/debian", "https://host/a@b/debian"):
        assert str(EndiffError(read_address(plain))) == plain
