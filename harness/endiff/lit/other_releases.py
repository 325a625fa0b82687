"""Let the lit that endiff depends on load configurations that were written for lit 16 to 24."""

import os
from collections.abc import Sequence
from typing import Any

import lit.formats
import lit.LitConfig
import lit.util


def accept_other_releases() -> None:
    # lit 23 refuses the external shell, and 24 has none: https://github.com/llvm/llvm-project/pull/209571
    lit.formats.ShTest.__init__ = _start_any_shell_test
    lit.LitConfig.LitConfig.maxIndividualTestTime = None  # read-only since 23; endiff has a time-out of its own
    lit.LitConfig.LitConfig.quiet = True
    lit.LitConfig.LitConfig.echo_all_commands = False
    lit.LitConfig.LitConfig.pass_env = ()  # new in 24
    removed = {
        "is_string": lambda value: isinstance(value, str),
        "to_bytes": lambda text: text if isinstance(text, bytes) else text.encode(),
        "to_string": _to_string,
        "to_unicode": _to_string,
        "mkdir": os.mkdir,
        "mkdir_p": lambda path: os.makedirs(path or ".", exist_ok=True),  # noqa: PTH103
    }
    for name, function in removed.items():
        vars(lit.util).setdefault(name, function)


def _start_any_shell_test(
    self: Any,
    execute_external: bool = False,
    extra_substitutions: Sequence[Any] = (),
    preamble_commands: Sequence[str] = (),
    **_: Any,
) -> None:
    """endiff runs the RUN lines itself, so the choice of shell means nothing."""
    self.execute_external = execute_external
    self.extra_substitutions, self.preamble_commands = list(extra_substitutions), list(preamble_commands)


def _to_string(text: str | bytes) -> str:
    return text if isinstance(text, str) else text.decode(errors="replace")
