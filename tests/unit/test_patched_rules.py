"""Which files a change reaches, and how it is carried over to a package's source."""

import json

import pytest
from endiff.errors import ToolchainError
from endiff.launch.git import Git
from endiff.launch.local import LocalLauncher
from endiff.toolchains.patched.carry import carry_over
from endiff.toolchains.patched.commands import TOP, read_commands
from endiff.toolchains.patched.includes import IncludeGraph, includes_in
from endiff.toolchains.patched.listing import differing, list_commit, list_folder, list_left_out, with_line_ends_of
from endiff.toolchains.patched.mirror import update_mirror
from endiff.toolchains.patched.package_source import PackageSource, revision_of
from endiff.toolchains.patched.parts import is_code
from endiff.toolchains.patched.source import where_head_left_upstream

CODE, TEST = "mlir/lib/A.cpp", "mlir/test/a.mlir"
LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def git(project, tmp_path, monkeypatch):
    monkeypatch.setenv("ENDIFF_CACHE", str(tmp_path / "cache"))
    with LocalLauncher() as launcher:
        yield Git(launcher, project.folder)


@pytest.fixture
def package(tmp_path, git):
    root = tmp_path / "package"
    for name in (CODE, TEST):
        (root / name).parent.mkdir(parents=True)
        (root / name).write_text(LINES)
    (root / "endiff-listing.json").write_text(json.dumps(list_folder(root)))
    return PackageSource(19, root, "digest", "19.1.7")


def test_users_are_found_at_any_depth_and_through_generated_files():
    includes = {
        "mlir/lib/A/A.cpp": ["mlir/A.h", "Utils.h"],
        "mlir/lib/B/B.cpp": ["Utils.h", "Private.inc", "../A/Detail.h"],
        "mlir/include/mlir/A.h": ["mlir/A.h.inc", "llvm/ADT/APInt.h"],
    }
    others = ["mlir/lib/A/Utils.h", "mlir/lib/B/Utils.h", "mlir/lib/A/Detail.h", "build/include/mlir/A.h.inc"]
    graph = IncludeGraph(includes, [*includes, *others, "build/lib/A/Private.inc", "build/lib/B/Private.inc"])

    def units(file):
        return sorted(user.rpartition("/")[2] for user in graph.users_of([file]) if user.endswith(".cpp"))

    assert units("build/include/mlir/A.h.inc") == ["A.cpp"]
    assert units("mlir/lib/B/Utils.h") == units("mlir/lib/A/Detail.h") == units("build/lib/B/Private.inc") == ["B.cpp"]
    assert units("build/lib/A/Private.inc") == []


def test_a_name_that_is_not_beside_its_user_may_mean_any_such_file():
    graph = IncludeGraph({"mlir/a/A.cpp": ["Ops.h"]}, ["mlir/a/A.cpp", "mlir/b/Ops.h", "mlir/c/Ops.h", "mlir/MyOps.h"])
    assert graph.find_included(["mlir/a/A.cpp"]) == {"mlir/a/A.cpp", "mlir/b/Ops.h", "mlir/c/Ops.h"}


def test_includes_of_each_language():
    text = b'#include "a.h"\n  #  include <b.h>\ninclude "c.td"\n// #include "no.h"\n#include"d.inc"\r\n'
    assert includes_in(text) == ["a.h", "b.h", "c.td", "d.inc"]


def test_commands_are_the_same_in_every_workspace():
    def commands(top):
        database = [
            (
                "lib/A.o",
                f"{top}/mlir/lib/A.cpp",
                f'c++ "-I{top}/mlir" -MD -MF a.d -o lib/A.o -c "{top}/mlir/lib/A.cpp"',
            ),
            ("lib/libA.a", "lib/A.o", ": && ar qc lib/libA.a lib/A.o && :"),
            ("bin/opt", "lib/A.o", ": && c++ -o bin/opt lib/libA.a && :"),
            ("A.inc", "", f'cd "{top}/build" && "{top}/generators/mlir-tblgen" "{top}/mlir/A.td" -o A.inc'),
        ]
        rules = ["CXX_COMPILER__A", "CXX_STATIC_LIBRARY_LINKER__A", "CXX_EXECUTABLE_LINKER__opt", "CUSTOM_COMMAND"]
        targets = [f"{row[0]}: {rule}" for row, rule in zip(database, rules, strict=True)]
        return read_commands(
            [dict(zip(("output", "file", "command"), row, strict=True)) for row in database], targets, top
        )

    read = commands("/a cache/one")
    assert read == commands("/two")
    assert read.objects["lib/A.o"].words == ("c++", f"-I{TOP}/mlir", "-c", f"{TOP}/mlir/lib/A.cpp")
    assert read.objects_of("bin/opt") == ["lib/A.o"]
    assert (read.generator_of("build/A.inc"), read.inputs_of("build/A.inc")) == ("mlir-tblgen", ["mlir/A.td"])


@pytest.mark.parametrize(
    ("version", "revision"),
    [
        ("1:19.1.7-3~deb12u1", "llvmorg-19.1.7"),
        ("1:21.1.0~+rc2-1~exp1", "llvmorg-21.1.0-rc2"),
        ("1:24~++20261220091234+0a1b2c3d4e5f-1~exp1", "0a1b2c3d4e5f"),
    ],
)
def test_a_version_names_its_source(version, revision):
    assert revision_of(version) == revision


def test_what_a_build_may_read():
    assert all(map(is_code, [CODE, "mlir/test/lib/P.cpp", "mlir/test/CMakeLists.txt", "mlir/include/Ops.yaml"]))
    assert not any(map(is_code, [TEST, "mlir/docs/A.td", f"{CODE}.orig", "mlir/test/mlir-tblgen/op.td"]))


def test_the_disk_is_compared_with_a_commit_whatever_git_ignores(project, git):
    project.write(CODE, LINES)
    project.write("mlir/lib/Windows.cpp", "kept\r\n")
    project.write(".gitignore", "New.cpp\n")
    project.commit()
    at_base = list_commit(git, "HEAD")
    project.write(CODE, LINES.replace("\n", "\r\n"))
    project.write("mlir/lib/New.cpp", "")
    project.write("mlir/build/CMakeCache.txt", "")
    tree = with_line_ends_of(at_base, project.folder, list_folder(project.folder))
    assert differing(at_base, tree) == ["mlir/lib/New.cpp"]


def test_a_sparse_checkout_has_deleted_nothing(project, git):
    project.write(CODE, LINES)
    project.write("llvm/lib/B.cpp", LINES)
    project.commit()
    project.git("sparse-checkout", "set", "mlir")
    assert list_left_out(git) | list_folder(project.folder) == list_commit(git, "HEAD")
    assert list(list_left_out(git)) == ["llvm/lib/B.cpp"]


def carried(project, git, package, at_base, change):
    for name, text in at_base.items():
        project.write(name, text)
    project.commit()
    change = {name: text if text is None else text.encode() for name, text in change.items()}
    return carry_over(git, package, list_commit(git, "HEAD"), change)


def test_only_the_change_is_carried_over(project, git, package):
    base = LINES.replace("line 2\n", "newer\n")
    change = {CODE: base.replace("line 17", "mine"), "mlir/lib/New.cpp": "new", TEST: None}
    files = carried(project, git, package, {CODE: base, TEST: base}, change)
    assert files == {CODE: LINES.replace("line 17", "mine").encode(), "mlir/lib/New.cpp": b"new", TEST: None}


@pytest.mark.parametrize("name", [CODE, "mlir/lib/Newer.cpp"])
def test_code_that_does_not_apply_is_refused(project, git, package, name):
    base = LINES.replace("line 2\n", "newer\n")
    with pytest.raises(ToolchainError, match=rf"(?s){name}.*endiff build --source"):
        carried(project, git, package, {name: base}, {name: base.replace("newer", "mine")})


def test_a_case_that_is_added_after_newer_ones_is_kept(project, git, package):
    files = carried(project, git, package, {TEST: f"newer\n{LINES}newer\n"}, {TEST: f"newer\n{LINES}newer\nmine\n"})
    assert files[TEST].startswith(b"line 0\n")
    assert files[TEST].endswith(b"mine\n")


def test_a_mirror_never_writes_to_the_package_and_goes_back_to_it(package, tmp_path):
    mirror = tmp_path / "mirror"
    update_mirror(mirror, package, {CODE: b"mine", TEST: None, "mlir/New.cpp": b"new"})
    assert ((mirror / CODE).read_text(), (mirror / TEST).exists()) == ("mine", False)
    assert (package.root / CODE).read_text() == LINES
    update_mirror(mirror, package, {})
    assert list_folder(mirror) == package.listing


def test_the_change_starts_where_head_left_llvms_own_repository(project, git):
    commits = []
    for number in range(3):
        project.write(CODE, str(number))
        project.commit()
        commits.append(git.commit("HEAD"))
    assert where_head_left_upstream(git) == commits[0]
    project.git("remote", "add", "origin", "https://example.org/someone/llvm-project.git")
    project.git("update-ref", "refs/remotes/origin/main", commits[2])
    project.git("remote", "add", "upstream", "git@example.org:llvm/llvm-project.git")
    project.git("update-ref", "refs/remotes/upstream/main", commits[1])
    assert where_head_left_upstream(git) == commits[1]
