"""A private apt for each architecture. apt resolves packages and checks signatures and hashes."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from endiff.errors import ToolchainError
from endiff.launch.system import Finished, run_job
from endiff.progress import ShowProgress
from endiff.toolchains.debian.mirror import ADVICE, SUITE, Mirror, find_mirror, keyrings
from endiff.toolchains.once import Once
from endiff.toolchains.store import Store

# How this machine reaches the network and regards its clock carries over; what it trusts does not.
_INHERITED = re.compile(r"Acquire::(https?::|Check-Valid-Until |Check-Date |ForceIPv)", re.IGNORECASE)
_SETTINGS = """
Dir::Etc::main "{folder}/none"; Dir::Etc::parts "{folder}/empty";
Dir::Etc::sourcelist "{folder}/sources.list"; Dir::Etc::sourceparts "{folder}/empty";
Dir::Etc::preferences "{folder}/none"; Dir::Etc::preferencesparts "{folder}/empty";
Dir::Etc::trusted "{folder}/none"; Dir::Etc::trustedparts "{folder}/keys";
Dir::State "{folder}"; Dir::State::status "{folder}/status";
Dir::Cache "{folder}"; Dir::Cache::srcpkgcache ""; Dir::Log "{folder}";
APT::Architecture "{architecture}"; APT::Architectures {{ "{architecture}"; }};
APT::Install-Recommends "false"; APT::Sandbox::User "root"; APT::Update::Error-Mode "any";
Acquire::Languages "none"; Acquire::Retries "2"; Acquire::Retries::Delay "false"; Acquire::http::Timeout "30";
Debug::NoLocking "true";
"""
_ABSENT_ADVICE = "It has MLIR 16 and 19. `endiff build` makes other tools from source."
_NO_COMPILER_ADVICE = "Leave that target or host out on this machine, or use an x86-64 one."


class NoSuchPackage(ToolchainError):
    """The archive is sound, but does not have the package for this architecture."""


class Apt:
    """Package lists last for one run, so they are never stale, and take no room afterwards."""

    def __init__(self, store: Store, mirror: str | None) -> None:
        self.store = store
        self._setting = mirror
        self._once = Once()

    def mirror(self) -> Mirror:
        if missing := [name for name in ("apt-get", "apt-config", "dpkg-deb") if not shutil.which(name)]:
            raise ToolchainError(
                f"the local runtime gets its tools with apt, and this machine has no {missing[0]}",
                "Use --runtime docker, which needs only Docker.",
            )
        return self._once("mirror", lambda: find_mirror(self.store, self._setting))

    def download(
        self,
        architecture: str,
        packages: Sequence[str],
        folder: Path,
        report: ShowProgress,
        dependencies: bool = True,
    ) -> list[Path]:
        """Put the packages' files in `folder`."""
        (folder / "partial").mkdir()
        install = ["install", "--download-only", "--yes", "-o", f"Dir::Cache::archives={folder}"]
        words = [*(install if dependencies else ["download"]), *packages]
        try:
            self._fetch(architecture, "main", words, folder, report)
        except NoSuchPackage as missing:
            try:
                self._lists(architecture, "security", report)
            except ToolchainError:
                raise missing from None
            self._fetch(architecture, "security", words, folder, report)
        return sorted(folder.glob("*.deb"))

    def download_source(self, package: str, folder: Path, report: ShowProgress) -> None:
        """Put the files of a source package in `folder`, still packed."""
        self._fetch("amd64", "source", ["source", "--download-only", package], folder, report)

    def _fetch(self, architecture: str, kind: str, words: list[str], folder: Path, report: ShowProgress) -> None:
        job = self._apt_get(self._lists(architecture, kind, report), words, folder, report, "downloading")
        absent = r"E: (Unable to locate|Unable to find|Package .* has no installation|Can't select)"
        if problem := next((line for line in job.lines if re.match(absent, line)), None):
            advice = _NO_COMPILER_ADVICE if "-linux-gnu" in problem else _ABSENT_ADVICE
            raise NoSuchPackage(f"Debian {SUITE} for {architecture}: {problem[3:]}", advice)
        self._require(job)

    def _lists(self, architecture: str, kind: str, report: ShowProgress) -> Path:
        report("reading package lists")
        return self._once((architecture, kind), lambda: self._update(architecture, kind, report))

    def _update(self, architecture: str, kind: str, report: ShowProgress) -> Path:
        mirror, folder = self.mirror(), self.store.work_folder()
        for name in ("empty", "keys", "lists/partial", "archives/partial"):
            (folder / name).mkdir(parents=True)
        for number, keyring in enumerate(keyrings()):
            armoured = keyring.read_bytes().startswith(b"-----")
            shutil.copyfile(keyring, folder / "keys" / f"{number}.{'asc' if armoured else 'gpg'}")
        sources = [f"{'deb-src' if kind == 'source' else 'deb'} {mirror.main} {SUITE} main\n"]
        if kind == "security":
            sources.append(f"deb {mirror.security} {SUITE}-security main\n")
        inherited = filter(_INHERITED.match, run_job(self.store.launcher, ["apt-config", "dump"]).lines)
        settings = _SETTINGS.format(folder=folder, architecture=architecture) + "\n".join([*inherited, ""])
        (folder / "apt.conf").write_text(settings)
        (folder / "sources.list").write_text("".join(sources))
        (folder / "status").touch()
        self._require(self._apt_get(folder, ["update"], folder, report, "reading package lists"))
        return folder

    def _apt_get(self, lists: Path, words: list[str], cwd: Path, report: ShowProgress, note: str) -> Finished:
        def follow(line: str) -> None:
            if status := re.match(r"dlstatus:\d+:([\d.]+):", line):
                report(note, float(status[1]), 100)

        argv = ["apt-get", "-q", "-o", "APT::Status-Fd=1", *words]
        env = {"APT_CONFIG": str(lists / "apt.conf")}
        return run_job(self.store.launcher, argv, cwd=cwd, env=env, on_line=follow)

    def _require(self, job: Finished) -> None:
        if job.status == 0:
            return
        text = "\n".join(job.lines)
        if re.search("No space left|enough free space|quota exceeded", text):
            raise self.store.full()
        problems = [line for line in job.lines if line.startswith(("E: ", "W: GPG"))] or job.lines[-3:]
        if re.search("Hash Sum mismatch|unexpected size|Hashes of expected", text):
            cause = "served a file that is cut or altered"
        elif re.search("not signed|signatures? (couldn't|were invalid|verification)|NO_PUBKEY|BADSIG", text):
            cause = "is not signed by a key that endiff trusts"
        else:
            cause = "cannot be reached, or lacks a file"
        address = re.sub(r"//[^/@]*@", "//", self.mirror().main)
        detail = "".join(f"\n  {line}" for line in problems[:4])
        raise ToolchainError(f"the Debian mirror {address} {cause}{detail}", f"Try again, or use another. {ADVICE}")
