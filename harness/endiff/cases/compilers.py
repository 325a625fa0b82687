"""RUN lines that compile a C program and run it. Each host has its own gcc for that, and its emulator."""

import posixpath
import re
from collections.abc import Sequence

from endiff.cases.paths import SCRATCH
from endiff.cases.shell import Unsupported
from endiff.toolchains.stock import RUNNER_LIBRARIES

HOST_COMPILER, HOST_EMULATOR = "gcc", "qemu"  # the tools of those steps

_COMPILER = re.compile(r"(?:cc|gcc|clang)(?:-\d+)?")
_ONLY_CLANG = re.compile(r"-(?:cc1.*|emit-llvm|Xclang|mllvm|target|-target=.*|xir|flto.*|fuse-ld=.*)|[^-].*\.(?:ll|bc)")
_NOT_C = re.compile(r"[^-].*\.(?:cc|cpp|cxx|cu)|-xc\+\+|-l(?:std)?c\+\+")
_SHARED_LIBRARY = re.compile(rf"[^-].*\.so(?:\.\d+)*|.*(?:{'|'.join(RUNNER_LIBRARIES)}).*|-fsanitize=.*")
_ENDINGS = {"-S": ".s", "-c": ".o"}
_LINK_NO_PROGRAM = (*_ENDINGS, "-E", "-fsyntax-only", "-shared", "-r")


def is_c_compiler(tool: str) -> bool:
    return bool(_COMPILER.fullmatch(tool))


def gcc_arguments(tool: str, words: Sequence[str]) -> list[str]:
    """A program is linked statically, so that the emulator needs no libraries."""
    args: list[str] = []
    for word in words:
        if args[-1:] == ["-x"]:
            word = args.pop() + word
        args += ["-o", word[2:]] if re.match("-o.", word) else [word]
    inputs = [arg for before, arg in zip(("", *args), args, strict=False) if before != "-o"]
    advice = f"`tools:` in endiff.yaml can name a {tool} for each host"
    if any(_ONLY_CLANG.fullmatch(arg) or _NOT_C.fullmatch(arg) for arg in inputs):
        raise Unsupported(f"asks more of {tool} than gcc can do with C; {advice}")
    if not links_program(args):
        return args
    if any(map(_SHARED_LIBRARY.fullmatch, inputs)):
        raise Unsupported("links a shared library into a program, and endiff links programs statically")
    return [*(arg for arg in args if arg != "-pie"), "-static"]


def links_program(args: Sequence[str]) -> bool:
    return not any(flag in args for flag in _LINK_NO_PROGRAM)


def files_compiled(args: Sequence[str]) -> list[str]:
    """What the compiler writes, by names from its working folder."""
    if "-o" in args[:-1]:
        return [args[args.index("-o") + 1]]
    ending = next((ending for flag, ending in _ENDINGS.items() if flag in args), None)
    if ending is None:
        return ["a.out"] if links_program(args) or "-shared" in args else []
    sources = [posixpath.basename(arg.lstrip(SCRATCH)) for arg in args if arg.endswith((".c", ".s", ".S"))]
    return [posixpath.splitext(name)[0] + ending for name in sources]
