"""Tools that are files on this machine: the user's own, and those that endiff built."""

import json
import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from endiff.digests import digest_of, file_digest
from endiff.errors import ToolchainError
from endiff.launch.command import Exit, Program
from endiff.places import cache_dir, write_whole
from endiff.platforms import PLATFORMS, Platform, native
from endiff.toolchains.elf import libraries, library_folders, read_binary
from endiff.toolchains.runtime import Runtime
from endiff.toolchains.store import stamp_of

PROBE_SECONDS = 300  # a debug build under qemu is slow to start


def file_program(
    runtime: Runtime,
    host: Platform,
    path: Path,
    sysroot: Path | None = None,
    library_path: Sequence[Path] = (),
) -> Program:
    """Start `path` as a program of the host. A script runs as it is, and answers for its own host."""
    _require_present(host, path, sysroot, library_path)
    if is_script(path):
        place = runtime.place(native(), [path])
        return Program((str(path),), place.launcher, digest_of(file_digest(path), place.digest))
    root = sysroot or (Path("/") if host == native() else runtime.sysroot(host))
    digest, loaded = _survey(host, path, [*library_path, *library_folders(root, host)])
    if root == Path("/"):  # a container has system libraries of its own, and the loader finds them unasked
        needed = [file for file in loaded if file.parent not in library_folders(root, host)]
        searched = [*library_path]
    else:
        needed = [*loaded, root]
        searched = [*library_path, *library_folders(root, host)]
    place = runtime.place(host, [path, *library_path, *needed])
    folders = ":".join(map(str, searched))
    loader = next((str(file) for file in loaded if re.match(r"ld(64|-linux.*)?\.so", file.name)), None)
    argv, env = [str(path)], {}
    if place.qemu:
        argv = [place.qemu, "-L", str(root), "-E", f"LD_LIBRARY_PATH={folders}", "-0", path.name, *argv]
    elif sysroot and loader:
        argv = [loader, "--inhibit-cache", "--library-path", folders, *argv]
    elif folders:
        env = {"LD_LIBRARY_PATH": folders}
    return Program(tuple(argv), place.launcher, digest_of(digest, place.digest), env)


def _require_present(host: Platform, tool: Path, sysroot: Path | None, library_path: Sequence[Path]) -> None:
    missing = [] if tool.is_file() else [f"tool {tool}"]
    if sysroot and not sysroot.is_dir():
        missing.append(f"sysroot {sysroot}")
    missing += [f"library folder {folder}" for folder in library_path if not folder.is_dir()]
    if missing:
        advice = "Build it, or correct `tools:` in endiff.yaml."
        raise ToolchainError(f"the {missing[0]} for {host.name} does not exist", advice)


def is_script(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"#!"


def _survey(host: Platform, path: Path, folders: Sequence[Path]) -> tuple[str, list[Path]]:
    """A digest of the program and its libraries, and those libraries. Only a change has them read again."""
    record = cache_dir() / "probes" / digest_of("files", host.name, str(path), *map(str, folders))
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        known = json.loads(record.read_bytes())
        if all(stamp_of(file) == stamp for file, stamp in known["stamps"].items()):
            return known["digest"], [Path(file) for file in known["libraries"]]
    binary = read_binary(path)
    if not binary or not binary.runs_on(host):
        actual = next((f"a program for {p.name}" for p in PLATFORMS if binary and binary.runs_on(p)), "something else")
        raise ToolchainError(
            f"{path} is named as a tool for {host.name}, but is {actual}", "Correct `tools:` in endiff.yaml."
        )
    found = libraries(path, folders)
    missing = [name for name, file in found.items() if not file]
    if missing and host != native():  # this machine's loader has more places to look
        raise ToolchainError(
            f"{path} needs {', '.join(missing)} for {host.name}",
            f"Under `tools: {host.name}:` in endiff.yaml, give a `sysroot:` or `library-path:` with them.",
        )
    loaded = [file for file in found.values() if file]
    stamps = {str(file): stamp_of(file) for file in (path, *loaded, *filter(Path.is_dir, (*folders, *binary.run_path)))}
    digest = digest_of(*map(file_digest, (path, *loaded)))
    with suppress(OSError):
        write_whole(
            record,
            json.dumps({"stamps": stamps, "digest": digest, "libraries": [*map(str, loaded)]}).encode(),
        )
    return digest, loaded


def capture(program: Program, args: Sequence[str], scratch: Path, timeout: float = PROBE_SECONDS) -> tuple[Exit, str]:
    """Run a program whose output is short, and return both streams as one text."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        output = Path(folder, "output")
        ended = program.run(args, cwd=Path(folder), stdout=output, stderr=output, timeout=timeout)
        with output.open("rb") as file:
            return ended, file.read(1 << 22).decode(errors="replace")


def ask_once(key: Sequence[str], ask: Callable[[], str]) -> str:
    """The answer to a question about a tool, asked once for each content of the tool."""
    record = cache_dir() / "probes" / digest_of(*key)
    with suppress(OSError, ValueError, LookupError, TypeError):
        return str(json.loads(record.read_bytes())["answer"])
    answer = ask()
    with suppress(OSError):
        write_whole(record, json.dumps({"answer": answer}).encode())
    return answer
