"""Extra steps that only let endiff look: they print what a case keeps in binary form, or in custom syntax."""

from dataclasses import replace

from endiff.cases.flags import Role, has_role
from endiff.cases.model import PIPE, Case, Step, flag_name
from endiff.cases.probes import generic_print
from endiff.cases.steps import make_step
from endiff.decode.formats import BITCODE_MAGIC
from endiff.run.artifacts import Artifact
from endiff.run.jobs import Job
from endiff.values.document import BYTECODE_MAGIC


def generic_views(case: Case, number: int) -> list[Step]:
    """Around a bytecode exchange: the writer's own generic print, and then the reader's."""
    writer = case.steps[case.writer_steps - 1]
    if not case.writer_steps or "emit-bytecode" not in writer.flags:
        return []
    if number == case.writer_steps:
        return [generic_print(writer)]
    if number == case.writer_steps + 1:
        return [generic_print(make_step(writer.tool, *_reading_flags(writer.args), stdin=writer.output))]
    return []


def printing_job(writer: Job, written: Artifact) -> Job | None:
    """The job that prints a bytecode or bitcode file on the host that wrote it; None for any other file."""
    tools, magic = writer.toolchain.tools if writer.toolchain else {}, written.head()[:4]
    if magic == BYTECODE_MAGIC:
        tool = writer.step.tool if "emit-bytecode" in writer.step.flags else "mlir-opt"
        flags = _reading_flags(writer.args) if tool == writer.step.tool else []
        if not any(flag_name(flag) == "allow-unregistered-dialect" for flag in flags):
            flags.append("--allow-unregistered-dialect")
    elif magic == BITCODE_MAGIC:
        tool, flags = "opt", ["-S"]
    else:
        return None
    if tool not in tools:
        return None
    step = make_step(tool, *flags, stdin=PIPE)
    files = {name: file for name, file in writer.files.items() if any(name in flag for flag in flags)}
    return replace(writer, step=step, program=tools[tool], args=step.args, files=files, stdin=written)


def _reading_flags(args: tuple[str, ...]) -> list[str]:
    return [arg for arg in args if arg.startswith("-") and has_role(flag_name(arg), Role.NEEDED_TO_READ)]
