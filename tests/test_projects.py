"""What real projects need of their builds, on C projects that compile in a moment."""

import uuid

import pytest
import yaml
from endiff.config.cmake_projects import CMakeProject
from endiff.errors import ToolchainError, UsageError
from endiff.platforms import HOSTS, native
from endiff.toolchains.built import registry
from endiff.toolchains.built.projects import build_project
from endiff.toolchains.debian.trees import open_debian
from endiff.toolchains.files import capture, file_program
from endiff.toolchains.local import LocalRuntime
from processes import run_endiff

HEAD = "cmake_minimum_required(VERSION 3.20)\nproject(tiny C)\n"
PRINTS_NUMBER = '#include <stdio.h>\n#include "number.inc"\nint main(void) { printf("%d", NUMBER); }\n'
FIRST_BYTE = '#include <stdio.h>\nint main(void) { int one = 1; printf("#define NUMBER %d\\n", *(char *)&one); }\n'


@pytest.fixture
def build(project):
    """Builds the folder's `tool` for a host, and gives what it prints there."""
    name = uuid.uuid4().hex
    with open_debian() as debian:

        def build(host, jobs=None, **keys):
            settings = CMakeProject(source=project.folder, tools="tool", **keys)
            built = build_project(debian, name, settings, host, 19, None, jobs)
            tool = file_program(LocalRuntime(debian, 19), host, built.tools["tool"], built.sysroot, built.library_path)
            return capture(tool, (), project.folder.parent)[1]

        yield build
        registry.remove(debian.store, f"project-{name}")


def generated_by(command):
    return f"""{HEAD}
        add_executable(generator generator.c)
        add_custom_command(OUTPUT number.inc COMMAND {command} > number.inc DEPENDS generator)
        add_executable(tool main.c number.inc)
        target_include_directories(tool PRIVATE ${{CMAKE_BINARY_DIR}})
    """


def test_a_program_that_the_build_starts_runs_on_the_host(project, build):
    project.write("generator.c", FIRST_BYTE)
    project.write("main.c", PRINTS_NUMBER)
    project.write("CMakeLists.txt", generated_by("generator"))
    assert build(HOSTS["s390x"]) == "0"

    project.write("CMakeLists.txt", generated_by("env $<TARGET_FILE:generator>"))
    assert build(HOSTS["s390x"], build_programs="generator") == "0"
    project.write("generator.c", FIRST_BYTE.replace("*(char *)&one", "((char *)&one)[3]"))
    assert build(HOSTS["s390x"], build_programs="generator") == "1"


@pytest.mark.slow
def test_a_program_that_cannot_start_is_explained(project, build):
    project.write("generator.c", FIRST_BYTE)
    project.write("main.c", PRINTS_NUMBER)
    project.write("CMakeLists.txt", generated_by("env $<TARGET_FILE:generator>"))
    with pytest.raises(ToolchainError, match="`build-programs`"):
        build(HOSTS["s390x"])
    assert build(native(), build_programs="generator") == "1"


def test_a_target_that_nothing_depends_on_is_built_first(project, build):
    cmake = """
        add_custom_command(OUTPUT number.inc COMMAND cp ${CMAKE_SOURCE_DIR}/number.txt number.inc)
        add_custom_target(NumberIncGen DEPENDS number.inc)
        add_executable(tool main.c)
        target_include_directories(tool PRIVATE ${CMAKE_BINARY_DIR})
    """
    project.write("CMakeLists.txt", HEAD + cmake)
    project.write("number.txt", "#define NUMBER 7\n")
    project.write("main.c", PRINTS_NUMBER)
    assert build(native()) == "7"

    # No compiler's message names the file now, so only the setting can.
    project.write("main.c", f'#if !__has_include("number.inc")\n#error too early\n#else\n{PRINTS_NUMBER}#endif')
    with pytest.raises(ToolchainError, match="too early"):
        build(native(), cmake_options="-DANOTHER=FOLDER")
    with pytest.raises(UsageError, match="did you mean 'NumberIncGen'"):
        build(native(), build_first="NumberIncgen")
    assert build(native(), cmake_options="-DANOTHER=FOLDER", build_first="NumberIncGen") == "7"


def test_headers_are_found_by_their_paths_in_a_checkout_and_jobs_are_limited(project, build):
    cmake = """
        add_custom_command(OUTPUT number.inc COMMAND sh ${CMAKE_SOURCE_DIR}/jobs.sh > number.inc)
        add_executable(tool main.c number.inc)
        target_include_directories(tool PRIVATE externals/llvm-project ${CMAKE_BINARY_DIR})
    """
    project.write("CMakeLists.txt", HEAD + cmake)
    project.write("jobs.sh", "sed -n 's/.*ninja.* -j\\([0-9]*\\) tool$/#define NUMBER \\1/p' ../build.log")
    project.write("externals/llvm-project/mlir/include/mlir-c/Support.h", "#error of another commit")
    project.write("main.c", f'#include "mlir/include/mlir-c/Support.h"\n{PRINTS_NUMBER}')
    assert build(native(), jobs=97) == "97"


@pytest.mark.slow
@pytest.mark.parametrize("host", [native(), HOSTS["s390x"]], ids=lambda host: host.name)
def test_debian_packages_serve_the_host_and_the_build(project, build, host):
    """protobuf-c stands for protobuf: a library for the host, and a generator that has libraries of its own."""
    cmake = """
        find_program(PROTOC protoc-c REQUIRED)
        find_library(RUNTIME protobuf-c REQUIRED)
        add_custom_command(OUTPUT w.pb-c.c COMMAND ${PROTOC} --c_out=. -I${CMAKE_SOURCE_DIR} w.proto)
        add_executable(tool main.c w.pb-c.c)
        target_include_directories(tool PRIVATE ${CMAKE_BINARY_DIR})
        target_link_libraries(tool PRIVATE ${RUNTIME})
    """
    main = """
        #include <stdio.h>
        #include "w.pb-c.h"
        int main(void) { W w = W__INIT; w.value = 70000; printf("%zu", w__get_packed_size(&w)); }
    """
    project.write("CMakeLists.txt", HEAD + cmake)
    project.write("w.proto", 'syntax = "proto2"; message W { required int32 value = 1; }')
    project.write("main.c", main)
    with pytest.raises(ToolchainError, match="`packages`"):
        build(host, build_packages="protobuf-c-compiler")
    assert build(host, packages="libprotobuf-c-dev", build_packages="protobuf-c-compiler") == "4"


def test_init_takes_the_targets_that_cmake_configures(project):
    name = f"n{uuid.uuid4().hex}"
    cmake = f"""
        cmake_minimum_required(VERSION 3.20)
        project({name} C CXX)
        include(Deps.cmake)
        foreach(kind opt unused)
          add_executable(Driver-${{kind}} main.c)
          set_target_properties(Driver-${{kind}} PROPERTIES OUTPUT_NAME acme-${{kind}})
        endforeach()
        if(FALSE)
          add_executable(acme-translate main.c)
        endif()
        configure_file(test/lit.site.cfg.py.in test/lit.site.cfg.py)
    """
    project.write("CMakeLists.txt", cmake)
    project.write("Deps.cmake", "find_package(MLIR REQUIRED CONFIG)")
    project.write("main.c", "")
    project.write("test/lit.cfg.py", "")
    project.write("test/lit.site.cfg.py.in", 'lit_config.load_config(config, "@CMAKE_SOURCE_DIR@/test/lit.cfg.py")')
    project.write("test/a.mlir", "// RUN: acme-opt %s | acme-translate")
    try:
        result = run_endiff("init")
    finally:
        with open_debian() as debian:
            registry.remove(debian.store, f"project-{name}")
    written = yaml.safe_load((project.folder / "endiff.yaml").read_text())
    assert (written["projects"], written["lit"]) == ({name: {"source": ".", "tools": {"acme-opt": "Driver-opt"}}}, True)
    assert "The tests start acme-translate" in result.stdout
    assert "is not complete" in result.stderr
