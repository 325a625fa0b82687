"""The standard probes: what a file with no RUN line is put through."""

import re
from dataclasses import replace

from endiff.cases.model import PIPE, Kind, Step
from endiff.cases.steps import make_step
from endiff.values.document import Format

DECIMAL, HEX, BYTECODE = "decimal", "hex", "bytecode"
READ_BLOBS = "read-blobs"  # the probe, and the step of endiff's own that makes a global of each blob
PROBES = (DECIMAL, HEX, BYTECODE, READ_BLOBS)  # of MLIR. No RUN line's name is among them, as those end in a digest.

ANY_DIALECT = "--allow-unregistered-dialect"
_HEX_ABOVE = "--mlir-print-elementsattrs-with-hex-if-larger"
_LACKS_DIALECT = re.compile(r"Dialect `(\w+)' not found for custom op|custom op '(\w+)\.[\w.]+' is unknown")
_FOREIGN_BYTECODE = re.compile(r"in bytecode version \d+ produced by|bytecode version \d+ is newer")


def probes(source: str, format: Format, has_blobs: bool) -> dict[str, tuple[Step, ...]]:
    if format == "llvm":
        imported = make_step("mlir-translate", "--import-llvm", source)
        return {
            "import": (imported,),
            "import-export": (imported, make_step("mlir-translate", "--mlir-to-llvmir", stdin=PIPE)),
        }
    # Decimal and hex each hide a fault that the other shows.
    as_hex = make_step("mlir-opt", ANY_DIALECT, f"{_HEX_ABOVE}=0", source)
    found = {
        DECIMAL: (make_step("mlir-opt", ANY_DIALECT, f"{_HEX_ABOVE}=-1", source),),
        HEX: (as_hex,),
        BYTECODE: (
            make_step("mlir-opt", ANY_DIALECT, "--emit-bytecode", source),
            generic_print(make_step("mlir-opt", ANY_DIALECT, stdin=PIPE)),
        ),
    }
    if has_blobs:
        globals_ = Step(READ_BLOBS, (), Kind.PREPARE, stdin=PIPE)
        translate = make_step("mlir-translate", ANY_DIALECT, "--mlir-to-llvmir", stdin=PIPE)
        first = (as_hex, globals_) if format == "bytecode" else (replace(globals_, args=(source,), stdin=None),)
        found[READ_BLOBS] = (*first, translate)
    return found


def generic_print(step: Step) -> Step:
    """`step`, printing generic text in place of whatever it writes."""
    dropped = ("--emit-bytecode", "-emit-bytecode", "--elide-resource-data", "-elide-resource-data")
    args = [arg for arg in step.args if not arg.startswith(dropped) and arg not in ("-o", step.output)]
    if "mlir-print-op-generic" not in step.flags:
        args.append("--mlir-print-op-generic")
    return replace(step, args=tuple(args), format="mlir", stdout=PIPE, output=PIPE)


def lacking_dialect(diagnostics: str) -> str:
    """The dialect whose custom syntax a tool has refused; "" if it said no such thing."""
    match = _LACKS_DIALECT.search(diagnostics)
    return (match[1] or match[2]) if match else ""


def way_out(diagnostics: str) -> str:
    """What to do about a model that the tools have refused; "" if the refusal is of another kind."""
    if _FOREIGN_BYTECODE.search(diagnostics):
        return "Print the model as text, with the tool that wrote this bytecode, and check that."
    if dialect := lacking_dialect(diagnostics):
        return (
            f"These tools cannot parse that operation of '{dialect}'. Name your own under `tools:` in endiff.yaml, "
            "or print the model with --mlir-print-op-generic and pass --allow-unregistered-dialect."
        )
    return ""
