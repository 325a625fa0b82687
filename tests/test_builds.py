"""The build recipes, on projects that are small enough to compile in a moment."""

import os
import subprocess
import uuid

import pytest
from endiff.config.cmake_projects import CMakeProject
from endiff.places import find_bundled
from endiff.platforms import native
from endiff.toolchains.built import registry
from endiff.toolchains.built.cmake import BuildPace, cmake_builder
from endiff.toolchains.built.llvm import make_tools
from endiff.toolchains.built.projects import build_project
from endiff.toolchains.debian.trees import open_debian
from processes import run_endiff

HEAD = "cmake_minimum_required(VERSION 3.20)\nproject(tiny C)\n"


@pytest.fixture
def debian():
    with open_debian() as opened:
        yield opened


@pytest.fixture
def build(debian):
    """Builds a folder's `tool` as one and the same project. Gives its output, and how many objects were reused."""
    name = uuid.uuid4().hex

    def build(source):
        products = build_project(debian, name, CMakeProject(source=source, tools="tool"), native(), 19, None)
        tool = products.tools["tool"]
        [log] = [file for folder in tool.parents if (file := folder / "build.log").is_file()]
        return output_of(tool, products.sysroot), log.read_text().count("Reused an earlier compilation")

    yield build
    registry.remove(debian.store, f"project-{name}")


def output_of(program, sysroot):
    folders = [sysroot / top / native().gnu for top in ("lib", "usr/lib")]
    [loader] = {path.resolve() for folder in folders for path in folder.glob("ld-linux*")}
    argv = [loader, "--library-path", ":".join(map(str, folders)), program]
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_two_checkouts_share_only_objects_of_the_same_text(build, tmp_path):
    files = {
        "CMakeLists.txt": HEAD
        + "add_executable(tool main.c number.c folder.c)\n"
        + "target_include_directories(tool PRIVATE first second)\n"
        + 'target_compile_definitions(tool PRIVATE FOLDER="${CMAKE_SOURCE_DIR}")\n',
        "main.c": "#include <stdio.h>\nextern int number; extern char folder[];\n"
        + 'int main(void) { printf("%d %s %s", number, folder, __FILE__); }\n',
        "number.c": "#include <number.h>\nint number = NUMBER;\n",
        "second/number.h": "#define NUMBER 1\n",
        "folder.c": "char folder[] = FOLDER;\n",
    }
    base = write(tmp_path / "the base", files)
    change = write(tmp_path / "change", {**files, "first/number.h": "#define NUMBER 2\n"})
    assert build(base) == (f"1 {base} <source>/main.c", 0)
    assert build(change) == (f"2 {change} <source>/main.c", 1)

    write(change, {"first/number.h": "#define NUMBER 3\n"})
    assert build(change) == (f"3 {change} <source>/main.c", 0)
    write(change, {"first/number.h": "#define NUMBER 2\n"})
    assert build(change) == (f"2 {change} <source>/main.c", 1)
    write(change, {"first/number.h": "#define NUMBER 4\n"})  # a reused object still depends on its headers
    assert build(change) == (f"4 {change} <source>/main.c", 0)


def test_an_aggregate_library_builds_against_debians_packages(build, tmp_path):
    cmake = """
        enable_language(CXX)
        find_package(MLIR REQUIRED CONFIG)
        list(APPEND CMAKE_MODULE_PATH "${MLIR_CMAKE_DIR}" "${LLVM_CMAKE_DIR}")
        include(AddLLVM)
        include(AddMLIR)
        add_mlir_aggregate(Everything SHARED empty.cpp EMBED_LIBS MLIRCAPIDebug MLIRCAPIIR)
        add_executable(tool main.c)
        target_include_directories(tool PRIVATE ${MLIR_INCLUDE_DIRS})
        target_link_libraries(tool PRIVATE Everything)
    """
    main = """
        #include <mlir-c/IR.h>
        #include <stdio.h>
        int main(void) { printf("%d", (int)mlirContextGetNumLoadedDialects(mlirContextCreate())); }
    """
    assert build(write(tmp_path, {"CMakeLists.txt": HEAD + cmake, "main.c": main, "empty.cpp": ""}))[0] == "1"


@pytest.mark.slow
def test_a_project_that_asks_for_the_cmake_of_llvm_24_gets_it(build, tmp_path):
    cmake = HEAD.replace("3.20", "3.31.0") + "add_executable(tool main.c)"
    main = '#include <stdio.h>\nint main(void) { printf("built"); }'
    assert build(write(tmp_path, {"CMakeLists.txt": cmake, "main.c": main}))[0] == "built"


@pytest.mark.parametrize("calls", [False, True])
def test_a_library_that_tools_seldom_call_is_compiled_only_if_they_do(debian, tmp_path, calls):
    cmake = f"""
        include("{find_bundled("containers")}/cross/drivers/lean.cmake")
        set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY lib)
        add_library(LLVMMC STATIC seldom.c)
        add_library(LLVMCore STATIC core.c)
        target_link_libraries(LLVMCore PRIVATE LLVMMC m)
        add_executable(endiff-tools main.c)
        if(ENDIFF_LEAN)
          endiff_link_lean(endiff-tools LLVMCore)
        else()
          target_link_libraries(endiff-tools PRIVATE LLVMCore)
        endif()
    """
    files = {
        "CMakeLists.txt": HEAD + cmake,
        "seldom.c": "int seldom(void) { return 0; }",
        "core.c": f"int seldom(void); int core(void) {{ return {'seldom()' if calls else 0}; }}",
        "main.c": "int core(void); int main(void) { return core(); }",
    }
    source, folder = write(tmp_path / "source", files), tmp_path / "build"
    builder = cmake_builder(debian, native(), source, tmp_path / "log")
    make_tools(builder, "tiny", source, folder, [*builder.compiler_options], BuildPace())
    assert (folder / "endiff-tools").is_file()
    assert any(folder.rglob("seldom.c.o")) == calls


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (["--slim", "--test-dialect"], "--test-dialect cannot go with --slim"),
        (["--test-dialect", "--passes", "inline"], "drop --dialects and --passes"),
        (["--runtime", "docker", "--mlir", "23"], "Build with --runtime local"),
        (["--priority", "high"], "'high' is not one of 'low', 'normal'"),
    ],
)
def test_flags_that_cannot_be_obeyed_are_refused(flags, problem, tmp_path):
    result = run_endiff("build", "--host", "s390x", *flags, env={**os.environ, "ENDIFF_CACHE": str(tmp_path)})
    assert (result.returncode, problem in result.stderr) == (2, True), result.stderr
