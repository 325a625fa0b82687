"""The baseline is made without any file or tool of the change."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from endiff.config.project import Config
from endiff.errors import ToolchainError, UsageError
from endiff.gate.checkout import checked_out
from endiff.gate.paths import at_revision
from endiff.gate.tools import Counterparts
from endiff.toolchains.built.registry import RECORD, BuiltToolchain, record_text
from gates import MISREAD, RIGHT, gated, outcome, with_constants
from projects import NATIVE, printed

CLEAN, FAULTY = with_constants(v=RIGHT), with_constants(v=MISREAD)
FOLDED = """func.func @f() -> i32 {
  %a = arith.constant 70000 : i32
  %b = arith.constant 7 : i32
  %sum = arith.addi %a, %b : i32
  return %sum : i32
}
"""


@pytest.mark.parametrize(
    "way",
    ["substitution", *(pytest.param(way, marks=pytest.mark.slow) for way in ("RUN line", "--run", "link", "alias"))],
)
def test_a_path_into_the_working_tree_means_the_revisions_copy(project, tmp_path, way):
    data = project.write("Inputs/data.mlir", CLEAN)
    (project.folder / "link").symlink_to(data.parent)
    (tmp_path / "alias").symlink_to(project.folder)
    project.write("endiff.yaml", f"substitutions: {{data: '{data}'}}\n")
    paths = {"RUN line": data, "link": "%S/link/data.mlir", "alias": tmp_path / "alias/Inputs/data.mlir"}
    project.write("a.mlir", f"// RUN: mlir-opt {paths.get(way, '%{data}')}\n")
    project.commit()
    data.write_text(FAULTY)
    report = gated("a.mlir", run=f"mlir-opt {data}" if way == "--run" else None)
    assert report.exit_status == 1
    assert "remains" not in outcome(report)[1]


def test_only_whole_paths_into_the_working_tree_are_moved(project, monkeypatch):
    top = project.folder
    monkeypatch.setenv("ENDIFF_CACHE", str(top / ".cache"))
    (top / "link").symlink_to(project.write("a", ""))
    alias = top.with_name("alias")
    alias.symlink_to(top)
    project.commit()
    with checked_out("HEAD", top) as checkout:
        assert (checkout.tree / "link").resolve() == Path(at_revision(f"{alias}/a", checkout)) == checkout.tree / "a"
        moved = [f"{top}/gone", f"-I{top}", f"--pass=files={top}/a,{top}/b c=1", f"@{top}/t/../a"]
        assert at_revision(moved, checkout) == [text.replace(str(top), str(checkout.tree)) for text in moved]
        kept = [f"{top}-other/a", f"/other{top}/a", f"{checkout.tree}/a", f"{top}/.cache/tools"]
        assert at_revision(kept, checkout) == kept


def test_the_checkout_has_the_revisions_submodules_and_survives_a_ci_cache(project, tmp_path):
    inner = type(project)(project.write("inner/a.mlir", "old").parent)
    inner.commit()
    project.commit()
    inner.write("a.mlir", "new")
    inner.commit()
    for _ in range(2):
        with checked_out("HEAD", project.folder) as checkout:
            assert (checkout.tree / "inner/a.mlir").read_text() == "old"
        subprocess.run(["find", checkout.tree, "-type", "d", "-empty", "-delete"], check=True)  # as such a cache does


@pytest.fixture
def wrapped(project):
    """A committed script starts an ignored build, which the change breaks."""

    def make(start):
        project.wrap('real "$@"')
        project.write("wrapper.sh", f'#!/bin/sh\nexec {start}/tools/mlir-opt "$@"\n').chmod(0o755)
        project.write("a.mlir", printed(70000))
        project.write(".gitignore", "tools\n")
        project.write("endiff.yaml", "tools: {s390x: {mlir-opt: wrapper.sh}}\n")
        project.commit()
        project.wrap('real "$@" | sed s/70000/1880162560/')
        project.git("checkout", "endiff.yaml")

    return make


@pytest.mark.parametrize("by_absolute_path", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_behind_a_script_the_baseline_forgives_nothing(project, wrapped, by_absolute_path):
    wrapped(project.folder if by_absolute_path else '"$(dirname "$0")"')
    report = gated("a.mlir")
    assert report.exit_status == 1
    assert "forgives nothing: wrapper.sh is a script" in report.warnings[0]
    assert any("a loss may go unseen" in warning for warning in report.warnings) != by_absolute_path


@pytest.mark.slow
def test_same_tools_lets_both_sides_share_a_script(project, wrapped):
    wrapped(project.folder)
    assert gated("a.mlir", same_tools=True).exit_status == 0


def test_the_host_that_changed_is_named_first_and_counts_once(project):
    project.write("a.mlir", "// RUN: mlir-opt %s --canonicalize\n" + FOLDED)
    project.write("endiff.yaml", "")
    project.commit()
    project.wrap('real "$@" | sed s/70007/1997603072/g')
    run = project.run("gate", "--base", "HEAD", "a.mlir")
    assert [(cell["hosts"], cell["verdict"], cell["change"]) for cell in run.cells] == [
        (["s390x"], "differs", "new"),
        ([NATIVE], "differs", "unchanged"),
    ]
    assert run.status == 1
    assert run.out.index("s390x") < run.out.index(NATIVE)
    assert "Against the baseline: 1 new\n" in run.out


@pytest.mark.parametrize("place", ["%S/build/plugin.so", "OUTSIDE/plugin.so", "%S/link.so"])
def test_a_plugin_that_the_revision_does_not_hold_is_refused(project, tmp_path, place):
    for file in (project.write("build/plugin.so", ""), tmp_path / "plugin.so"):
        shutil.copy(sys.executable, file)
    (project.folder / "link.so").symlink_to(tmp_path / "plugin.so")
    project.write(".gitignore", "build\n")
    plugin = place.replace("OUTSIDE", str(tmp_path))
    project.write("a.mlir", with_constants(f"mlir-opt %s --load-pass-plugin={plugin}", v=RIGHT))
    project.commit()
    with pytest.raises(UsageError, match=r"\.so is not part of the revision"):
        gated("a.mlir")


@pytest.fixture
def sides(project, tmp_path, monkeypatch):
    """Gives the settings that the revision runs with. No tool is started."""
    monkeypatch.setenv("ENDIFF_CACHE", str(tmp_path / "cache"))
    project.write("a", "")
    (project.folder / "link").symlink_to(sys.executable)
    project.commit()

    def settings(base, head=None, same_tools=False):
        base, head = (Config.model_validate(each) for each in (base, head or base))
        with checked_out("HEAD", project.folder) as checkout:
            counterparts = Counterparts(checkout, head, ("s390x", "sparc64"), same_tools)
            return counterparts.settings(at_revision(base, checkout))

    return settings


def register(name, host="s390x", **facts):
    built = replace(BuiltToolchain(1, host, "19.1.7", True, False, "a test"), name=name, digest=name, **facts)
    for tool in built.tools.values():
        tool.parent.mkdir(parents=True, exist_ok=True)
        tool.touch()
    (built.home / RECORD).write_bytes(record_text(built))


@pytest.mark.parametrize(
    "facts", [{"imported": True}, {"imported": True, "revision": "0123456789ab"}, {"source": "/elsewhere"}]
)
def test_a_built_toolchain_needs_its_counterpart(project, sides, facts):
    commit, named = project.git("rev-parse", "HEAD").decode()[:12], {"toolchains": ["mine"]}
    register("mine", **facts)
    register("edited", imported=True, revision=commit, dirty=True)
    register("other-host", "x86_64", imported=True, revision=commit)
    with pytest.raises(ToolchainError, match="'mine' may be built from the change"):
        sides(named)
    assert sides(named, same_tools=True).toolchains == ("mine",)
    register("next", imported=True)
    assert sides(named, {"toolchains": ["next"]}).toolchains == ("mine",)
    register("base", imported=True, revision=commit)
    assert sides(named).toolchains == ("base",)


def test_a_build_that_serves_unnamed_needs_its_counterpart_unless_it_is_of_debians_source(sides):
    register("debian", "sparc64", built_at=1)
    assert sides({}).toolchains == ()
    register("mine", "sparc64", imported=True, built_at=2)
    with pytest.raises(ToolchainError, match="'mine' may be built from the change"):
        sides({})


def test_an_image_needs_its_counterpart(sides):
    def using(image):
        return {"runtime": "docker", "images": {"s390x": image}}

    with pytest.raises(UsageError, match="both sides name the image team:latest"):
        sides(using("team:latest"))
    for base, head in (("team:1", "team:2"), ("team@sha256:00", "team@sha256:00")):
        assert sides(using(base), using(head)).images["s390x"].image == base
    assert sides(using("team:latest"), same_tools=True).images["s390x"].image == "team:latest"


@pytest.mark.parametrize("path", ["build/mlir-opt", "link", sys.executable])
def test_a_file_that_the_revision_does_not_hold_is_no_tool_of_it(sides, path):
    named = {"tools": {"s390x": {"mlir-opt": path}}}
    with pytest.raises(UsageError, match="is not part of the revision"):
        sides(named)
    assert sides(named, same_tools=True).tools["s390x"].programs["mlir-opt"] == Path(path).absolute()
