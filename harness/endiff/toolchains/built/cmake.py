"""Configure and build CMake projects for one host, with Debian's clang and without root."""

import json
import re
import shlex
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from endiff.launch.local import LocalLauncher
from endiff.launch.system import Finished, count_cores, run_job
from endiff.locks import locked
from endiff.places import find_bundled, write_whole
from endiff.platforms import Platform, native
from endiff.progress import step
from endiff.toolchains.built.log import BuildOutput
from endiff.toolchains.built.trees import CLANG, CMAKE, clang_tree, newer_cmake_tree
from endiff.toolchains.debian.recipes import compiler_tree, llvm_program
from endiff.toolchains.debian.trees import Debian
from endiff.toolchains.store import Store

CONFIGURED = "endiff-configured.json"  # in a build folder: the command that configured it

# Ninja gives each compiler a process group of its own, so killing Ninja's would leave them running.
# Instead Ninja stands outside the group that is killed, and gets a signal on which it stops them itself.
_STOPPABLE = ("sh", "-c", 'setsid setpriv --pdeathsig TERM "$@"; exit', "endiff")
# Where Linux shares time between sessions first, as on most desktops, `nice` alone does nothing.
_LOW_PRIORITY = ("sh", "-c", '{ echo 19 >/proc/self/autogroup; } 2>/dev/null; exec nice -n 19 "$@"', "endiff")
# The user's settings for this machine's compiler are wrong for another host.
_NOT_INHERITED = (
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "LDFLAGS",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "CMAKE_PREFIX_PATH",
    "DESTDIR",
)


@dataclass(frozen=True)
class BuildPace:
    """How much of the machine a build may take. It has no effect on what is built."""

    jobs: int | None = None  # one for each core if not given
    low_priority: bool = False


@dataclass(frozen=True)
class CMakeBuilder:
    """The compiler and build tools for one host, and the log of what they do."""

    launcher: LocalLauncher
    cmake: Path
    ninja: Path
    ar: Path
    compiler_options: tuple[str, ...]  # for CMake
    env: Mapping[str, str]
    log: Path

    def configure(self, title: str, source: Path, folder: Path, options: Sequence[str]) -> None:
        """Does nothing if the options are the last ones: Ninja sees to changes in the CMake files."""
        argv = [str(self.cmake), "-G", "Ninja", "-S", str(source), "-B", str(folder)]
        argv += [f"-DCMAKE_MAKE_PROGRAM={self.ninja}", *options]
        stamp, wanted = folder / CONFIGURED, json.dumps(argv).encode()
        if stamp.is_file() and stamp.read_bytes() == wanted and (folder / "build.ninja").is_file():
            return
        stamp.unlink(missing_ok=True)
        (folder / "CMakeCache.txt").unlink(missing_ok=True)  # it would remember an option that was dropped
        self.run(f"Configuring {title}", argv)
        write_whole(stamp, wanted)

    def make(self, title: str, folder: Path, targets: Sequence[str], pace: BuildPace) -> None:
        if self.ask_ninja(folder, "-n", *targets).lines[-1:] == ("ninja: no work to do.",):
            return
        nice = _LOW_PRIORITY if pace.low_priority else ()
        jobs = pace.jobs or count_cores()
        self.run(f"Building {title}", [*_STOPPABLE, *nice, self.ninja, "-C", folder, f"-j{jobs}", *targets])

    def ask_ninja(self, folder: Path, *words: str, on_line: Callable[[str], None] | None = None) -> Finished:
        """The result has only the last lines of the answer."""
        return run_job(self.launcher, [self.ninja, "-C", folder, *words], env=self.env, on_line=on_line)

    def run(self, title: str, argv: Sequence[str | Path]) -> None:
        with self.log.open("a") as log:
            log.write(f"$ {shlex.join(map(str, argv))}\n")
        with step(title) as report:
            output = BuildOutput(report)
            if run_job(self.launcher, argv, env=self.env, log=self.log, on_line=output).status:
                raise output.failure(title, self.log)


def cmake_builder(debian: Debian, host: Platform, source: Path, log: Path) -> CMakeBuilder:
    """`source` is the folder that will be configured."""
    clang, gcc = (entry.root for entry in debian.trees(clang_tree(), compiler_tree(host, "g++")))
    options = (
        f"-DENDIFF_TRIPLE={'' if host == native() else host.gnu}",
        f"-DCMAKE_C_COMPILER={llvm_program(clang, CLANG, 'clang')}",
        f"-DCMAKE_CXX_COMPILER={llvm_program(clang, CLANG, 'clang++')}",
        f"-DCMAKE_SYSROOT={gcc}",
        *(f"-DCMAKE_{tool.upper()}={gcc}/usr/bin/{host.gnu}-{tool}" for tool in ("ar", "ranlib", "strip")),
    )
    env = {
        **dict.fromkeys(_NOT_INHERITED, ""),
        "COMPILER_PATH": str(gcc / "usr/bin"),
        "ENDIFF_TREE": str(gcc),
        "ENDIFF_COMPILER_CACHE": shutil.which("ccache") or shutil.which("sccache") or "",
        "CCACHE_SLOPPINESS": "pch_defines,time_macros",
        "NINJA_STATUS": "[%f/%t] ",
    }
    cmake = debian.tree(newer_cmake_tree()).root if _least_cmake(source) > CMAKE else clang
    return CMakeBuilder(
        debian.launcher,
        cmake / "usr/bin/cmake",
        clang / "usr/bin/ninja",
        gcc / f"usr/bin/{host.gnu}-ar",
        options,
        env,
        log,
    )


def _least_cmake(source: Path) -> tuple[int, int]:
    text = (source / "CMakeLists.txt").read_text(encoding="utf-8-sig", errors="replace")
    found = re.search(r'^\s*cmake_minimum_required\s*\(\s*VERSION\s+"?(\d+)\.(\d+)', text, re.I | re.M)
    return (int(found[1]), int(found[2])) if found else CMAKE


@contextmanager
def occupied(store: Store, folder: Path, what: str) -> Iterator[None]:
    """Have a build folder to oneself."""
    with ExitStack() as stack:
        with store.writing():
            waiting_for = f"another run that is building {what}"
            stack.enter_context(locked(folder / "lock", waiting_for, store.launcher.require_open))
        yield


def copy_recipe(folder: Path) -> Path:
    """Commands name the recipe's files, so these stay in one place, and untouched, when endiff is upgraded."""
    containers, copy = find_bundled("containers"), folder / "recipe"
    for path in [*(containers / "cross").rglob("*"), *(containers / "krnl-model").rglob("*")]:
        twin = copy / path.relative_to(containers)
        if path.is_file() and not (twin.is_file() and twin.read_bytes() == path.read_bytes()):
            write_whole(twin, path.read_bytes())
    return copy / "cross"
