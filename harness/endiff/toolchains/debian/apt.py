"""A private apt for each source and architecture. apt resolves packages and checks signatures and hashes."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from endiff.cleanup import scratch_folder
from endiff.errors import ToolchainError, UsageError
from endiff.launch.local import LocalLauncher
from endiff.launch.system import Finished, run_job
from endiff.progress import ShowProgress
from endiff.toolchains.debian import complaints
from endiff.toolchains.debian.complaints import NoSuchPackage as NoSuchPackage
from endiff.toolchains.debian.complaints import Unavailable
from endiff.toolchains.debian.mirror import Mirror, find_mirror, keyrings
from endiff.toolchains.debian.sources import AptSource
from endiff.toolchains.once import Once
from endiff.toolchains.store import Store

_HELPER = "/usr/lib/apt/apt-helper"
# The name tells a mirror's keeper why these requests are cut off.
_ASKING = ("-o", "Acquire::Retries=0", "-o", "Acquire::http::User-Agent=Debian APT-HTTP/1.3 (endiff asks only)")
_SOURCES = "source"  # stands for an architecture, in the lists of source packages
# How this machine reaches the network and regards its clock carries over; what it trusts does not.
_INHERITED = re.compile(r"Acquire::(https?::|Check-Valid-Until |Check-Date |ForceIPv)", re.IGNORECASE)
_CLOCK = re.compile(r'(Acquire::Check-(?:Valid-Until|Date)) "(\w+)"', re.IGNORECASE)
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
_FULL = re.compile("No space left|enough free space|quota exceeded")


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    address: str


@dataclass(frozen=True)
class Tarball:
    version: str
    address: str
    sha256: str


class Apt:
    """Package lists last for one run, so they are never stale, and take no room afterwards."""

    def __init__(self, store: Store, mirror: str | None) -> None:
        self.store = store
        self._setting = mirror
        self._once = Once()

    def forget(self) -> None:
        self._once.forget()

    def mirror(self) -> Mirror:
        if missing := [name for name in ("apt-get", "apt-config", "dpkg-deb") if not shutil.which(name)]:
            raise ToolchainError(
                f"the local runtime gets its tools with apt, and this machine has no {missing[0]}",
                "Use --runtime docker, which needs only Docker.",
            )
        return self._once("mirror", lambda: find_mirror(self.store, self._setting))

    def resolve(self, source: AptSource, architecture: str, names: Sequence[str], dependencies: bool) -> list[Package]:
        """The packages as the source's signed index lists them."""
        lists = self._lists(source, architecture)
        action = ["install", "--yes"] if dependencies else ["download"]
        # apt passes over a suite such as trixie-backports unless it is asked for.
        preferred = ["--target-release", source.suite] if len(source.suites) > 1 else []
        job = self._run(lists, ["apt-get", "-q", *action, "--print-uris", *preferred, *names], lists)
        if job.status:
            self._require_room(job)
            problem = next((line[3:] for line in job.lines if line.startswith("E: ")), job.tail(2))
            raise Unavailable(f"for {architecture}: {problem}")
        rows = filter(None, (re.match(r"'(\S+)' ([^_\s]+)_([^_\s]+)_", line) for line in job.lines))
        return [Package(row[2], unquote(row[3]), row[1]) for row in rows]

    def require_served(self, source: AptSource, architecture: str, addresses: Sequence[str]) -> None:
        """An index can list files that are gone. Told to expect one byte, apt gives a file up at its header."""
        with self.store.draft() as folder:
            files = [word for at, each in enumerate(addresses) for word in (each, str(at), "Checksum-FileSize:1")]
            argv = [_HELPER, "-q", *_ASKING, "download-file", *files]
            job = self._run(self._lists(source, architecture), argv, folder)
        complaints.require_files(job.lines)

    def download(
        self, source: AptSource, architecture: str, packages: Sequence[Package], folder: Path, report: ShowProgress
    ) -> list[Path]:
        """Put the packages' files in `folder`."""
        argv = ["apt-get", "-q", "-o", "APT::Status-Fd=1", "download", *(f"{p.name}={p.version}" for p in packages)]
        self._require(source, self._run(self._lists(source, architecture), argv, folder, report))
        return sorted(folder.glob("*.deb"))

    def tarballs(self, source: AptSource, package: str) -> list[Tarball]:
        """Upstream's own archive in each version of a source package, the newest first."""
        lists = self._lists(source, _SOURCES)
        text = "\n".join(self._run(lists, ["apt-cache", "showsrc", "--only-source", package], lists).lines)
        found = []
        for record in text.split("\n\n"):
            fields = dict(re.findall(r"^(Version|Directory): (\S+)$", record, re.MULTILINE))
            if file := re.search(r"^ ([0-9a-f]{64}) \d+ (\S+\.orig\.tar\.\w+)$", record, re.MULTILINE):
                address = f"{source.address(self.mirror())}/{fields['Directory']}/{file[2]}"
                found.append(Tarball(fields["Version"], address, file[1]))
        return sorted(found, key=lambda each: [*map(int, re.findall(r"\d+", each.version))], reverse=True)

    def download_tarball(self, source: AptSource, tarball: Tarball, folder: Path, report: ShowProgress) -> None:
        self.require_served(source, _SOURCES, [tarball.address])
        file = [tarball.address, tarball.address.rpartition("/")[2], f"SHA256:{tarball.sha256}"]
        argv = [_HELPER, "-q", "-o", "APT::Status-Fd=1", "download-file", *file]
        self._require(source, self._run(self._lists(source, _SOURCES), argv, folder, report))

    def _lists(self, source: AptSource, architecture: str) -> Path:
        return self._once((source, architecture), lambda: self._update(source, architecture))

    def _update(self, source: AptSource, architecture: str) -> Path:
        # apt takes no space in the path of a source's own key, and the cache's path may have one.
        with scratch_folder() as elsewhere:
            key = copy_key(source.repository.key, elsewhere / "key") if source.repository else None
            folder = self._write_configuration(source, architecture, key)
            job = self._run(folder, ["apt-get", "-q", "update"], folder)
        self._require_room(job)
        if job.status:
            complaints.require_up(source.where(self.mirror().main), job.lines)
            complaints.require_suite(job.lines)
        if not complaints.is_file_missing(job.lines):
            self._require(source, job)
        # An update succeeds where the suite has dropped the architecture.
        index = "Sources" if architecture == _SOURCES else f"binary-{architecture}_Packages"
        if job.status or not any(folder.glob(f"lists/*_{index}*")):
            raise Unavailable(f"it has no {architecture} packages")
        return folder

    def _write_configuration(self, source: AptSource, architecture: str, key: Path | None) -> Path:
        mirror, folder = self.mirror(), self.store.work_folder()
        for name in ("empty", "keys", "lists/partial", "archives/partial"):
            (folder / name).mkdir(parents=True)
        for number, keyring in enumerate(keyrings()):
            copy_key(keyring, folder / "keys" / str(number))
        lines = source.lines(mirror, key)
        lines = [f"deb-src {lines[-1]}\n"] if architecture == _SOURCES else [f"deb {line}\n" for line in lines]
        inherited = filter(_INHERITED.match, run_job(self.store.launcher, ["apt-config", "dump"]).lines)
        settings = _SETTINGS.format(folder=folder, architecture="amd64" if architecture == _SOURCES else architecture)
        (folder / "apt.conf").write_text(settings + "\n".join([*inherited, ""]))
        (folder / "sources.list").write_text("".join(lines))
        (folder / "status").touch()
        return folder

    def _run(self, lists: Path, argv: list[str], cwd: Path, report: ShowProgress | None = None) -> Finished:
        def follow(line: str) -> None:
            if report and (status := re.match(r"dlstatus:\d+:([\d.]+):", line)):
                report("downloading", float(status[1]), 100)

        return run_job(self.store.launcher, argv, cwd=cwd, env={"APT_CONFIG": str(lists / "apt.conf")}, on_line=follow)

    def _require_room(self, job: Finished) -> None:
        if job.status and _FULL.search("\n".join(job.lines)):
            raise self.store.full()

    def _require(self, source: AptSource, job: Finished) -> None:
        if job.status == 0:
            return
        self._require_room(job)
        where = source.where(self.mirror().main)
        complaints.require_up(where, job.lines)
        raise complaints.failure(where, "cannot be reached, or lacks a file", job.lines)


def clock_options(launcher: LocalLauncher) -> list[str]:
    """Flags that make another apt regard the age of an index as this machine's does."""
    settings = (_CLOCK.match(line) for line in run_job(launcher, ["apt-config", "dump"]).lines)
    return [word for found in settings if found for word in ("-o", f"{found[1]}={found[2]}")]


def key_bytes(key: Path) -> bytes:
    """A key as apt takes it, even if an editor or a web page has put its own marks around the text form."""
    try:
        data = key.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read the key {key}: {error.strerror}") from None
    start = data.find(b"-----BEGIN PGP")
    return data[start:].replace(b"\r\n", b"\n") if start >= 0 else data


def copy_key(key: Path, stem: Path) -> Path:
    """apt tells the two forms of a key by the file's ending, which people rarely get right."""
    data = key_bytes(key)
    copy = stem.with_suffix(".asc" if data.startswith(b"-----") else ".gpg")
    copy.write_bytes(data)
    return copy
