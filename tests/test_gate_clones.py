"""The gate's base, in the kinds of clone that people and CI services make. No tool but git runs."""

import shutil

import pytest
from endiff.errors import EndiffError, UsageError
from endiff.gate.checkout import checked_out
from projects import Project


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ENDIFF_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def origin(project):
    """`topic` left `main` where t/a was "fork", and both have gone on for two commits."""
    project.git("init", "-qb", "main")
    project.git("config", "uploadpack.allowFilter", "true")
    project.write("other/b", "other")
    for text in ("first", "fork"):
        project.write("t/a", text)
        project.commit()
    project.git("branch", "topic")
    for branch in ("main", "topic"):
        project.git("switch", "-q", branch)
        for number in range(2):
            project.write("t/a", f"{branch} {number}")
            project.commit()
    return project


def clone_of(origin, *options):
    origin.git("clone", "-q", *options, origin.folder.as_uri(), "../clone")
    return Project(origin.folder.with_name("clone"))


def base_files(repository, ref, *fixtures):
    with checked_out(ref, repository.folder, [repository.folder / name for name in fixtures]) as checkout:
        files = (path for path in checkout.tree.rglob("*") if path.is_file() and ".git" not in path.parts)
        return {str(path.relative_to(checkout.tree)): path.read_text() for path in files}


def state_of(repository):
    commands = (["for-each-ref"], ["ls-files", "-st"], ["status", "-s"], ["worktree", "list"], ["config", "-l"])
    return [repository.git(*words) for words in commands], sorted((repository.folder / ".git/hooks").iterdir())


@pytest.mark.parametrize(
    "options",
    ["", "--filter=blob:none", "--filter=tree:0", "--depth=1 --no-single-branch"],
)
def test_the_base_is_where_the_change_left_the_revision(origin, options):
    clone = clone_of(origin, *options.split())
    before = state_of(clone)
    assert base_files(clone, "origin/main") == {"t/a": "fork", "other/b": "other"}
    assert state_of(clone) == before


def test_during_a_merge_the_base_is_what_is_being_merged(origin):
    origin.git("merge", "-q", "--no-commit", "-s", "ours", "main")
    assert base_files(origin, "main")["t/a"] == "main 1"


@pytest.mark.parametrize("by_id", [False, True])
def test_a_shallow_clone_is_deepened_to_an_ancestor(origin, by_id):
    ref = origin.git("rev-parse", "HEAD~2").decode().strip() if by_id else "HEAD~2"
    assert base_files(clone_of(origin, "--depth=1"), ref)["t/a"] == "fork"


def test_a_branch_that_the_clone_lacks_comes_with_the_command_that_fetches_it(origin):
    clone = clone_of(origin, "--depth=1")
    with pytest.raises(UsageError) as refusal:
        base_files(clone, "origin/main")
    clone.git(*refusal.value.advice.partition(": git ")[2].split())
    assert base_files(clone, "origin/main")["t/a"] == "fork"


def test_a_shallow_clone_with_no_remote_takes_the_revision_itself_and_says_so(origin):
    clone = clone_of(origin, "--depth=1", "--no-single-branch")
    shutil.rmtree(origin.folder / ".git")
    with checked_out("origin/main", clone.folder) as checkout:
        assert (checkout.tree / "t/a").read_text() == "main 1"
        assert "git fetch --unshallow" in checkout.warning


def test_the_base_of_a_sparse_clone_is_as_sparse(origin):
    clone = clone_of(origin, "--filter=blob:none", "--sparse")
    clone.git("sparse-checkout", "set", "--sparse-index", "t")
    before = state_of(clone)
    assert base_files(clone, "origin/main") == {"t/a": "fork"}
    assert state_of(clone) == before
    clone.git("sparse-checkout", "disable")
    assert base_files(clone, "origin/main") == {"t/a": "fork", "other/b": "other"}


def test_a_linked_worktree_of_a_bare_clone_has_a_base(origin):
    bare = clone_of(origin, "--bare")
    bare.git("worktree", "add", "-q", "../linked", "topic")
    assert base_files(Project(bare.folder.with_name("linked")), "main")["t/a"] == "fork"


def test_a_filter_that_fails_in_other_worktrees_does_not_stop_the_gate(origin):
    origin.write(".git/info/attributes", "other/b filter=secret\n")
    for key, value in (("smudge", "false"), ("clean", "cat"), ("required", "true")):
        origin.git("config", f"filter.secret.{key}", value)
    assert base_files(origin, "main")["t/a"] == "fork"


@pytest.mark.slow  # it needs git-lfs
def test_large_files_are_there_if_the_working_tree_has_them(project, monkeypatch):
    project.git("init", "-q")
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", "*.big")
    for name, text in (("unused.big", "never fetched"), ("t/a.big", "old"), ("t/a.big", "new")):
        project.write(name, text)
        project.commit()
    monkeypatch.setenv("GIT_LFS_SKIP_SMUDGE", "1")  # as GitLab's runner does
    clone = clone_of(project)
    clone.git("lfs", "install", "--local", "--skip-repo")
    clone.git("lfs", "pull", "--include=t")
    for _ in range(2):
        files = base_files(clone, "HEAD~1")
        assert (files["t/a.big"], files["unused.big"][:7]) == ("old", "version")
    assert base_files(clone, "HEAD")["t/a.big"] == "new"
    for repository in (project, clone):
        shutil.rmtree(repository.folder / ".git/lfs/objects")
    with pytest.raises(EndiffError, match="git lfs fetch origin"):
        base_files(clone, "HEAD~1")


def test_of_llvm_project_only_what_mlir_and_the_fixtures_need_is_laid_out(project):
    always = {"README", "mlir/CMakeLists.txt", "mlir/test/a", "llvm/CMakeLists.txt", "llvm/lib/a", "cmake/a"}
    asked = {"flang/test/lit.cfg.py", "flang/test/F[1]/deep/a", "llvm/test/X/a"}
    for name in (*always, *asked, "clang/a", "flang/lib/a", "flang/test/Other/a", "llvm/test/Y/a"):
        project.write(name, "")
    project.commit()
    assert base_files(project, "HEAD", "flang/test/F[1]", "llvm/test/X/a").keys() == always | asked
    assert base_files(project, "HEAD", "mlir/test", "README").keys() == always
    assert "clang/a" in base_files(project, "HEAD", ".")


def test_deleted_files_are_those_that_the_working_tree_lacks(origin):
    origin.git("mv", "t/a", "t/b")
    origin.git("rm", "-q", "--cached", "other/b")
    with checked_out("HEAD", origin.folder) as checkout:
        assert checkout.deleted == [checkout.tree / "t/a"]


def test_a_file_that_someone_put_into_the_base_is_kept_and_what_a_run_left_is_not(origin, tmp_path):
    with checked_out("HEAD", origin.folder) as checkout:
        (checkout.tree / "generated").write_text("of the run")
    (checkout.tree / "t/notes").write_text("mine")
    assert base_files(origin, "HEAD").keys() == {"t/a", "other/b"}
    assert [path.read_text() for path in (tmp_path / "cache/set-aside").glob("*/*")] == ["mine"]
