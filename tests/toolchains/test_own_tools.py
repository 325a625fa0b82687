"""Tools that endiff.yaml names. Debian's stand in for them, under other names."""

import shlex
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from endiff.config.tools import ToolSettings
from endiff.config.yamlfile import load_text
from endiff.errors import ToolchainError, UsageError
from endiff.platforms import HOSTS, native
from endiff.toolchains.debian import recipes
from endiff.toolchains.debian.trees import open_debian
from endiff.toolchains.files import capture
from endiff.toolchains.model import Supplier
from endiff.toolchains.probe import byte_order
from endiff.toolchains.toolbox import open_toolbox
from processes import run_endiff


@pytest.fixture(scope="module")
def trees():
    with open_debian() as debian:
        hosts = {"native": native(), "s390x": HOSTS["s390x"]}
        return {name: debian.tree(recipes.mlir_tree(host, 19)).root for name, host in hosts.items()}


def stock(tree, name):
    return recipes.llvm_program(tree, 19, name)


@contextmanager
def toolbox_for(text, folder):
    (folder / "scratch").mkdir(exist_ok=True)
    settings = load_text(text, ToolSettings, "endiff.yaml", folder)
    with open_toolbox(settings, scratch=folder / "scratch", inputs=()) as toolbox:
        yield toolbox


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.mark.parametrize(("host", "order"), [("native", "little"), ("s390x", "big")])
def test_a_stock_tool_under_another_name(trees, runtime, tmp_path, host, order):
    shutil.copy(stock(trees[host], "mlir-translate"), tmp_path / "driver")
    text = f"runtime: {runtime}\ntools:\n  {host}:\n    sysroot: {trees[host]}\n    onnx-mlir: driver"
    with toolbox_for(text, tmp_path) as toolbox:
        toolchain = toolbox.toolchain(host)
        assert (toolchain.suppliers["mlir-opt"], toolchain.suppliers["onnx-mlir"]) == (Supplier.STOCK, Supplier.OWN)
        assert toolchain.scripts == toolchain.unproved == set()
        assert byte_order(toolchain.tools["onnx-mlir"], tmp_path / "scratch") == order
        assert "onnx-mlir from endiff.yaml" in toolchain.origin


def test_own_mlir_opt_gets_debians_libraries_and_the_krnl_model(trees, tmp_path):
    (tmp_path / "mine").symlink_to(stock(trees["s390x"], "mlir-opt"))
    with toolbox_for("tools: {s390x: {mlir-opt: mine}}", tmp_path) as toolbox:
        assert toolbox.toolchain("s390x").mlir == 19
        assert toolbox.krnl_model("s390x")


@pytest.mark.parametrize("version", ["19.1.7", "20.0.0git"])
def test_a_tool_that_cannot_load_the_model_gets_none(tmp_path, version):
    script(tmp_path / "mine", f'echo "LLVM version {version}"; [ "$1" = --version ]')
    with toolbox_for("tools: {native: {mlir-opt: mine}}", tmp_path) as toolbox:
        assert toolbox.toolchain("native").version == version
        assert toolbox.krnl_model("native") is None
        assert bool(toolbox.toolchain("native").warnings) == version.startswith("20")


def test_the_digest_follows_the_tool_and_its_libraries(tmp_path):
    def build(value, offset):
        (tmp_path / "lib").mkdir(exist_ok=True)
        for source, flags in (
            (f"int value(void) {{ return {value}; }}", ["-shared", "-fPIC", "-o", "lib/libvalue.so"]),
            (
                f"int value(void); int main() {{ return value() + {offset}; }}",
                ["-Llib", "-lvalue", "-o", "tool"],
            ),
        ):
            (tmp_path / "a.c").write_text(source)
            subprocess.run(
                [*compiler.argv, "a.c", *flags],
                cwd=tmp_path,
                env={"PATH": "/usr/bin", **compiler.env},
                check=True,
            )
        with toolbox_for("tools: {s390x: {tool: tool, library-path: lib}}", tmp_path) as toolbox:
            program = toolbox.toolchain("s390x").tools["tool"]
            assert capture(program, [], tmp_path)[0].status == value + offset
            return program.digest

    with toolbox_for("", tmp_path) as toolbox:
        compiler = toolbox.c_compiler("s390x")
    digests = [build(1, 0), build(1, 0), build(2, 0), build(2, 1)]
    assert digests[0] == digests[1] and len(set(digests)) == 3
    with (
        toolbox_for("tools: {s390x: {tool: tool}}", tmp_path) as toolbox,
        pytest.raises(ToolchainError, match="needs libvalue"),
    ):
        toolbox.toolchain("s390x")


def test_a_script_is_asked_anew_and_own_tools_need_no_debian(tmp_path, monkeypatch):
    monkeypatch.setenv("ENDIFF_CACHE", str(tmp_path / "cache"))
    script(tmp_path / "mine", f"cat {tmp_path}/behind")
    for mlir in (21, 22):
        (tmp_path / "behind").write_text(f"LLVM version {mlir}.1.0")
        with toolbox_for("tools: {sparc64: {mlir-opt: mine, mlir-translate: mine}}", tmp_path) as toolbox:
            toolchain = toolbox.toolchain("sparc64")
        assert toolchain.mlir == mlir
        assert toolchain.scripts == toolchain.unproved == {"mlir-opt", "mlir-translate"}
        assert "is a script" in toolchain.warnings[0]
    assert not (tmp_path / "cache/tools").exists()


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("tool: /bin/sh", f"is a program for {native().name}"),
        ("tool: absent", "the tool .*absent for s390x does not exist"),
        ("tool: cut", "cut or damaged"),
        ("tool: cut, sysroot: absent", "the sysroot .*absent for s390x does not exist"),
    ],
)
def test_a_wrong_file_is_refused(trees, tmp_path, entry, message):
    with stock(trees["s390x"], "mlir-opt").open("rb") as file:
        (tmp_path / "cut").write_bytes(file.read(100_000))
    with (
        toolbox_for(f"tools: {{s390x: {{{entry}}}}}", tmp_path) as toolbox,
        pytest.raises(ToolchainError, match=message),
    ):
        toolbox.toolchain("s390x")


def test_doctor_sees_through_a_little_endian_tool_named_for_s390x(trees, tmp_path):
    argv = recipes.through_loader(trees["native"], native(), stock(trees["native"], "mlir-translate"))
    script(tmp_path / "wrapper", f'exec {shlex.join(argv)} "$@"')
    (tmp_path / "endiff.yaml").write_text("tools: {s390x: {mlir-translate: wrapper}}")
    result = run_endiff("doctor", cwd=tmp_path)
    assert result.returncode == 3
    assert "runs little-endian, but s390x is big-endian" in result.stdout


def test_a_script_is_proved_by_what_it_starts(tmp_path):
    with toolbox_for("", tmp_path) as toolbox:
        big, little = (shlex.join(toolbox.toolchain(host).tools["llvm-as"].argv) for host in ("s390x", "native"))
    for name, body in (("right", f'exec {big} "$@"'), ("copies", f'cat "$1" | {little}'), ("wrong", f'{little} "$@"')):
        script(tmp_path / name, body)
    with toolbox_for("tools: {s390x: {right: right, copies: copies}}", tmp_path) as toolbox:
        toolchain = toolbox.toolchain("s390x")
    assert (toolchain.scripts, toolchain.unproved) == ({"right", "copies"}, {"copies"})
    with (
        toolbox_for("tools: {s390x: {wrong: wrong}}", tmp_path) as toolbox,
        pytest.raises(ToolchainError, match="runs little-endian, but s390x is big-endian"),
    ):
        toolbox.toolchain("s390x")


@pytest.mark.parametrize(
    "body", ["exec /nowhere/mlir-opt", "echo 'qemu-s390x: Could not open ld64.so.1' >&2; exit 255"]
)
def test_a_tool_that_cannot_start(tmp_path, body):
    script(tmp_path / "mine", body)
    with (
        toolbox_for("tools: {s390x: {mlir-opt: mine, mlir-translate: mine}}", tmp_path) as toolbox,
        pytest.raises(ToolchainError, match="does not start"),
    ):
        toolbox.toolchain("s390x")


def test_llc_is_the_users_own_or_of_the_release_in_use(tmp_path):
    script(tmp_path / "old", "echo LLVM version 14.0.6")
    script(tmp_path / "usual", "echo LLVM version 19.1.0")
    with toolbox_for("tools: {native: {llc: old}}", tmp_path) as toolbox:
        assert toolbox.llvm_tool("llc", "s390x").argv == (str(tmp_path / "old"),)
        assert "llc is LLVM 14, which is too old for what MLIR 19 writes" in toolbox.too_old("llc", "s390x")
    with toolbox_for("mlir: 16\ntools: {s390x: {mlir-opt: usual, mlir-translate: usual}}", tmp_path) as toolbox:
        assert "LLVM version 19" in capture(toolbox.llvm_tool("llc", "s390x"), ["--version"], tmp_path)[1]
        assert toolbox.too_old("llc", "s390x") == ""


def test_names_come_from_the_settings_alone(tmp_path):
    text = """
    tools: {s390x: {sysroot: nowhere, onnx-mlir: absent}}
    images: {native: {image: team/tools, tools: [iree-opt]}, s390x: team/big}
    projects: {mine: {source: ., tools: my-opt, plugins: my-plugin}}
    """
    settings = load_text(text, ToolSettings, "endiff.yaml", tmp_path)
    assert settings.tool_names() == {"mlir-opt", "mlir-translate", "onnx-mlir", "iree-opt", "my-opt"}
    assert settings.substitution_names() == {"my-plugin"}
    assert settings.tools_of("s390x").programs == {"onnx-mlir": tmp_path / "absent"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mlir: 19\ntools:\n  s309x:\n    a: b", "endiff.yaml:3: .*did you mean 's390x'"),
        ("tools:\n  s390x:\n    a: b\n    a b: c", "endiff.yaml:4: .*cannot be the name of a tool"),
        (f"tools:\n  native: {{a: b}}\n  {native().name}: {{a: c}}", "are the same host"),
        ("runtime: podman", "endiff.yaml:1: runtime"),
    ],
)
def test_wrong_settings(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        load_text(text, ToolSettings, "endiff.yaml", tmp_path)
