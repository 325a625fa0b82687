"""Which commit `llvm-pin` stands for, and which toolchain then serves each host."""

from dataclasses import replace

import pytest
from endiff.config.tools import ToolSettings
from endiff.errors import ToolchainError, UsageError
from endiff.launch.local import LocalLauncher
from endiff.platforms import HOSTS, native
from endiff.toolchains.built import registry
from endiff.toolchains.built.own_build import find_llvm_build, find_source
from endiff.toolchains.built.pin import choose_built, read_pin, with_pinned_toolchain
from endiff.toolchains.built.source import built_folders, source_stamp
from projects import Project

HASH, OTHER = "0123456789ab" + "c" * 28, "f" * 40


def pin_at(place):
    with LocalLauncher() as launcher:
        return read_pin(launcher, place)


@pytest.mark.parametrize(
    "text",
    [
        HASH,
        f"\ufeff{HASH}\r\n",
        f"# was {OTHER}\n{HASH}\n",
        f"git clone -n llvm-project.git\ncd llvm-project && git checkout {HASH} && cd ..\n",
        f'ZLIB_COMMIT = "{OTHER}"\nLLVM_COMMIT = "{HASH}"\n',
        f'{{"llvm": "{HASH}"}}',
    ],
)
def test_a_file_gives_its_commit(tmp_path, text):
    assert pin_at(Project(tmp_path).write("pin", text)) == HASH


@pytest.mark.parametrize(("text", "count"), [("llvmorg-19.1.7", "no"), (f"{HASH}\n{OTHER}\n", "2")])
def test_a_file_with_no_commit_or_two_is_refused(tmp_path, text, count):
    with pytest.raises(UsageError, match=f"names {count} commits"):
        pin_at(Project(tmp_path).write("pin", text))


@pytest.fixture
def llvm(tmp_path):
    """A submodule, checked out at the commit that the project records."""
    llvm = Project(tmp_path / "deps/llvm")
    llvm.write("mlir/CMakeLists.txt", "")
    llvm.write("mlir/lib/A.cpp", "")
    llvm.commit()
    Project(tmp_path).commit()
    return llvm


def test_a_submodule_gives_its_commit_whether_or_not_it_is_checked_out(llvm, tmp_path):
    commit = llvm.git("rev-parse", "HEAD").decode().strip()
    assert pin_at(llvm.folder) == commit
    llvm.folder.rename(tmp_path / "away")
    assert pin_at(llvm.folder) == commit
    with pytest.raises(UsageError, match="neither a file nor a submodule"):
        pin_at(tmp_path / "deps")


def test_code_in_the_submodule_that_the_pin_lacks_is_never_passed_over(llvm, tmp_path):
    llvm.write("mlir/lib/A.cpp", "int edited;")
    with pytest.raises(UsageError, match="has changes that the pinned commit lacks"):
        pin_at(llvm.folder)
    llvm.commit()
    with pytest.raises(UsageError, match="and the project pins"):
        pin_at(llvm.folder)
    Project(tmp_path).git("add", "deps/llvm")
    assert pin_at(llvm.folder) == llvm.git("rev-parse", "HEAD").decode().strip()


@pytest.fixture
def native_alone(tmp_path, monkeypatch):
    """The record of a native build of the pin, and settings that name the pin."""
    monkeypatch.setenv("ENDIFF_CACHE", str(tmp_path / "cache"))
    own = Project(tmp_path)
    own.write("llvm/mlir/lib/A.cpp", "")
    for tool in registry.TOOLS:
        own.write(f"build/bin/{tool}", "")
    record = registry.BuiltToolchain(1, native().name, "19.1.7", False, False, "", name=f"llvm-{HASH[:12]}")
    stamp = source_stamp(tmp_path / "llvm", built_folders(False, False))
    record = replace(record, pinned=True, borrowed=str(tmp_path / "build"), revision=HASH[:12])
    record = replace(record, source=str(tmp_path / "llvm"), fingerprint=stamp.fingerprint)
    Project(record.home).write(registry.RECORD, registry.record_text(record))
    return record, ToolSettings(llvm_pin=own.write("pin", HASH))


def test_debians_mlir_never_stands_in_for_the_pin_on_a_big_endian_host(native_alone):
    record, settings = native_alone
    settings = with_pinned_toolchain(settings)
    assert choose_built(settings, native()) == record
    with pytest.raises(ToolchainError, match="has not been built for s390x"):
        choose_built(settings, HOSTS["s390x"])


def test_a_pin_that_moves_leaves_its_old_build_behind(native_alone):
    _, settings = native_alone
    settings.llvm_pin.write_text(OTHER)
    with pytest.raises(ToolchainError, match=f"{OTHER[:12]}, which has not been built"):
        with_pinned_toolchain(settings)


def test_a_native_build_that_has_moved_on_is_no_longer_the_pins(native_alone, tmp_path):
    record, _ = native_alone
    assert record.warnings() == ()
    for name in ("llvm/mlir/lib/A.cpp", "build/bin/mlir-opt"):
        Project(tmp_path).write(name, "of a later commit")
    assert "has changed since it was at the pin" in record.warnings()[0]


def test_a_projects_build_leads_to_its_llvm(tmp_path):
    top = Project(tmp_path)
    top.write("out/CMakeCache.txt", f"MLIR_DIR:UNINITIALIZED={tmp_path}/llvm-out/lib/cmake/mlir\n")
    top.write("llvm-out/CMakeCache.txt", "CMAKE_HOME_DIRECTORY:INTERNAL=/src/llvm-project/llvm\n")
    assert find_llvm_build(tmp_path / "out") == find_llvm_build(tmp_path / "llvm-out") == tmp_path / "llvm-out"
    assert str(find_source(tmp_path / "llvm-out")) == "/src/llvm-project/llvm"
