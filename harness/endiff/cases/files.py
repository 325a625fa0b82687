"""Find fixtures, and read each into its cases."""

import codecs
import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from endiff import limits
from endiff.cases.conditions import common_features
from endiff.cases.directives import Directives
from endiff.cases.flags import Role, has_role
from endiff.cases.lit import read_script
from endiff.cases.model import SOURCE, Case, Kind, flag_name, scratch_name
from endiff.cases.probes import READ_BLOBS, probes
from endiff.cases.steps import KRNL_MODEL, LLVM_TOOLS, TARGET_SUBSTITUTIONS, Chain, Vocabulary, chains
from endiff.config.project import Config
from endiff.config.yamlfile import load_text
from endiff.errors import UsageError
from endiff.places import bundled
from endiff.values.document import BYTECODE_MAGIC, Format

SUFFIXES: dict[str, Format] = {".mlir": "mlir", ".ll": "llvm", ".mlirbc": "bytecode"}


@dataclass(frozen=True)
class Reader:
    """How a project's RUN lines are read."""

    vocabulary: Vocabulary
    substitutions: Mapping[str, str]
    features: frozenset[str]
    run: str | None
    root: Path

    @classmethod
    def of(cls, config: Config, run: str | None, root: Path) -> "Reader":
        late = TARGET_SUBSTITUTIONS | {KRNL_MODEL}
        late |= {spelling for name in config.substitution_names() for spelling in (f"%{name}", _spelled(name))}
        table = {_spelled(name): value for name, value in config.substitutions.items()}
        longest_first = dict(sorted(table.items(), key=lambda item: -len(item[0])))
        return cls(
            Vocabulary(config.tool_names() | set(LLVM_TOOLS), frozenset(late)),
            longest_first,
            common_features(config.mlir, config.features),
            run,
            root,
        )


def _spelled(name: str) -> str:
    return name if name.startswith("%") else f"%{{{name}}}"


@cache
def corpus() -> Path:
    return bundled("fixtures").resolve()


def quick_corpus() -> list[Path]:
    lines = (corpus() / "quick.txt").read_text().splitlines()
    return [corpus() / line for line in lines if line and not line.startswith("#")]


def find_fixtures(paths: Sequence[Path], exclude: Sequence[str] = (), may_be_empty: bool = False) -> list[Path]:
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist")
        files = sorted(_walk(path, exclude)) if path.is_dir() else [path]
        if not files and not may_be_empty:
            raise UsageError(f"{path} holds no {', '.join(SUFFIXES)} files")
        for file in files:
            found.setdefault(Path(os.path.abspath(file)), file)  # noqa: PTH100 - links stay as the user named them
    return list(found.values())


def _walk(top: Path, exclude: Sequence[str]) -> Iterator[Path]:
    for folder, children, names in os.walk(top, followlinks=True):
        below = (Path(folder, name) for name in children)
        children[:] = [path.name for path in below if not is_excluded(path, exclude) and not _leads_back(path)]
        files = (Path(folder, name) for name in names)
        yield from (file for file in files if file.suffix.lower() in SUFFIXES and not is_excluded(file, exclude))


def _leads_back(folder: Path) -> bool:
    """Whether a link leads to a folder that the search came through, so that following it would never end."""
    if not folder.is_symlink():
        return False
    target = folder.resolve()
    return any(parent.resolve() == target for parent in folder.parents) or folder.parent.resolve().is_relative_to(
        target
    )


def is_excluded(path: Path, patterns: Sequence[str]) -> bool:
    """As in lit, `Inputs` folders hold what tests read, and are no tests."""
    hidden = path.name.startswith(".") or path.name == "Inputs"
    return hidden or any(fnmatchcase(f"/{path.absolute()}", f"*/{pattern.rstrip('/')}") for pattern in patterns)


def read_source(path: Path) -> bytes:
    """The file as tools get it: MLIR rejects a byte-order mark, and a carriage return upsets its verifier."""
    try:
        if path.stat().st_size > limits.FILE_BYTES:
            raise UsageError(f"{path} is larger than the limit of {limits.FILE_BYTES >> 30} GiB")
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UsageError(f"{path} is UTF-16 text", "Save it as UTF-8.")
    if source_format(path, data) in ("bytecode", "text"):
        return data
    data = data.removeprefix(codecs.BOM_UTF8)
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def source_format(path: Path, data: bytes) -> Format:
    if data.startswith(BYTECODE_MAGIC):
        return "bytecode"
    return SUFFIXES.get(path.suffix.lower(), "text" if data.find(b"\0", 0, 4096) >= 0 else "mlir")


def read_cases(given: Path, reader: Reader) -> list[Case]:
    """A file that is bad input is one case that says so: it never stops the others."""
    path = Path(os.path.abspath(given))  # noqa: PTH100
    if path.is_relative_to(corpus()):
        name = key = str(path.relative_to(corpus()))
    else:
        name, key = (
            str(given),
            str(path.relative_to(reader.root) if path.is_relative_to(reader.root) else given),
        )
    try:
        return _cases(Case(name, path, key, "file"), read_source(given), reader)
    except UsageError as error:
        return [Case(name, path, key, "file", invalid=str(error))]


def _cases(blank: Case, source: bytes, reader: Reader) -> list[Case]:
    format = source_format(blank.path, source)
    script = read_script(
        b"" if format == "bytecode" else source, blank.name, reader.substitutions, reader.features, reader.run
    )
    directives = load_text(script.yaml, Directives, blank.name, blank.path.parent) if script.yaml else _NONE
    blank = replace(blank, directives=directives, conditions=script.conditions)
    if not script.runs:
        has_blobs = b"dense_resource" in source or format == "bytecode"
        for_blobs = replace(blank, directives=directives.model_copy(update={"expect": {}, "follow": {}}))
        return [
            _checked(replace(for_blobs if probe == READ_BLOBS else blank, pipeline=probe, steps=steps))
            for probe, steps in probes(scratch_name(blank.path), format, has_blobs).items()
        ]
    found = chains(script.runs, blank.path, reader.vocabulary) or [Chain(script.runs[0].line, "", skip="runs no tool")]
    cases: dict[str, Case] = {}
    for chain in found:
        case = replace(
            blank, pipeline=_label(chain), steps=chain.steps, line=chain.line, skip=chain.skip, written=chain.text
        )
        if reader.run is not None:
            case = _from_option(case)
        cases.setdefault(case.pipeline, _checked(case))
    return list(cases.values())


_NONE = Directives()


def _from_option(case: Case) -> Case:
    """A pipeline from `--run` must be one that can run, and gets the file on its input if it has no `%s`."""
    if case.skip:
        return replace(case, skip="", invalid=f"--run {case.skip}")
    first, *rest = case.steps
    if any(scratch_name(case.path) in arg for arg in first.args) or first.stdin:
        return case
    return replace(case, steps=(replace(first, stdin=SOURCE), *rest))


def _checked(case: Case) -> Case:
    needs_llvm = case.directives.run or case.directives.descriptor
    if needs_llvm and case.steps and case.steps[-1].format != "llvm" and case.steps[-1].kind is not Kind.LOWER:
        return replace(case, invalid=f"{case.name}: `run` and `descriptor` need a RUN line that ends in LLVM IR")
    return case


def _label(chain: Chain) -> str:
    """The first pass or translation, for people, and a digest of the whole command."""
    flags = (arg for step in chain.steps for arg in step.args if arg.startswith("-"))
    telling = next((arg for arg in flags if not has_role(flag_name(arg), Role.NAMES_NO_CASE)), None)
    if telling is None:
        word = "print" if chain.steps else "run"
    elif flag_name(telling) == "pass-pipeline":
        word = next(iter(re.findall(r"[(,]\s*([-\w]+)\s*[{,)]", telling)), "passes")
    else:
        word = flag_name(telling)
    digest = hashlib.sha256(chain.text.encode(errors="replace")).hexdigest()[:6]
    return f"{re.sub(r'[^-A-Za-z0-9]+', '-', word)[:32]}-{digest}"
