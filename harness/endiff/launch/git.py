"""Ask git, in one repository."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from endiff.errors import EndiffError
from endiff.launch.local import LocalLauncher

# In a git hook these would point every command, also those in the checkout, at the user's own repository.
_HOOK_SETTINGS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
# None of the user's hooks runs, and git leaves nothing working in the background.
_QUIET = {"core.hooksPath": os.devnull, "core.fsmonitor": "", "gc.auto": "0", "maintenance.auto": "false"}


@dataclass(frozen=True)
class Answer:
    status: int
    output: bytes
    complaint: str  # the end of its diagnostics, indented

    @property
    def line(self) -> str:
        """Empty if git failed."""
        return "" if self.status else os.fsdecode(self.output).removesuffix("\n")

    @property
    def names(self) -> list[str]:
        """Of a command that was given `-z`."""
        return os.fsdecode(self.output).split("\0")[:-1]


@dataclass(frozen=True)
class Git:
    launcher: LocalLauncher
    folder: Path
    settings: Mapping[str, str] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)

    def at(self, folder: Path) -> "Git":
        return Git(self.launcher, folder)

    def attempt(self, *words: str, names: Sequence[str] = ()) -> Answer:
        """`names` are its input, as for `-z --stdin`."""
        settings = [f"{key}={value}" for key, value in {**_QUIET, **self.settings}.items()]
        argv = ["git", *(word for setting in settings for word in ("-c", setting)), *words]
        inherited = {name: value for name, value in os.environ.items() if name not in _HOOK_SETTINGS}
        env = {**inherited, "LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", **self.environment}
        with tempfile.NamedTemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            given.write(b"".join(os.fsencode(name) + b"\0" for name in names))
            given.flush()
            with self.launcher.started(argv, self.folder, env, out, err, Path(given.name)) as process:
                process.wait()
            out.seek(0)
            err.seek(0)
            output, lines = out.read(), err.read().decode(errors="replace").splitlines()
        return Answer(process.returncode, output, "\n".join(f"  {line}" for line in lines[-4:]))

    def run(self, *words: str, advice: str = "") -> Answer:
        answer = self.attempt(*words)
        if answer.status:
            raise EndiffError(f"git {words[0]} failed in {self.folder}:\n{answer.complaint}", advice)
        return answer

    def path(self, name: str) -> Path:
        """Of a file in the repository's own folder, such as `shallow`."""
        return self.folder / self.run("rev-parse", "--git-path", name).line

    def commit(self, ref: str) -> str:
        """Empty if there is none."""
        return self.attempt("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").line

    def remote(self) -> str:
        remotes = self.run("remote").line.split()
        return "origin" if "origin" in remotes or not remotes else remotes[0]

    def fetch(self, *words: str) -> bool:
        """Commits by their ids, so that no ref moves."""
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        return not self.attempt("fetch", *options, self.remote(), *words).status
