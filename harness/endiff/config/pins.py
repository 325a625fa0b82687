"""How a project's files say which LLVM it is written for."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

_LARGEST_FILE = 1 << 20
_BUILD_FILES = re.compile(
    r"CMakeLists\.txt|WORKSPACE.*|MODULE\.bazel|Makefile|.*Dockerfile.*|.*\.(cmake|bzl|sh|ya?ml|toml|nix|env|cmd|ps1)"
)
_HASH = r"\b(?P<commit>[0-9a-f]{40})\b"
_FILE_OF_A_PIN = re.compile(
    r"(?i)\.?(llvm|mlir)[-_.]?(project[-_.]?)?(version|hash|commit|rev(ision)?|sha|tag)s?(\.txt)?"
)
_ALONE = re.compile(rf"(?m)^\s*(?:{_HASH}|llvmorg-(?P<release>\d+)\.|(?P<number>\d\d)\.\d+\.\d+\s*$)")
_IN_A_BUILD_FILE = (
    re.compile(r"(?i:find_package)\s*\(\s*(?:MLIR|LLVM)\s+\"?(?P<release>\d\d)\b"),
    re.compile(r"\bllvmorg-(?P<release>\d\d)\.|llvm-project.*\brelease/(?P<number>\d\d)\.x"),
    re.compile(
        rf"(?i)\b\w*llvm[-_]?(?:project[-_]?)?(?:git[-_]?)?(?:commit|hash|sha1?|rev|ref|tag|version)\w*\W+{_HASH}"
    ),
    re.compile(rf"llvm-project(?:\.git)?\W.*\b(?:checkout|reset|fetch|archive)\b.*?{_HASH}"),
    re.compile(rf"llvm-project(?:\.git)?\W[^()]{{0,200}}?\b(?:GIT_TAG|ref:|commit\s*=)\W+{_HASH}"),
    re.compile(r"\blibmlir-(?P<release>\d\d)-dev\b|/usr/lib/llvm-(?P<number>\d\d)/lib/cmake"),
)


class WrittenPin(NamedTuple):
    file: Path
    commit: str = ""  # empty where a release is named
    release: int | None = None


def find_written_pins(top: Path, files: Sequence[Path]) -> Iterator[WrittenPin]:
    """The likeliest first: a file that holds nothing else, and then what the build's files say."""
    alone = {file: _text(top / file) for file in files if _FILE_OF_A_PIN.fullmatch(file.name)}
    build_files = {file: _text(top / file) for file in files if _BUILD_FILES.fullmatch(file.name)}
    for pattern, texts in ((_ALONE, alone), *((pattern, build_files) for pattern in _IN_A_BUILD_FILE)):
        for file in sorted(texts, key=lambda path: len(path.parts)):
            if not (match := pattern.search(texts[file])):
                continue
            if commit := match.groupdict().get("commit"):
                yield WrittenPin(file, commit)
            else:
                yield WrittenPin(file, release=int(match[match.lastgroup or 0]))


def list_commits(file: Path) -> list[str]:
    """Those that the file gives as LLVM's. If it gives none so, then any that it holds."""
    text = _text(file)
    of_llvm = [pattern for pattern in _IN_A_BUILD_FILE if "commit" in pattern.groupindex]
    named = [match["commit"] for pattern in of_llvm for match in pattern.finditer(text)]
    return list(dict.fromkeys(named or re.findall(_HASH, text)))


def _text(file: Path) -> str:
    """Without comments, which often link to commits of LLVM's."""
    text = file.read_text("utf-8-sig", "replace") if file.stat().st_size <= _LARGEST_FILE else ""
    return re.sub(r"(?m)(^|\s)#.*", "", text)
