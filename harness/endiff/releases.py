"""The table of MLIR releases. A new release is one row, and its entries in fixtures/known-bugs.yaml."""

import re
from dataclasses import dataclass
from enum import Enum


class Feature(Enum):
    """Something that came with one release and that endiff has to know of. The value names it in messages."""

    PLUGINS = "a pass or dialect plugin"
    PROPERTIES = "the syntax of properties"
    STABLE_BYTECODE = "bytecode that every host can write"
    BLOBS_TO_LLVM_IR = "--mlir-to-llvmir on a resource"
    BLOBS_TO_SPIRV = "--convert-arith-to-spirv on a resource"
    SPLIT_MARKERS = "a chosen marker for --split-input-file"
    TF32_IN_THREE_BYTES = "tf32 stored in three bytes"
    ONE_BYTE_BOOLEANS = "i1 stored one to a byte"


@dataclass(frozen=True)
class Release:
    """`flags`, `types` and `features` hold only what is new in this release."""

    number: int
    suites: tuple[str, ...] = ()  # those of Debian's that have it or will get it, the most stable first
    runner: str = "mlir-runner"
    flags: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    features: tuple[Feature, ...] = ()


RELEASES = (
    Release(16, ("bookworm",), "mlir-cpu-runner"),
    Release(17, (), "mlir-cpu-runner",
            flags=("finalize-memref-to-llvm", "load-pass-plugin", "load-dialect-plugin", "run-reproducer", "mem2reg"),
            types=("tf32", "f8E4M3FNUZ", "f8E5M2FNUZ", "f8E4M3B11FNUZ"),
            features=(Feature.PLUGINS, Feature.PROPERTIES, Feature.STABLE_BYTECODE)),
    Release(18, (), "mlir-cpu-runner", features=(Feature.BLOBS_TO_LLVM_IR,)),
    Release(19, ("bookworm", "trixie", "sid"), "mlir-cpu-runner",
            types=("f8E4M3",),
            features=(Feature.BLOBS_TO_SPIRV, Feature.SPLIT_MARKERS)),
    Release(20,
            types=("f8E3M4", "f8E8M0FNU", "f6E2M3FN", "f6E3M2FN", "f4E2M1FN"),
            features=(Feature.TF32_IN_THREE_BYTES,)),
    Release(21, ("trixie-backports", "forky", "sid")),
    Release(22, ("trixie", "forky", "sid")),
    Release(23, ("forky", "sid"), features=(Feature.ONE_BYTE_BOOLEANS,)),
    Release(24, ("experimental", "sid", "forky")),
)  # fmt: skip

# Where a release is looked for that has no suites in the table.
ALL_SUITES = ("bookworm", "bookworm-security", "trixie", "trixie-backports", "forky", "sid")

DEFAULT = 19  # users' baselines depend on it, and it is in a stable suite
MAIN = 24  # LLVM's main branch, of which Debian packs a snapshot now and then
PACKAGED = tuple(release.number for release in RELEASES if release.suites and release.number != MAIN)
LATEST = max(PACKAGED)

RUNNERS = tuple(dict.fromkeys(release.runner for release in reversed(RELEASES)))
FLAGS_SINCE = {flag: release.number for release in RELEASES for flag in release.flags}
TYPES_SINCE = {name: release.number for release in RELEASES for name in release.types}
_FEATURES_SINCE = {feature: release.number for release in RELEASES for feature in release.features}


def release_number(text: str | int) -> int:
    """The release that `--mlir` or `mlir:` names. Raises ValueError with a message for the user."""
    if text in ("latest", "main"):
        return LATEST if text == "latest" else MAIN
    if not re.fullmatch(r"[0-9]{1,6}", str(text)) or not int(text):
        raise ValueError(f"'{text}' is not an MLIR release, such as {DEFAULT}, latest or main")
    return int(text)


def runner_of(mlir: int) -> str:
    """The name of that release's JIT runner."""
    return next((release for release in RELEASES if release.number >= mlir), RELEASES[-1]).runner


def since(feature: Feature) -> int:
    return _FEATURES_SINCE[feature]


def has(mlir: int, feature: Feature) -> bool:
    return mlir >= since(feature)


def suites(mlir: int) -> tuple[str, ...]:
    return next((release.suites for release in RELEASES if release.number == mlir and release.suites), ALL_SUITES)


def nearest_packaged(mlir: int) -> int:
    """The release whose tools can best read what this one writes."""
    return next((number for number in PACKAGED if number >= mlir), LATEST)


def newer_advice(mlir: int) -> str:
    """What to add when every host rejects an input; empty if there is nothing newer."""
    newer = [str(number) for number in PACKAGED if number > mlir]
    if not newer:
        return ""
    choices = f"{', '.join(newer[:-1])} or {newer[-1]}" if len(newer) > 1 else newer[0]
    return f"These tools are MLIR {mlir}. If the input is for a newer release, use --mlir {choices}."
