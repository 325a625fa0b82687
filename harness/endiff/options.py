"""The options of a check. The command line and the pytest plugin both get theirs from this one table."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from endiff.errors import UsageError
from endiff.platforms import cpu_choice
from endiff.releases import DEFAULT, release_number

__all__ = ["Options"]

STANDARD_OUTPUT = Path("-")
SWITCHES = ("lit", "sharpen", "execute")  # what endiff.yaml can turn on, and --no-NAME turns off


@dataclass(frozen=True)
class Options:
    """What was asked for. Whatever is left out comes from `endiff.yaml`."""

    paths: tuple[Path, ...] = ()
    everything: bool = False
    run: str | None = None
    hosts: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    cells: tuple[str, ...] = ()
    shard: tuple[int, int] | None = None
    config: Path | None = None
    mlir: int | None = None
    toolchains: tuple[str, ...] = ()
    runtime: str | None = None
    blob_order: str | None = None
    timeout: float | None = None
    known_bugs: Path | None = None
    baseline: Path | None = None
    jobs: int | None = None
    no_cache: bool = False
    no_batch: bool = False
    json: Path | None = None
    junit: Path | None = None
    html: Path | None = None
    lit: bool = False
    ignore_markers: bool = False
    verbose: bool = False
    cpu: tuple[str, ...] = ()  # each as TARGET=NAME
    sharpen: bool = False
    sharpen_budget: int | None = None
    execute: bool = False
    no_lit: bool = False
    no_sharpen: bool = False
    no_execute: bool = False

    def __post_init__(self) -> None:
        for name in self.turned_off:
            if getattr(self, name):
                raise UsageError(f"--{name} cannot go with --no-{name}")

    @property
    def turned_off(self) -> list[str]:
        return [name for name in SWITCHES if getattr(self, f"no_{name}")]

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Options":
        given = {field.name: value for field in fields(cls) if (value := values.get(field.name)) is not None}
        frozen: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in given.items()}
        return cls(**frozen)

    def validate(self) -> "Options":
        """These options as the command would have read them. Raises UsageError for one that it would refuse."""
        values: dict[str, object] = {"paths": tuple(map(Path, _several("paths", self.paths))), "verbose": self.verbose}
        for flag in FLAGS:
            try:
                values[flag.field] = _reread(flag, getattr(self, flag.field))
            except ValueError as error:
                raise UsageError(f"the option {flag.field}: {error}") from None
        return Options.of(values)


@dataclass(frozen=True)
class Flag:
    name: str
    field: str
    help: str
    metavar: str = ""  # empty for a switch
    parse: Callable[[str], object] = str  # raises ValueError with a message for the user
    repeats: bool = False


def _several(name: str, values: Any) -> tuple[Any, ...]:
    if isinstance(values, str | Path) or not isinstance(values, Iterable):
        raise UsageError(f"the option {name} takes a tuple, such as ({values!r},)")
    return tuple(values)


def _reread(flag: Flag, value: Any) -> object:
    if value is None:
        return None
    if not flag.metavar:
        if value not in (True, False):
            raise ValueError(f"{value!r} is not True or False")
        return bool(value)
    if flag.repeats:
        return tuple(flag.parse(str(each)) for each in _several(flag.field, value))
    if flag.field == "shard" and isinstance(value, tuple | list):
        return flag.parse("/".join(map(str, value)))
    return flag.parse(str(value))


def output_path(text: str) -> Path:
    """pathlib would shorten `./-`, which is a file, to `-`."""
    return Path(text).absolute() if text != "-" and Path(text) == STANDARD_OUTPUT else Path(text)


def _count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,6}", text) or not int(text):
        raise ValueError(f"'{text}' is not a whole number above 0")
    return int(text)


def _seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,5}(\.[0-9]+)?", text) or not float(text):
        raise ValueError(f"'{text}' is not a number of seconds above 0")
    return float(text)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError(f"'{text}' is not I/N with I from 1 to N, such as 1/3")
    return int(match[1]), int(match[2])


def _one_of(*choices: str) -> Callable[[str], str]:
    def choice(text: str) -> str:
        if text not in choices:
            raise ValueError(f"'{text}' is not {' or '.join(choices)}")
        return text

    return choice


FLAGS = (
    Flag("all", "everything", "Take the whole bundled corpus."),
    Flag("run", "run", "Use this pipeline in place of the files' RUN lines.", "PIPELINE"),
    Flag("host", "hosts", "Report this host's cells. The default is native and s390x.", "H", repeats=True),
    Flag("target", "targets", "Compile LLVM IR or the LLVM dialect for this target too.", "T", repeats=True),
    Flag("cpu", "cpu", "Compile for this CPU of a target, as in s390x=z13.", "TARGET=NAME", cpu_choice, repeats=True),
    Flag("cell", "cells", "Report only this cell, such as 'hex[s390x]'.", "NAME", repeats=True),
    Flag("lit", "lit", "Let the suite's lit configuration decide. This runs its Python."),
    Flag("ignore-markers", "ignore_markers", "Run the tests that a lit marker keeps from big-endian hosts."),
    Flag("sharpen", "sharpen", "Also run each test with constants that can show a swap."),
    Flag("sharpen-budget", "sharpen_budget", "The most variants of one case. The default is all.", "N", _count),
    Flag("execute", "execute", "Also run each case's program, natively and on each target."),
    *(Flag(f"no-{name}", f"no_{name}", f"Turn off `{name}: true` of endiff.yaml.") for name in SWITCHES),
    Flag("shard", "shard", "Take one of N balanced parts, counting from 1.", "I/N", _shard),
    Flag("config", "config", "Use this file in place of the nearest endiff.yaml.", "FILE", Path),
    Flag(
        "mlir",
        "mlir",
        f"The release of MLIR, latest or main. The default is {DEFAULT}, or an llvm-project checkout's own code.",
        "N",
        release_number,
    ),
    Flag("toolchain", "toolchains", "Use this built toolchain.", "NAME", repeats=True),
    Flag("runtime", "runtime", "Where the tools run.", "local|docker", _one_of("local", "docker")),
    Flag(
        "blob-order",
        "blob_order",
        "The byte order of resource blobs.",
        "little|host",
        _one_of("little", "host"),
    ),
    Flag("timeout", "timeout", "The time that one tool may take. The default is 300.", "SECONDS", _seconds),
    Flag("known-bugs", "known_bugs", "Your known-bugs file.", "FILE", Path),
    Flag("baseline", "baseline", "Forgive the failures in this earlier JSON report.", "FILE", Path),
    Flag("jobs", "jobs", "Processes at a time. The default is one for each core.", "N", _count),
    Flag("no-cache", "no_cache", "Run every step again."),
    Flag("no-batch", "no_batch", "Give every step a process of its own."),
    Flag("json", "json", "Write the report as JSON. `-` is standard output.", "FILE", output_path),
    Flag("junit", "junit", "Write the report as JUnit XML.", "FILE", output_path),
    Flag("html", "html", "Write the report as one web page.", "FILE", output_path),
)
