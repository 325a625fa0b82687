"""Debian's real tools, from the real cache, in both runtimes."""

import os
import re
import signal
import subprocess
import sys
from itertools import product

import pytest
from endiff.config.tools import ToolSettings
from endiff.errors import ToolchainError
from endiff.launch.command import Exit
from endiff.platforms import HOSTS, TARGETS, native
from endiff.toolchains.debian import mirror, recipes
from endiff.toolchains.debian.trees import TreeRecipe, open_debian
from endiff.toolchains.elf import read_binary
from endiff.toolchains.files import capture
from endiff.toolchains.probe import byte_order
from endiff.toolchains.toolbox import open_toolbox
from processes import run_endiff

KRNL = """
"krnl.global"() {name = "c", shape = [1], value = dense<7> : tensor<1xi32>} : () -> memref<1xi32>
"""
FIRST_BYTE = """
@word = global i32 u0x01000002
define i32 @first_byte() {
  %byte = load volatile i8, ptr @word
  %wide = zext i8 %byte to i32
  ret i32 %wide
}
"""
WITH_LIBC = "int first_byte(void); int main(void) { return 10 * sizeof(void *) + first_byte(); }"
ON_V8 = """
int first_byte(void);
void _start(void) {
  register int status asm("o0") = 10 * sizeof(void *) + first_byte();
  asm volatile("mov 1, %%g1; ta 0x10" : : "r"(status));
}
"""

# In Docker, each compiler is an image that takes long to build.
needs_a_compiler = pytest.mark.parametrize(
    "runtime", ["local", pytest.param("docker", marks=[pytest.mark.docker, pytest.mark.slow])], indirect=True
)


def output_of(program, args, scratch):
    ended, text = capture(program, [*map(str, args)], scratch)
    assert ended == Exit(0), text
    return text


def test_each_host_runs_in_its_own_byte_order(tools, tmp_path):
    little, big = tools.toolchain("native"), tools.toolchain("s390x")
    assert (little.host, big.host, big.mlir, big.version) == (native().name, "s390x", 19, little.version)
    assert [byte_order(chain.tools["mlir-translate"], tmp_path) for chain in (little, big)] == [
        "little",
        "big",
    ]
    assert len({chain.tools[name].digest for chain in (little, big) for name in ("mlir-opt", "opt")}) == 4


def test_a_tool_names_itself_alike_on_every_host(tools, tmp_path):
    (text,) = {
        capture(tools.toolchain(host).tools["mlir-opt"], ["--nonsense"], tmp_path)[1] for host in ("native", "s390x")
    }
    assert "Try: 'mlir-opt --help'" in text


@needs_a_compiler
def test_a_crash_under_qemu_is_a_signal_and_leaves_no_core(tools, tmp_path):
    (tmp_path / "crash.c").write_text("void _start(void) { *(volatile int *)0 = 1; }")
    output_of(
        tools.c_compiler("sparc"),
        ["-static", "-nostdlib", tmp_path / "crash.c", "-o", tmp_path / "crash"],
        tmp_path,
    )
    out = tmp_path / "out"
    assert tools.emulator("sparc").run(["./crash"], cwd=tmp_path, stdout=out, stderr=out, timeout=60) == Exit(
        -signal.SIGSEGV
    )
    assert {path.name for path in tmp_path.iterdir()} == {"crash.c", "crash", "out"}


@pytest.mark.parametrize("host", ["native", "s390x"])
def test_the_krnl_model_loads(tools, tmp_path, host):
    (tmp_path / "in.mlir").write_text(KRNL)
    args = [
        *tools.krnl_model(host),
        "--allow-unregistered-dialect",
        "--pass-pipeline=builtin.module(krnl-model-lower)",
    ]
    assert "llvm.mlir.global" in output_of(
        tools.toolchain(host).tools["mlir-opt"], [*args, tmp_path / "in.mlir"], tmp_path
    )


@needs_a_compiler
@pytest.mark.parametrize("name", ["x86_64", "i386", "s390x", "sparc64", "sparc"])  # test_targets.py has the others
def test_code_runs_on_the_target(tools, tmp_path, name):
    target = TARGETS[name]
    ir, code, main, program = (tmp_path / name for name in ("a.ll", "a.o", "main.c", "program"))
    ir.write_text(FIRST_BYTE)
    main.write_text(ON_V8 if name == "sparc" else WITH_LIBC)
    output_of(tools.llvm_tool("llc"), [*target.llc_flags, "-filetype=obj", ir, "-o", code], tmp_path)
    flags = ["-static", "-fno-pie", "-nostdlib"] if name == "sparc" else ["-static", "-fno-pie"]
    output_of(tools.c_compiler(name), [*flags, main, code, "-o", program], tmp_path)
    assert read_binary(program).runs_on(target)
    ended, _ = capture(tools.emulator(name), [str(program)], tmp_path)
    assert ended == Exit(10 * target.pointer_bits // 8 + (1 if target.order == "big" else 2))


def test_an_unpacked_compiler_uses_no_header_or_library_of_this_machine(tmp_path):
    (tmp_path / "a.c").write_text("#include <stdio.h>\nint main(void) { return puts(0); }")
    with open_toolbox(ToolSettings(), scratch=tmp_path, inputs=()) as toolbox:
        compiler = toolbox.c_compiler(native().name)
    env = {**compiler.env, "PATH": os.defpath, "LD_DEBUG": "libs", "TMPDIR": "."}
    argv = [*compiler.argv, "-H", "-Wl,--trace", "-static", "a.c"]
    text = subprocess.check_output(argv, cwd=tmp_path, env=env, stderr=subprocess.STDOUT, text=True)
    used = re.findall(r"^(?:\.+ )?(/.+)$", text, re.MULTILINE)
    programs = re.findall(r"((?:.*calling init: .*\n.*\n.*\n)+).*initialize program: (.*)", text)
    used += [path for inits, name in programs if name != "/bin/sh" for path in re.findall("init: (.*)", inits)]
    assert {"stdio.h", "libc.a", "libc.so.6", "libmpfr.so.6"} <= {path.rpartition("/")[2] for path in used}
    assert [path for path in used if not path.startswith(compiler.env["ENDIFF_TREE"])] == []


WARM = """
import sys
from pathlib import Path
from endiff.toolchains.toolbox import open_toolbox
from endiff.config.tools import ToolSettings
sys.addaudithook(lambda event, args: event in ("subprocess.Popen", "socket.connect") and print(event))
with open_toolbox(ToolSettings(), scratch=Path.cwd(), inputs=()) as toolbox:
    for host in "native", "s390x":
        toolbox.toolchain(host), toolbox.krnl_model(host)
print(sorted({"docker", "rich", "elftools", "filelock"} & set(sys.modules)))
"""


def test_a_toolbox_that_is_set_up_starts_nothing_and_imports_little(tmp_path):
    assert run_endiff("setup", cwd=tmp_path).returncode == 0
    assert subprocess.check_output([sys.executable, "-c", WARM], cwd=tmp_path, text=True) == "[]\n"


def test_doctor_proves_both_orders(runtime, tmp_path):
    assert "ready: host s390x: MLIR 19" in run_endiff("setup", "--runtime", runtime, cwd=tmp_path).stdout
    result = run_endiff("doctor", "--runtime", runtime, cwd=tmp_path)
    assert result.returncode == 0, result.stdout
    assert re.search(f"host {native().name} +ok .*ran little-endian", result.stdout)
    assert re.search("host s390x +ok .*ran big-endian", result.stdout)


def test_exec_passes_streams_files_and_status(runtime, tmp_path):
    def mlir_opt(*args, text=""):
        return run_endiff("exec", "--runtime", runtime, "--host", "s390x", "mlir-opt", *args, input=text, cwd=work)

    (work := tmp_path / "work").mkdir()
    assert "func.func private @f()" in mlir_opt(text="func.func  private @f()").stdout
    refused = mlir_opt(text="nonsense")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "<stdin>:1:1: error" in refused.stderr
    (tmp_path / "in.mlir").write_text("func.func private @g()")
    (work / "out.mlir").touch()
    assert mlir_opt("../in.mlir", "-o", "out.mlir").returncode == 0
    assert "@g" in (work / "out.mlir").read_text()


def test_exec_for_a_target(tmp_path):
    assert "ldub" in run_endiff("exec", "--target", "sparc", "llc", input=FIRST_BYTE, cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        (["exec", "--host", "s390", "mlir-opt"], 2, "did you mean 's390x'?"),
        (["exec", "--host", "sparc", "mlir-opt"], 2, "sparc is a target"),
        (["exec", "mlir-op"], 2, "did you mean 'mlir-opt'?"),
        (["exec", "--target", "sparc", "gcc"], 2, "did you mean 'cc'?"),
        (["setup", "--target", "i686"], 2, "did you mean 'i386'?"),
        (["setup", "--host", "sparc64"], 3, "endiff build --host sparc64"),
        (["exec", "--toolchain", "absent", "mlir-opt"], 3, "unknown toolchain 'absent'"),
    ],
)
def test_wrong_requests(tmp_path, monkeypatch, args, status, message):
    monkeypatch.setenv("ENDIFF_CACHE", str(tmp_path))
    result = run_endiff(*args, cwd=tmp_path)
    assert result.returncode == status and message in result.stderr


def test_the_bundled_keys_suffice_and_the_real_mmdebstrap_names_a_mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("ENDIFF_CACHE", str(tmp_path))
    monkeypatch.setattr(mirror, "MACHINE_KEYS", tmp_path / "absent")
    with open_debian() as debian:
        tree = debian.tree(TreeRecipe("mmdebstrap", "mmdebstrap", native().debian, ("mmdebstrap",), False))
    assert mirror.default_in(tree.root / "usr/bin/mmdebstrap").endswith("/debian")


@pytest.mark.slow
@pytest.mark.parametrize(("host", "mlir"), [("aarch64", 19), *product(("native", "s390x"), (16, 21, 22, 23))])
def test_other_releases_and_hosts(runtime, tmp_path, host, mlir):
    with open_toolbox(ToolSettings(mlir=mlir, runtime=runtime), scratch=tmp_path, inputs=()) as toolbox:
        toolchain = toolbox.toolchain(host)
        assert toolchain.mlir == mlir
        assert byte_order(toolchain.tools["mlir-translate"], tmp_path) == HOSTS[toolchain.host].order
        assert (toolbox.krnl_model(host) is None) == (mlir == 16)


@pytest.mark.slow
def test_an_arm_machine_gets_tools_that_run(tmp_path, monkeypatch):
    """The trees of an aarch64 machine, with qemu standing in for its processor."""
    with open_toolbox(ToolSettings(), scratch=tmp_path, inputs=()) as toolbox:
        processor = toolbox.emulator("s390x").argv[0].replace("s390x", "aarch64")
    monkeypatch.setenv("ENDIFF_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Linux", "", "", "", "aarch64")))
    with open_toolbox(ToolSettings(), scratch=tmp_path, inputs=()) as toolbox:
        programs = [toolbox.toolchain(host).tools["mlir-opt"] for host in ("native", "s390x")]
        for program in (*programs, toolbox.llvm_tool("llc")):
            assert "LLVM version 19" in subprocess.check_output([processor, *program.argv, "--version"], text=True)
    with open_debian() as debian:
        with pytest.raises(ToolchainError, match=r"(?s)sparc64-linux-gnu.*use an x86-64 one"):
            debian.tree(recipes.compiler_tree(TARGETS["sparc"], "gcc"))
        for target in (TARGETS[name] for name in ("x86_64", "i386", "s390x")):
            root = debian.tree(recipes.compiler_tree(target, "gcc")).root
            argv = recipes.through_loader(root, native(), root / f"{recipes.compiler_driver(target, 'gcc')}.real")
            assert subprocess.check_output([processor, *argv, "-dumpmachine"], text=True).strip() == target.gnu
