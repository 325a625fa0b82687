"""What `endiff init` makes of a folder."""

import pytest
import yaml
from endiff.config.starter import starting_config

HEAD = "project(demo LANGUAGES CXX)\nfind_package(MLIR REQUIRED CONFIG)\n"


def settings(top, cmake, *runs, spelled=str.encode):
    (top / "CMakeLists.txt").write_bytes(spelled(HEAD + cmake))
    (top / "test").mkdir()
    (top / "test/a.mlir").write_bytes(spelled("".join(f"// RUN: {run}\n" for run in runs)))
    return yaml.safe_load(starting_config(top, 22))


def test_the_release_is_written_down(tmp_path):
    assert settings(tmp_path, "") == {"mlir": 22, "fixtures": ["test"], "hosts": ["native", "s390x"]}


def test_the_release_is_written_down_for_llvm_itself(tmp_path):
    (tmp_path / "mlir/test").mkdir(parents=True)
    (tmp_path / "llvm").mkdir()
    (tmp_path / "llvm/CMakeLists.txt").touch()
    assert yaml.safe_load(starting_config(tmp_path, 23)) == {"mlir": 23, "fixtures": ["mlir/test"]}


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
