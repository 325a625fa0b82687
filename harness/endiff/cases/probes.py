"""The standard probes: what a file with no RUN line is put through."""

from dataclasses import replace

from endiff.cases.model import PIPE, Kind, Step
from endiff.cases.steps import make_step
from endiff.values.document import Format

READ_BLOBS = "read-blobs"  # the probe, and the step of endiff's own that makes a global of each blob

_ANY_DIALECT = "--allow-unregistered-dialect"
_HEX_ABOVE = "--mlir-print-elementsattrs-with-hex-if-larger"


def probes(source: str, format: Format, has_blobs: bool) -> dict[str, tuple[Step, ...]]:
    if format == "llvm":
        imported = make_step("mlir-translate", "--import-llvm", source)
        return {
            "import": (imported,),
            "import-export": (imported, make_step("mlir-translate", "--mlir-to-llvmir", stdin=PIPE)),
        }
    # Decimal and hex each hide a fault that the other shows.
    as_hex = make_step("mlir-opt", _ANY_DIALECT, f"{_HEX_ABOVE}=0", source)
    found = {
        "decimal": (make_step("mlir-opt", _ANY_DIALECT, f"{_HEX_ABOVE}=-1", source),),
        "hex": (as_hex,),
        "bytecode": (
            make_step("mlir-opt", _ANY_DIALECT, "--emit-bytecode", source),
            generic_print(make_step("mlir-opt", _ANY_DIALECT, stdin=PIPE)),
        ),
    }
    if has_blobs:
        globals_ = Step(READ_BLOBS, (), Kind.PREPARE, stdin=PIPE)
        translate = make_step("mlir-translate", _ANY_DIALECT, "--mlir-to-llvmir", stdin=PIPE)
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
