"""Give a command some of the options in the shared table."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from endiff.options import FLAGS, SWITCHES, Flag
from endiff.platforms import HOSTS, TARGETS

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

SELECTING = ("all", "run", "host", "target", "cell")
TOOLS = ("config", "mlir", "toolchain", "runtime")
SEEING_MORE = ("sharpen", "sharpen-budget", "execute")
RUNNING = (
    *TOOLS,
    *SEEING_MORE,
    *(f"no-{name}" for name in SWITCHES),
    *("cpu", "lit", "ignore-markers", "blob-order", "timeout", "jobs", "no-cache", "no-batch"),
)
REPORTS = ("json", "junit", "html")

paths = click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
github = click.option("--github", is_flag=True, help="Also write GitHub annotations and a step summary.")


def _echo_commands(context: click.Context, _: click.Parameter, wanted: bool) -> bool:
    if wanted:
        from endiff.launch.echo import echoing

        context.with_resource(echoing())
    return wanted


def _validate_config(_context: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path:
        from endiff.config.project import load_config

        load_config(path)


verbose = click.option(
    "-v",
    "--verbose",
    is_flag=True,
    callback=_echo_commands,
    help="Show each command that is started, and every row, finding and note.",
)


def add_common(command: click.Command) -> None:
    """Every command takes --verbose and --config, so that a script can give them to all."""
    if isinstance(command, click.Group):
        for each in command.commands.values():
            add_common(each)
        return
    common = (
        click.Option(
            ["--config"],
            type=Path,
            metavar="FILE",
            expose_value=False,
            callback=_validate_config,
            help="An endiff.yaml to validate. None of its settings bears on this command.",
        ),
        click.Option(
            ["-v", "--verbose"],
            is_flag=True,
            expose_value=False,
            callback=_echo_commands,
            help="Show each command that is started.",
        ),
    )
    own = {spelling for parameter in command.params for spelling in parameter.opts}
    command.params += [option for option in common if own.isdisjoint(option.opts)]


class _Parsed(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    def __init__(self, flag: Flag) -> None:
        self.flag, self.name = flag, flag.metavar

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> object:
        try:
            return self.flag.parse(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        if self.name == "FILE":
            return [CompletionItem(incomplete, type="file")]
        choices: Iterable[str] = self.name.split("|") if "|" in self.name else ()
        choices = {"H": ("native", *HOSTS), "T": TARGETS}.get(self.name, choices)
        return [CompletionItem(choice) for choice in choices if choice.startswith(incomplete)]


def add_shared(*names: str) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for flag in reversed([flag for flag in FLAGS if flag.name in names]):
            short = ("-j",) if flag.name == "jobs" else ()
            spellings = (*short, f"--{flag.name}", flag.field)
            kind: dict[str, Any] = {"is_flag": True}
            if flag.metavar:
                kind = {"type": _Parsed(flag), "metavar": flag.metavar, "multiple": flag.repeats}
            command = click.option(*spellings, help=flag.help, **kind)(command)
        return command

    return decorate
