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
def bench_for(text, folder):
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
    with bench_for(text, tmp_path) as toolbox:
        toolchain = toolbox.toolchain(host)
        assert set(toolchain.tools) == {"mlir-opt", "mlir-translate", "onnx-mlir"}
        assert byte_order(toolchain.tools["onnx-mlir"], tmp_path / "scratch") == order
        assert "onnx-mlir from endiff.yaml" in toolchain.origin


def test_own_mlir_opt_gets_debians_libraries_and_the_krnl_model(trees, tmp_path):
    (tmp_path / "mine").symlink_to(stock(trees["s390x"], "mlir-opt"))
    with bench_for("tools: {s390x: {mlir-opt: mine}}", tmp_path) as toolbox:
        assert toolbox.toolchain("s390x").mlir == 19
        assert toolbox.krnl_model("s390x")


@pytest.mark.parametrize("version", ["19.1.7", "20.0.0git"])
def test_a_tool_that_cannot_load_the_model_gets_none(tmp_path, version):
    script(tmp_path / "mine", f'echo "LLVM version {version}"; [ "$1" = --version ]')
    with bench_for("tools: {native: {mlir-opt: mine}}", tmp_path) as toolbox:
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
        with bench_for("tools: {s390x: {tool: tool, library-path: lib}}", tmp_path) as toolbox:
            program = toolbox.toolchain("s390x").tools["tool"]
            assert capture(program, [], tmp_path)[0].status == value + offset
            return program.digest

    with bench_for("", tmp_path) as toolbox:
        compiler = toolbox.c_compiler("s390x")
    digests = [build(1, 0), build(1, 0), build(2, 0), build(2, 1)]
    assert digests[0] == digests[1] and len(set(digests)) == 3
    with (
        bench_for("tools: {s390x: {tool: tool}}", tmp_path) as toolbox,
        pytest.raises(ToolchainError, match="needs libvalue"),
    ):
        toolbox.toolchain("s390x")


def test_a_version_is_asked_once_and_own_tools_need_no_debian(tmp_path, monkeypatch):
    monkeypatch.setenv("ENDIFF_CACHE", str(tmp_path / "cache"))
    script(tmp_path / "mine", f"echo asked >> {tmp_path}/log; echo LLVM version 21.1.0")
    for _ in range(2):
        with bench_for("tools: {sparc64: {mlir-opt: mine, mlir-translate: mine}}", tmp_path) as toolbox:
            assert toolbox.toolchain("sparc64").mlir == 21
            assert "is a script" in toolbox.toolchain("sparc64").warnings[0]
    assert (tmp_path / "log").read_text() == "asked\n"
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
        bench_for(f"tools: {{s390x: {{{entry}}}}}", tmp_path) as toolbox,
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
