"""What docs/extending.md says: a new mode needs its own code, and one entry in the table."""

from dataclasses import replace

from click.testing import CliRunner
from endiff.cases.model import Kind, Origin, Step
from endiff.cases.search import Found
from endiff.check import modes
from endiff.cli.main import endiff
from endiff.report.json_report import load_report
from endiff.run.mode import Files, Mode
from projects import SWAPPED, TRANSLATE


class Snippet(Origin):
    """A file with no RUN line, which is always translated."""

    mode = "snippets"


def find_snippets(config, path):
    return Found(sorted(path.rglob("*.snippet")) if path.is_dir() else [path] * is_snippet(path))


def is_snippet(path):
    return path.suffix == ".snippet"


def test_a_mode_with_files_of_its_own_is_checked_and_gated(project, monkeypatch):
    checked = []

    def read(file, config, ignores_markers):
        step = Step("mlir-translate", ("--mlir-to-llvmir",), Kind.TRANSLATE, stdin=str(file.path), format="llvm")
        return [replace(file, pipeline="snippet", steps=(step,), origin=Snippet())]

    def check(engine, planned, progress):
        checked.extend(each.case.key for each in planned)
        return engine.check(planned, progress)

    monkeypatch.setattr(
        modes, "MODES", (*modes.MODES, Mode("snippets", check, files=Files(find_snippets, is_snippet, read)))
    )
    monkeypatch.chdir(project.folder)
    project.write("endiff.yaml", "fixtures: [test]\n")
    project.write("test/old.snippet", SWAPPED.removeprefix(TRANSLATE))
    project.commit()
    project.write("test/new.snippet", SWAPPED.removeprefix(TRANSLATE))

    ended = CliRunner().invoke(endiff, ["gate", "--base", "HEAD", "--json", "report.json"])
    assert ended.exit_code == 1, ended.output
    cells = load_report(project.folder / "report.json").cells
    assert {cell.case: cell.verdict for cell in cells if cell.hosts == ("s390x",)} == {
        "test/new.snippet": "wrong",
        "test/old.snippet": "known",
    }
    assert set(checked) == {"test/new.snippet", "test/old.snippet"}
