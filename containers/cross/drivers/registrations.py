"""Write the C++ that registers the dialects and passes of a slim mlir-opt.

    registrations.py MLIR_SOURCE DIALECTS PASSES OUTPUT [SOURCES]

Names are those that users type, with commas between them. They are looked up in the source tree, because
classes, headers and libraries move between releases. Prints the files that define them, as a CMake list.
SOURCES is a file with such a list: then `default` has only the parts that one of those defines.
"""

import re
import sys
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

DEFAULT_DIALECTS = "arith,cf,dlti,func,llvm,memref,scf,spirv,tensor,ub,vector"
DEFAULT_PASSES = (
    "canonicalize,convert-arith-to-llvm,convert-arith-to-spirv,convert-cf-to-llvm,convert-func-to-llvm,cse,"
    "finalize-memref-to-llvm,mem2reg,reconcile-unrealized-casts,sccp,strip-debuginfo,symbol-dce"
)
DIALECT = re.compile(r'^def (\w+)\s*:\s*Dialect\s*\{.*?\blet name\s*=\s*"([^"]+)"', re.M | re.S)
PASS = re.compile(r'^def (\w+)\s*:\s*(?:Interface)?Pass<\s*"([^"]+)"', re.M)


@dataclass(frozen=True)
class Part:
    """A dialect or a pass: the file that defines it, and the C++ that registers it."""

    source: Path
    headers: list[str]
    statement: str


def read_all(folder: Path, pattern: str) -> dict[Path, str]:
    return {path: path.read_text(errors="replace") for path in sorted(folder.rglob(pattern))}


def choose(
    kind: str, names: str, default: str, pattern: re.Pattern[str], records: dict[Path, str]
) -> list[tuple[str, Path]]:
    """The TableGen definition of each name, and the file that holds it."""
    known = {name: (record, path) for path, text in records.items() for record, name in pattern.findall(text)}
    chosen = []
    for name in filter(None, names.split(",")):
        if name == "default":
            chosen += [known[each] for each in default.split(",") if each in known]
        elif name in known:
            chosen.append(known[name])
        elif name != "builtin":
            nearest = get_close_matches(name, known, n=1, cutoff=0.5)
            sys.exit(f"unknown {kind} '{name}'" + (f"; did you mean '{nearest[0]}'?" if nearest else ""))
    return list(dict.fromkeys(chosen))


def holder(words: str, files: dict[Path, str]) -> Path:
    pattern = re.compile(rf"\b{re.escape(words)}\b")
    for path, text in files.items():
        if words in text and pattern.search(text):
            return path
    sys.exit(f"no file holds {words}, so this part needs the stock tools")


def dialect(record: str, definition: str, sources: dict[Path, str]) -> Part:
    name = record.replace("_", "")
    body = re.split(rf"^def {record}\b", definition, flags=re.M)[1]
    namespace = re.findall(r'cppNamespace\s*=\s*"([^"]*)"', body)[0]
    source = holder(f"{name}::initialize", sources)
    headers = re.findall(r'^#include "(mlir/.*\.h)"', sources[source], re.M)
    return Part(source, headers, f"registry.insert<{namespace}::{name}>();")


def mlir_pass(record: str, definition: Path, include: Path, sources: dict[Path, str]) -> Part:
    headers = read_all(definition.parent, "*.h")
    beside = sorted(headers, key=lambda path: (path.parent != definition.parent, path.stem != definition.stem))
    header = holder("GEN_PASS_REGISTRATION", {path: headers[path] for path in beside})
    namespaces: list[str] = []
    before = headers[header].partition("#define GEN_PASS_REGISTRATION")[0]
    for opened in re.findall(r"^namespace ([\w:]+) \{$|^\} *//.*namespace", before, re.M):
        namespaces = [*namespaces, opened] if opened else namespaces[:-1]
    return Part(
        holder(f"GEN_PASS_DEF_{record.upper()}", sources),
        [str(header.relative_to(include))],
        "::".join([*namespaces, f"register{record}();"]),
    )


def main(mlir: str, dialects: str, passes: str, output: str, at_hand: str = "") -> None:
    include = Path(mlir, "include")
    records, sources = read_all(include, "*.td"), read_all(Path(mlir, "lib"), "*.cpp")

    def find_parts(default_dialects: str, default_passes: str) -> list[Part]:
        return [
            dialect(record, records[path], sources)
            for record, path in choose("dialect", dialects, default_dialects, DIALECT, records)
        ] + [
            mlir_pass(record, path, include, sources)
            for record, path in choose("pass", passes, default_passes, PASS, records)
        ]

    parts = find_parts(DEFAULT_DIALECTS, DEFAULT_PASSES)
    if at_hand:
        named, compiled = find_parts("", ""), Path(at_hand).read_text().split(";")
        parts = [part for part in parts if part in named or str(part.source) in compiled]
    headers = dict.fromkeys(["mlir/IR/DialectRegistry.h", *(name for part in parts for name in part.headers)])
    code = "".join(f'#include "{name}"\n' for name in headers)
    code += "\nvoid registerChosenParts(mlir::DialectRegistry &registry) {\n"
    code += "".join(f"  {part.statement}\n" for part in parts) + "}\n"
    file = Path(output)
    if not file.exists() or file.read_text() != code:  # an untouched file is not compiled again
        file.write_text(code)
    print(*(part.source for part in parts), sep=";", end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
