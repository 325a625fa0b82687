"""The steps that carry LLVM IR on to an object file, a program and its run."""

from functools import cache
from importlib.resources import files

from endiff.cases.directives import Run
from endiff.cases.model import PIPE, Kind, Step
from endiff.platforms import Platform
from endiff.run.rewrites import KEEP_SYMBOLS

RUNTIME = "endiff-runtime.c"
CC_FLAGS = ("-O1", "-static", "-fno-pie", "-no-pie", "-fno-stack-protector", "-Wl,-z,noexecstack")

_OBJECT, _PROGRAM = "endiff-module.o", "endiff-program"
_C_TYPES = {"i8": "unsigned char", "i16": "unsigned short", "i32": "unsigned", "i64": "unsigned long long"}


@cache
def runtime_source() -> bytes:
    return files("endiff.run").joinpath("runtime.c").read_bytes()


def substitutions(target: Platform) -> dict[str, str]:
    return {
        "%{target}": target.name,
        "%{target-order}": target.order,
        "%{target-triple}": target.triple,
        "%{index-bits}": str(target.pointer_bits),
    }


def target_steps(module: str, target: Platform, run: Run | None) -> list[Step]:
    """`module` is the scratch name of the LLVM IR."""
    steps = [
        Step(KEEP_SYMBOLS, (), Kind.PREPARE, stdin=module, format="llvm"),
        Step("llc", compile_arguments(target), Kind.COMPILE, stdin=PIPE, output=_OBJECT, format="object"),
    ]
    if run:
        steps.append(Step("cc", _link_args(target, run), Kind.LINK, output=_PROGRAM, format="text"))
        steps.append(Step("run", (f"./{_PROGRAM}",), Kind.RUN, format="text"))
    return steps


def compile_arguments(target: Platform) -> tuple[str, ...]:
    return (*target.llc_flags, "-filetype=obj", "-o", _OBJECT)


def _link_args(target: Platform, run: Run) -> tuple[str, ...]:
    entry = "__real_main" if run.libc and run.entry == "main" else run.entry
    args = list(CC_FLAGS)
    args += (
        f"-D{define}" for define in (f"ENDIFF_ENTRY={entry}", f"ENDIFF_RESULT={_C_TYPES[run.returns]}", *run.defines)
    )
    args += [RUNTIME, *([str(run.driver)] if run.driver else []), _OBJECT, "-o", _PROGRAM]
    return (*args, *runtime_flags(target, run.libc))


def runtime_flags(target: Platform, libc: bool) -> tuple[str, ...]:
    """For compiling and linking the runtime, after the files."""
    if libc:
        return ("-DENDIFF_LIBC", "-Wl,--wrap=main,--wrap=malloc", "-lm")
    helpers = "-lgcc" if target.libraries else "-DENDIFF_NO_LIBGCC"
    return ("-ffreestanding", "-nostdlib", "-Wl,--entry=_start", helpers)
