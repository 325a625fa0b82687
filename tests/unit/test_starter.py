"""What `endiff init` makes of a folder."""

import os
import subprocess

import pytest
import yaml
from endiff.starter.draft import draft_settings

HEAD = "project(demo LANGUAGES CXX)\nfind_package(MLIR REQUIRED CONFIG)\n"


def starting_config(top, mlir=None):
    return draft_settings(top, mlir, run_cmake=False).text()


def settings(top, cmake, *runs, spelled=str.encode):
    (top / "CMakeLists.txt").write_bytes(spelled(HEAD + cmake))
    (top / "test").mkdir()
    (top / "test/a.mlir").write_bytes(spelled("".join(f"// RUN: {run}\n" for run in runs)))
    return yaml.safe_load(starting_config(top, 22))


def test_the_release_is_written_down(tmp_path):
    assert settings(tmp_path, "") == {"mlir": 22, "fixtures": ["test"], "hosts": ["native", "s390x"]}


def test_tools_are_the_drivers_and_the_programs_that_tests_start(tmp_path):
    cmake = """
        add_llvm_executable(${PROJECT_NAME}-opt a.cpp)
        ADD_EXECUTABLE ("democ" b.cpp)
        add_llvm_executable(demo-capi-test c.c)
        # add_llvm_executable(old-opt d.cpp)
        #[[
        add_llvm_executable(older-opt d.cpp)
        ]]
    """
    found = settings(tmp_path, cmake, "mlir-opt %s | not democ - | FileCheck %s")
    assert found["projects"] == {"demo": {"source": ".", "tools": ["demo-opt", "democ"]}}


@pytest.mark.parametrize(
    "word",
    ["%demo_libs/Mine%shlibext", "%llvmshlibdir/libMine%pluginext", "%{lib}/libMine.so", "%S/../lib/Mine.so", "%Mine"],
)
@pytest.mark.parametrize("flag", ["--load-pass-plugin={}", "-load-dialect-plugin {}", '--load-pass-plugin="{}"'])
def test_a_plugin_is_found_by_the_name_of_its_file(tmp_path, word, flag):
    cmake = "add_llvm_library(Mine\n MODULE a.cpp)\nadd_library(Other SHARED b.cpp)\n"
    found = settings(tmp_path, cmake, f"mlir-opt %s {flag.format(word)} | FileCheck %s")
    assert found["projects"]["demo"]["plugins"] == ["Mine"]
    assert found["substitutions"] == {word: "%{Mine}"}


def test_a_plugin_with_no_target_is_named_and_not_guessed(tmp_path):
    cmake = "add_library(Other MODULE a.cpp)\nadd_library(Mine STATIC b.cpp)\n"
    assert "projects" not in settings(tmp_path, cmake, "mlir-opt --load-pass-plugin=%libs/Mine.so")
    assert "No CMake target was found for the plugin '%libs/Mine.so'" in starting_config(tmp_path, 19)


@pytest.mark.parametrize(
    "spelled",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: f"{text}# caf\xe9".encode("latin-1"),
    ],
)
def test_files_as_editors_save_them(tmp_path, spelled):
    found = settings(tmp_path, "add_library(P MODULE a.cpp)\n", "mlir-opt --load-pass-plugin=%p", spelled=spelled)
    assert found["projects"] == {"demo": {"source": ".", "plugins": ["P"]}}
    assert found["substitutions"] == {"%p": "%{P}"}


def write(top, files):
    for name, text in {"test/a.mlir": "// RUN: demo-opt %s | sort\n", **files}.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)


def commit(top, day):
    git = ["git", "-c", "user.name=tests", "-c", "user.email=tests@example.org"]
    env = {**os.environ, "GIT_COMMITTER_DATE": f"{day}T12:00:00Z"}
    for words in (["init", "-q"], ["add", "--ignore-removal", "."], ["commit", "-qm", day]):
        subprocess.run([*git, *words], cwd=top, env=env, check=True)


def test_an_llvm_checkout_needs_no_setting_but_its_fixtures(tmp_path):
    write(tmp_path, {"llvm/CMakeLists.txt": "", "mlir/CMakeLists.txt": ""})
    assert yaml.safe_load(starting_config(tmp_path)) == {"fixtures": ["mlir/test"]}


def test_a_project_is_found_through_an_included_file_and_below_the_top(tmp_path):
    cmake = "project(demo)\ninclude(cmake/Deps.cmake)\ndemo_cc_binary(\n NAME demo-opt SRCS a.cpp)"
    write(tmp_path, {"compiler/CMakeLists.txt": cmake, "compiler/cmake/Deps.cmake": "find_package(MLIR REQUIRED)"})
    draft = draft_settings(tmp_path, run_cmake=False)
    assert draft.settings["projects"] == {"demo": {"source": "compiler", "tools": ["demo-opt"]}}
    assert draft.is_complete
    assert "`mlir: 19` is a guess" in draft.text()


@pytest.mark.parametrize(
    ("files", "path"),
    [
        ({"MODULE.bazel": "", "tools/BUILD": 'cc_binary(\n  name = "demo-opt",\n)'}, "bazel-bin/tools/demo-opt"),
        ({}, "build/bin/demo-opt"),
    ],
)
def test_a_tool_that_endiff_cannot_build_gets_the_settings_to_write(tmp_path, files, path):
    write(tmp_path, files)
    draft = draft_settings(tmp_path, run_cmake=False)
    advised = "\n".join(line[1:] for line in draft.text().splitlines() if line.startswith("#  "))
    assert yaml.safe_load(advised) == {"tools": {"native": {"demo-opt": path}}, "targets": ["s390x"]}
    assert not draft.is_complete


HASH = "0123456789abcdef0123456789abcdef01234567"
OTHER = "f" * 40


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("build_tools/llvm_version.txt", f"{HASH}\n"),
        ("cmake/llvm-hash.txt", f"\ufeff{HASH}\r\n"),
        ("utils/clone.sh", f"# see llvm-project/archive/{OTHER}\ncd llvm-project && git checkout {HASH}"),
        ("bazel/llvm.bzl", f'ZLIB_COMMIT = "{OTHER}"\nLLVM_COMMIT = "{HASH}"'),
        (".github/workflows/ci.yml", f"env:\n  LLVM_COMMIT: {HASH}"),
        (".github/workflows/ci.yml", f"with:\n  repository: llvm/llvm-project\n  ref: {HASH}"),
    ],
)
def test_a_hash_in_a_file_suits_the_release_that_branched_nearest_to_it(tmp_path, name, text):
    write(tmp_path, {name: text})
    assert "No history here gives its date" in " ".join(starting_config(tmp_path).replace("#", "").split())
    commit(tmp_path, "2026-02-20")
    write(tmp_path, {name: f"{text}\n\n"})
    commit(tmp_path, "2026-08-01")
    written = starting_config(tmp_path)
    assert yaml.safe_load(written)["mlir"] == 22
    assert f"{name} pins LLVM at {HASH[:12]}" in written


def test_a_submodule_is_a_pin_whether_or_not_it_is_checked_out(tmp_path):
    write(tmp_path, {".gitmodules": '[submodule "x"]\npath = deps/llvm\nurl = ../../llvm/llvm-project.git\n'})
    commit(tmp_path, "2024-01-01")
    (tmp_path / "deps/llvm").mkdir(parents=True)
    subprocess.run(
        ["git", "update-index", "--add", "--cacheinfo", f"160000,{HASH},deps/llvm"], cwd=tmp_path, check=True
    )
    commit(tmp_path, "2025-02-10")
    written = starting_config(tmp_path)
    assert yaml.safe_load(written)["mlir"] == 21  # Debian has no 20
    assert "deps/llvm pins LLVM at 0123456789ab. By its date, 2025-02-10" in written

    version = "set(LLVM_VERSION_MAJOR 22)\nset(LLVM_VERSION_MINOR 1)\nset(LLVM_VERSION_PATCH 0)"
    write(tmp_path, {"deps/llvm/mlir/CMakeLists.txt": "", "deps/llvm/cmake/Modules/LLVMVersion.cmake": version})
    written = starting_config(tmp_path)
    assert yaml.safe_load(written)["mlir"] == 22
    assert "#   llvm-pin: deps/llvm\n" in written


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("CMakeLists.txt", "find_package(LLVM 22.1 REQUIRED)"),
        ("ci/setup.sh", "git clone -b llvmorg-22.1.0 llvm-project"),
        ("Dockerfile", "RUN apt-get install libmlir-22-dev"),
        ("llvm-version.txt", "22.1.8\n"),
    ],
)
def test_a_release_that_is_named_is_taken_unless_the_user_names_another(tmp_path, name, text):
    write(tmp_path, {name: text})
    assert [yaml.safe_load(starting_config(tmp_path, asked))["mlir"] for asked in (None, 23)] == [22, 23]
