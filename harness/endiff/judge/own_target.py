"""A driver that is given no target compiles for the machine that it runs on, and says so in its output."""

import re

from endiff.judge.evidence import Trace
from endiff.judge.normalise import Rule

_LAYOUT = re.compile(r'((?:llvm\.data_layout"?|target datalayout) = ")([eE])-[^"\n]*')
_EXCUSE = "each host names its own triple and data layout, and those are not compared"


def rules_for_own_target(traces: tuple[Trace, Trace], texts: tuple[str, str]) -> list[Rule]:
    """No rule unless each text, where it differs from the other, names its own host and has that host's byte order."""
    hosts = [trace.hosts[-1] for trace in traces]
    if hosts[0] == hosts[1] or not all(f"{host}-" in text for host, text in zip(hosts, texts, strict=True)):
        return []
    triple = re.compile(rf"\b({'|'.join(hosts)})(?:-(?:unknown|pc|ibm))?-linux(?:-gnu)?(?![\w-])")
    for trace, text, other in zip(traces, texts, texts[::-1], strict=True):
        own_lines = "\n".join(set(text.split("\n")) - set(other.split("\n")))
        letter = "E" if trace.orders[-1] == "big" else "e"
        if set(triple.findall(own_lines)) != {trace.hosts[-1]}:
            return []
        if any(layout[2] != letter for layout in _LAYOUT.finditer(own_lines)):
            return []
    return [Rule(_EXCUSE, lambda text: _LAYOUT.sub(r"\1<layout>", triple.sub("<host>", text)))]
