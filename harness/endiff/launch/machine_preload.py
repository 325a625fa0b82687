"""Keep /etc/ld.so.preload, where monitoring agents put their libraries, away from the tools.

glibc's loader has no switch for that file. A loader under qemu reads it too, and complains of each library in it, so
the hosts would differ. A native one may fail on a library that needs a newer glibc than the tools have.
"""

import os
import re
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from endiff.cleanup import scratch_folder

_FILE = b"/etc/ld.so.preload"
_NO_FILE = b"/dev/null/.preload"  # as long, and never there
_COMPLAINT = re.compile(rb"ERROR: ld\.so: object '[^\n]*' from %s cannot be preloaded \([^\n]*\): ignored\.\n" % _FILE)


def is_in_use() -> bool:
    return os.access(_FILE, os.R_OK)


class Loaders:
    """Copies of the loaders that tools are started through, which look for no such file."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held = ExitStack()
        self._copies: dict[str, str] = {}

    def close(self) -> None:
        with self._lock:
            self._held.close()
            self._copies.clear()

    def replace_in(self, argv: Sequence[str]) -> Sequence[str]:
        """The loader is the first word, or follows qemu."""
        for at in (0, 1):
            if tuple(argv[at + 1 : at + 2]) == ("--inhibit-cache",) and is_in_use() and Path(argv[at]).is_file():
                return (*argv[:at], self._copy(argv[at]), *argv[at + 1 :])
        return argv

    def _copy(self, loader: str) -> str:
        with self._lock:
            if loader not in self._copies:
                copy = self._held.enter_context(scratch_folder()) / Path(loader).name
                copy.write_bytes(Path(loader).read_bytes().replace(_FILE + b"\0", _NO_FILE + b"\0"))
                copy.chmod(0o755)
                self._copies[loader] = str(copy) if os.access(copy, os.X_OK) else loader  # /tmp may be noexec
            return self._copies[loader]


def without_complaints(output: bytes) -> bytes:
    """The shell that starts a tool has this machine's loader, and so have the user's own tools and scripts."""
    return _COMPLAINT.sub(b"", output) if _FILE in output else output


def remove_complaints(file: Path) -> None:
    if is_in_use() and file.is_file() and _FILE in (output := file.read_bytes()):
        file.write_bytes(without_complaints(output))
