"""Find the commit at which the change left a revision."""

import re

from endiff.errors import UsageError
from endiff.launch.git import Git
from endiff.progress import say

_DEEPENINGS = (50, 500, 5_000, 50_000)  # commits


def find_base(git: Git, ref: str) -> tuple[str, str]:
    """The commit, and a warning if history does not tell, so that `ref` itself must serve.

    A shallow clone is deepened as far as that takes.
    """
    commit = git.commit(ref)
    if commit and (base := _common_ancestor(git, commit)):
        return base, ""
    shallow = git.path("shallow")
    if not commit and shallow.is_file() and re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", ref):
        git.fetch("--depth=1", ref)
        commit = git.commit(ref)
    is_in_history = commit or git.commit(re.split(r"[~^]", ref)[0])
    for depth in _DEEPENINGS:
        if not is_in_history or not shallow.is_file():
            break
        say(f"fetching {depth} more commits of this shallow clone, to find where the change left {ref}")
        if not git.fetch(f"--deepen={depth}", *shallow.read_text().split()):
            break
        commit = commit or git.commit(ref)
        if commit and (base := _common_ancestor(git, commit)):
            return base, ""
    if not commit:
        raise UsageError(f"the repository has no revision '{ref}'", _how_to_fetch(git, ref))
    why = "this shallow clone does not show where the change left it; `git fetch --unshallow` mends that"
    if not shallow.is_file():
        why = "it shares no history with HEAD"
    return commit, f"the base is {ref} itself, so what was done there since counts against the change: {why}"


def _common_ancestor(git: Git, commit: str) -> str:
    """During a merge, the working tree has both parents' work. A shallow clone hides the parents of its oldest."""
    heads = [head for head in map(git.commit, ("HEAD", "MERGE_HEAD")) if head]
    if found := git.attempt("merge-base", commit, *heads).line:
        return found
    header = git.attempt("cat-file", "commit", "HEAD").line.partition("\n\n")[0]
    return commit if f"parent {commit}" in header.split("\n") else ""


def _how_to_fetch(git: Git, ref: str) -> str:
    remote = git.remote()
    if ref.startswith(f"{remote}/"):
        branch = re.split(r"[~^]", ref.removeprefix(f"{remote}/"))[0]
        return f"Fetch it first: git fetch {remote} {branch}:refs/remotes/{remote}/{branch}"
    return f"Fetch it first. A branch that only the remote has is called {remote}/NAME."
