"""Which Debian archive to use, on a machine that may not be Debian, and which keys must have signed it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from endiff.config.addresses import read_address
from endiff.errors import ToolchainError, UsageError
from endiff.launch.system import run_job
from endiff.toolchains.store import Store

SUITE = "bookworm"  # of qemu, the compilers and the base image, whatever the release of MLIR
ADVICE = "Name a Debian mirror in ENDIFF_MIRROR, or as `mirror:` in endiff.yaml."

# Debian's public keys for bookworm and trixie, which also sign forky and sid, from its debian-archive-keyring
# package. Other distributions either do not install that package or, like Ubuntu 22.04, have one that is too old.
KEYS = Path(__file__).with_name("debian-keys.asc")
MACHINE_KEYS = Path("/usr/share/keyrings/debian-archive-keyring.gpg")

_DEBIAN_UPDATES = re.compile(r"(bullseye|bookworm|trixie|forky)-updates")
_NO_HOOKS = "".join(f"#clear APT::Update::{hook};\n" for hook in ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success"))


@dataclass(frozen=True)
class Mirror:
    main: str
    security: str


def keyrings() -> list[Path]:
    """ENDIFF_KEYRING is for a mirror that a team signs itself."""
    if not (named := os.environ.get("ENDIFF_KEYRING")):
        return [KEYS, *filter(Path.is_file, [MACHINE_KEYS])]
    if not Path(named).is_file():
        raise UsageError(f"ENDIFF_KEYRING names {named}, which is not a file")
    return [Path(named)]


def named_mirror(setting: str | None) -> Mirror | None:
    variable = os.environ.get("ENDIFF_MIRROR", "").strip()
    if not variable and not setting:
        return None
    try:
        return _beside(read_address(variable or setting or ""))
    except ValueError as error:
        where = "ENDIFF_MIRROR" if variable else "`mirror:` in endiff.yaml"
        raise UsageError(f"{where} is not an address: {error}", "It is not shown, as it may hold a password.") from None


def find_mirror(store: Store, setting: str | None) -> Mirror:
    """The one that the user names, else this machine's own, else mmdebstrap's default."""
    return (
        named_mirror(setting)
        or machine_mirror(store)
        or _beside(store.install("default-mirror", lambda folder: _ask_mmdebstrap(store)).facts["mirror"])
    )


def machine_mirror(store: Store) -> Mirror | None:
    """Other archives reuse Debian's suite names, so a source counts by its label or its -updates suite."""

    def sources(*flags: str) -> list[list[str]]:
        argv = [
            "apt-get",
            "indextargets",
            *flags,
            "--format",
            "$(REPO_URI) $(RELEASE) $(LABEL)",
            "Component: main",
        ]
        return [row for line in run_job(store.launcher, argv).lines if len(row := line.split()) == 3]

    listed = sources("--no-release-info")
    main = [uri for uri, suite, _ in listed if _DEBIAN_UPDATES.fullmatch(suite)]
    main = main or [uri for uri, _, label in sources() if label == "Debian"]
    if not main:
        return None
    security = [uri.rstrip("/") for uri, suite, _ in listed if suite.endswith("-security")]
    return Mirror(main[0].rstrip("/"), (*security, _beside(main[0]).security)[0])


def default_in(mmdebstrap: Path) -> str | None:
    found = re.search(r"\$mirror\s*=\s*[\"'](\w+://[^\"'\s]+)", mmdebstrap.read_text(errors="replace"))
    return found[1] if found else None


def _beside(address: str) -> Mirror:
    return Mirror(address.rstrip("/"), f"{address.rstrip('/')}-security")


def _ask_mmdebstrap(store: Store) -> Mapping[str, str]:
    """Fetch the package through this machine's own apt, which checks it, and read the address in it."""
    with store.draft() as folder:
        download = ["apt-get", "-q", "download", "mmdebstrap"]
        job = run_job(store.launcher, download, cwd=folder)
        if job.status:  # the machine's package lists are absent or stale, and only root may renew them
            (folder / "lists/partial").mkdir(parents=True)
            (folder / "apt.conf").write_text(_NO_HOOKS)
            own = [
                "-c",
                f"{folder}/apt.conf",
                "-o",
                f"Dir::State::Lists={folder}/lists",
                "-o",
                f"Dir::Cache={folder}",
            ]
            run_job(store.launcher, ["apt-get", "-q", "update", *own])
            job = run_job(store.launcher, [*download, *own], cwd=folder)
        for package in folder.glob("*.deb") if job.status == 0 else ():
            run_job(store.launcher, ["dpkg-deb", "-x", package, folder / "tree"])
        for script in folder.glob("tree/usr/bin/mmdebstrap"):
            if address := default_in(script):
                return {"mirror": address}
    raise ToolchainError(
        "cannot find a Debian mirror: apt's sources name none, and they have no mmdebstrap package "
        f"to take the usual one from\n{job.tail(3)}",
        ADVICE,
    )
