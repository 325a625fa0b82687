"""RUN lines that compile a C program and run it. Each host has its own gcc for that, and its emulator."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from endiff.cases.paths import SCRATCH
from endiff.cases.shell import Pipeline, ShellCommand, Unsupported
from endiff.toolchains.stock import RUNNER_LIBRARIES

HOST_COMPILER, HOST_EMULATOR = "gcc", "qemu"  # the tools of those steps

_COMPILER = re.compile(r"(?:cc|gcc|clang)(?:-\d+)?")
_ONLY_CLANG = re.compile(r"-(?:cc1.*|emit-llvm|Xclang|mllvm|target|-target=.*|xir|flto.*|fuse-ld=.*)|[^-].*\.(?:ll|bc)")
_LLVM_IR = re.compile(r"[^-].*\.(?:ll|bc)")
_NOT_C = re.compile(r"[^-].*\.(?:cc|cpp|cxx|cu)|-xc\+\+|-l(?:std)?c\+\+")
_SHARED_LIBRARY = re.compile(rf"[^-].*\.so(?:\.\d+)*|.*(?:{'|'.join(RUNNER_LIBRARIES)}).*|-fsanitize=.*")
_OUTPUT_SUFFIXES = {"-S": ".s", "-c": ".o"}
_LINK_NO_PROGRAM = (*_OUTPUT_SUFFIXES, "-E", "-fsyntax-only", "-shared", "-r")


def is_c_compiler(tool: str) -> bool:
    return bool(_COMPILER.fullmatch(tool))


def with_llc_for_ir(pipelines: Sequence[Pipeline], line: int) -> Iterator[Pipeline]:
    """gcc reads no LLVM IR, so where clang is to link some, the host's llc first makes an object of it."""
    for number, pipeline in enumerate(pipelines):
        *before, command = pipeline.commands
        tool, *args = command.words
        modules = [arg for arg in args if _LLVM_IR.fullmatch(arg)]
        if before and "-" in args and ("-xir" in args or ("-x", "ir") in pairwise(args)):
            modules, args = ["-", *modules], [arg for arg in args if arg not in ("-x", "ir", "-xir")]
        if not (tool.startswith("clang") and is_c_compiler(tool) and modules and links_program(args)):
            yield pipeline
            continue
        objects = {module: f"%t.ir-{line}-{number}-{at}.o" for at, module in enumerate(modules)}
        joint = pipeline.joint
        for module, name in objects.items():
            llc = ["llc", "-relocation-model=pic", "-filetype=obj", module, "-o", name]
            yield Pipeline(joint, [*before, ShellCommand(llc, spelling=llc)])
            joint, before = "&&", []
        yield Pipeline(joint, [replace(command, words=[tool, *(objects.get(arg, arg) for arg in args)])])


def gcc_arguments(tool: str, words: Sequence[str]) -> list[str]:
    """A program is linked statically, so that the emulator needs no libraries."""
    args: list[str] = []
    for word in words:
        if args[-1:] == ["-x"]:
            word = args.pop() + word
        args += ["-o", word[2:]] if re.match("-o.", word) else [word]
    inputs = [arg for before, arg in zip(("", *args), args, strict=False) if before != "-o"]
    if any(_ONLY_CLANG.fullmatch(arg) or _NOT_C.fullmatch(arg) for arg in inputs):
        raise Unsupported(f"asks more of {tool} than the host's gcc can do with C")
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
    ending = next((ending for flag, ending in _OUTPUT_SUFFIXES.items() if flag in args), None)
    if ending is None:
        return ["a.out"] if links_program(args) or "-shared" in args else []
    sources = [posixpath.basename(arg.lstrip(SCRATCH)) for arg in args if arg.endswith((".c", ".s", ".S"))]
    return [posixpath.splitext(name)[0] + ending for name in sources]
