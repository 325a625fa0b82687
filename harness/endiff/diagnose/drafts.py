"""A failing test that is being made smaller: its text, its commands and what it states."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from endiff.cases.directives import Directives
from endiff.cases.flags import Role, has_role
from endiff.cases.model import PIPE, Step, flag_name
from endiff.cases.passes import commands, passes_of, with_args, with_passes

_WIDEST_CHECK = 160


@dataclass(frozen=True)
class Draft:
    name: str  # of its file, as the steps have it
    body: bytes
    steps: tuple[Step, ...]
    stated: tuple[tuple[str, str], ...]  # each directive, with its value as JSON, which YAML can read

    @property
    def marker(self) -> str:
        return ";" if self.name.lower().endswith(".ll") else "//"

    def text(self, heading: str = "", checks: Sequence[str] = ()) -> bytes:
        runs = [" | ".join(map(" ".join, pipeline)) for pipeline in commands(self.steps, self.name)]
        if checks:
            last = self.steps[-1]
            runs[-1] += (
                " | FileCheck %s" if last.output == PIPE else f" && FileCheck %s < {last.output.replace('t.tmp', '%t')}"
            )
        lines = [*filter(None, [heading]), *(f"RUN: {run}" for run in runs)]
        lines += (f"ENDIFF: {key}: {value}" for key, value in self.stated)
        lines += (f"CHECK{{LITERAL}}: {check}" for check in checks)
        return "".join(f"{self.marker} {line}\n" for line in lines).encode() + self.body


def format_directives(directives: Directives, target: str | None) -> tuple[tuple[str, str], ...]:
    def plain(value: Any) -> Any:
        if isinstance(value, dict) and set(value) == {"little", "big"} and value["little"] == value["big"]:
            return value["little"]
        return {key: plain(each) for key, each in value.items()} if isinstance(value, dict) else value

    values = directives.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude={"hosts", "targets"})
    values |= {"targets": [target]} if target else {}
    return tuple((key, json.dumps(plain(value), ensure_ascii=False)) for key, value in values.items())


def less_stated(draft: Draft, constant: str) -> Iterator[Draft]:
    """Stated values tie a test to the constants that it has; `preserves` may do as well."""
    values = dict(draft.stated)
    if "expect" in values:
        others = {key: value for key, value in values.items() if key != "expect"}
        one = {name: value for name, value in json.loads(values["expect"]).items() if constant in (name, f"@{name}")}
        for kept in (others, others | {"preserves": "true"}, others | {"expect": json.dumps(one)}):
            yield replace(draft, stated=tuple(kept.items()))
    for key in sorted({"follow", "run", "descriptor"} & set(values)):
        yield replace(draft, stated=tuple(each for each in draft.stated if each[0] != key))


def fewer_passes(draft: Draft) -> Iterator[Draft]:
    yield from (replace(draft, steps=draft.steps[:count]) for count in range(1, len(draft.steps)))
    for at, step in enumerate(draft.steps):
        passes, fewer = passes_of(step), []
        size = len(passes)
        while size:
            fewer += [with_passes(step, passes[:cut] + passes[cut + size :]) for cut in range(0, len(passes), size)]
            size //= 2
        for flag in step.args:
            if flag.startswith("-") and has_role(flag_name(flag), Role.OPTIONAL):
                fewer.append(with_args(step, [arg for arg in step.args if arg != flag]))
        yield from (replace(draft, steps=(*draft.steps[:at], each, *draft.steps[at + 1 :])) for each in fewer)


def checks_between(right: bytes, wrong: bytes) -> list[str]:
    """Text that the right output has and the wrong one lacks, for FileCheck."""
    others = wrong.decode(errors="replace").splitlines()
    lines = right.decode(errors="replace").splitlines()
    for number, line in enumerate(lines):
        if line.strip() and line.isprintable() and all(line.strip() not in other for other in others):
            other = others[number] if number < len(others) else ""
            same = next((at for at, pair in enumerate(zip(line, other, strict=False)) if pair[0] != pair[1]), 0)
            start = max(same - _WIDEST_CHECK // 2, 0) if len(line) > _WIDEST_CHECK else 0
            return [line[start : start + _WIDEST_CHECK].strip()]
    return []
