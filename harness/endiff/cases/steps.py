"""What a tool's command line says about its step: its kind, and the format of its result."""

from endiff.cases.flags import Role, has_role
from endiff.cases.model import Kind, Step, flag_name
from endiff.releases import RUNNERS
from endiff.toolchains.stock import FILE_TOOLS, LLVM_TOOLS
from endiff.values.document import Format

TARGET_SUBSTITUTIONS = frozenset({"%{target}", "%{target-order}", "%{target-triple}", "%{index-bits}"})
KRNL_MODEL = "%{krnl-model}"

_RUN_PROGRAMS = (*RUNNERS, "lli")
_TRANSLATIONS: dict[str, Format] = {
    "mlir-to-llvmir": "llvm",
    "import-llvm": "mlir",
    "import-wasm": "mlir",
    "serialize-spirv": "spirv",
    "deserialize-spirv": "mlir",
    "test-spirv-roundtrip": "mlir",
}
# These print something else than MLIR, or pieces of it among other text.
_WRITE_TEXT = (
    *LLVM_TOOLS, *FILE_TOOLS, "mlir-translate", "mlir-query", "mlir-rewrite", "mlir-tblgen", "mlir-pdll",
    "mlir-linalg-ods-yaml-gen", "mlir-irdl-to-cpp", "llvm-strings", "yaml2obj",
)  # fmt: skip


def make_step(tool: str, *args: str, stdin: str | None = None) -> Step:
    if tool in _RUN_PROGRAMS:
        return Step(tool, args, Kind.RUN, stdin=stdin, format="text")
    flags = {flag_name(arg) for arg in args if arg.startswith("-")}
    changing = {flag for flag in flags if not has_role(flag, Role.CHANGES_NOTHING)}
    format: Format = "bytecode" if "emit-bytecode" in flags else "mlir"
    kind = Kind.PRINT if not changing and tool.endswith("-opt") else Kind.LOWER
    if translation := next((flag for flag in map(flag_name, args[::-1]) if flag in _TRANSLATIONS), None):
        format, kind = _TRANSLATIONS[translation], Kind.TRANSLATE if len(changing) == 1 else Kind.LOWER
    elif tool == "llvm-dis" or (tool == "opt" and "S" in flags):
        format = "llvm"
    elif tool in _WRITE_TEXT:
        format = "text"
    return Step(tool, args, kind, stdin=stdin, format=format)
