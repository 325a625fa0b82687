"""Build the library that keeps a tool warm, for one host. Its source is in launch/preload."""

import shutil
import tempfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from endiff.digests import digest_of, file_digest
from endiff.errors import ToolchainError
from endiff.launch.local import LocalLauncher
from endiff.launch.warm import LIBRARY, SOURCES
from endiff.toolchains.files import capture
from endiff.toolchains.model import Toolbox
from endiff.toolchains.store import Store

# Linked against no C library, it asks for no version of a symbol, and so loads beside whichever one a tool has.
_FLAGS = ("-O2", "-fPIC", "-shared", "-nostdlib", "-fno-stack-protector", "-s", "-Wl,-z,now,-z,relro,-z,noexecstack")


def warm_library(toolbox: Toolbox, host: str, scratch: Path) -> Path:
    """Both runtimes and all releases share it. The compiler is fetched only if the library is not in the cache."""
    sources = sorted(SOURCES.glob("*.[ch]"))
    digest = digest_of(*_FLAGS, *map(file_digest, sources))

    def make(output: Path) -> Mapping[str, str]:
        with tempfile.TemporaryDirectory(dir=scratch) as name:
            work = Path(name)  # a compiler in a container can write only here
            copies = [shutil.copyfile(source, work / source.name) for source in sources]
            units = [str(copy) for copy in copies if copy.suffix == ".c"]
            ended, text = capture(toolbox.c_compiler(host), [*_FLAGS, *units, "-o", str(work / LIBRARY)], work)
            if ended.status:
                raise ToolchainError(f"cannot build the library that keeps tools warm on {host}:\n{text[:3000]}")
            shutil.copy(work / LIBRARY, output)
        return {}

    with LocalLauncher() as launcher, closing(Store(launcher)) as store:
        return store.install(f"warm-{host}-{digest[:16]}", make).root / LIBRARY
