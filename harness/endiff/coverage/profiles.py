"""Have llvm-cov read the profiles that tools wrote."""

import json
import zlib
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from endiff.cleanup import scratch_folder
from endiff.coverage.lines import Counts
from endiff.errors import ToolchainError
from endiff.launch.system import run_job
from endiff.toolchains.built.coverage import Instrumented, linker_tree
from endiff.toolchains.built.trees import CLANG
from endiff.toolchains.debian.recipes import llvm_program
from endiff.toolchains.debian.trees import Debian


def order_of(profile: bytes) -> str:
    """A profile starts with a number whose most significant byte is 0xFF."""
    return "big" if zlib.decompressobj().decompress(profile, 1) == b"\xff" else "little"


class ProfileReader:
    def __init__(self, debian: Debian) -> None:
        self._launcher, self._root = debian.launcher, debian.tree(linker_tree()).root

    def counts(self, parts: Sequence[Instrumented], profiles: Collection[bytes]) -> dict[Path, Counts]:
        """By the user's file. With no profile it still tells which lines have code."""
        objects = list(dict.fromkeys(path for part in parts for path in part.objects()))
        if not objects:
            return {}
        with scratch_folder() as folder:
            (folder / "none").touch()
            for number, profile in enumerate(set(profiles)):
                (folder / str(number)).write_bytes(zlib.decompress(profile))
            _write_list(folder / "profiles", ["none", *range(len(set(profiles)))])
            _write_list(folder / "objects", (f'-object="{path}"' for path in objects))
            # A tool that crashed may have left half a profile.
            self._run(folder, "llvm-profdata", "merge", "--failure-mode=all", "-f", "profiles", "-o", "merged")
            flags = ("-instr-profile=merged", "-skip-functions", "-skip-expansions", "@objects")
            exported = self._run(folder, "llvm-cov", "export", *flags)
        data = json.loads(next(line for line in exported if line.startswith("{")))["data"][0]
        counts = {}
        for file in data["files"]:
            segments = [
                (line, column, count if is_code else None) for line, column, count, is_code, *_ in file["segments"]
            ]
            for part in parts:
                if (path := part.tree / file["filename"].rpartition(f"{part.prefix}/")[2]) in part.files:
                    counts[path] = Counts(segments)
        return counts

    def _run(self, folder: Path, name: str, *args: str) -> Sequence[str]:
        job = run_job(self._launcher, [llvm_program(self._root, CLANG, name), *args], cwd=folder)
        if job.status:
            raise ToolchainError(f"{name} cannot read which lines ran:\n{job.tail(4)}")
        return job.lines


def _write_list(path: Path, items: Iterable[object]) -> None:
    path.write_text("".join(f"{item}\n" for item in items))
