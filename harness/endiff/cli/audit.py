"""`endiff audit`."""

import sys
from pathlib import Path
from typing import Any

import click

from endiff.cli import flags
from endiff.options import Options
from endiff.platforms import TARGETS

_WEIGHTS = "--weights"


class _WithListOfWeights(click.Command):
    """click gives an option one value, and `--weights *.npy` has many."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled_out: list[str] = []
        in_list = False
        for arg in args:
            if arg.startswith("-"):
                in_list = arg.partition("=")[0] == _WEIGHTS
            elif in_list and spelled_out[-1] != _WEIGHTS:
                spelled_out.append(_WEIGHTS)
            spelled_out.append(arg)
        return super().parse_args(ctx, spelled_out)


@click.command(cls=_WithListOfWeights)
@click.argument("artefacts", nargs=-1, required=True, metavar="ARTEFACT...", type=click.Path(path_type=Path))
@click.option(
    _WEIGHTS,
    multiple=True,
    required=True,
    metavar="FILE...",
    type=click.Path(path_type=Path),
    help="The model: .onnx, .safetensors, .gguf, .npy, .npz or .mlir files, or the .index.json of its shards.",
)
@click.option("--target", metavar="T", help=f"Gives the byte order where no header does: {', '.join(TARGETS)}.")
@click.option(
    "--min-found",
    default="100",
    metavar="PERCENT",
    help="Pass only if this much of the weights is found right. The default is 100.",
)
@flags.add_shared(*flags.REPORTS)
@flags.github
@flags.verbose
def audit(
    artefacts: tuple[Path, ...],
    weights: tuple[Path, ...],
    target: str | None,
    min_found: str,
    github: bool,
    verbose: bool,
    **reports: Any,
) -> None:
    """Look for a model's weights in the files that you ship, and judge their byte order.

    \b
    endiff audit model.so --weights model.onnx
    endiff audit model-be.gguf --weights model.gguf
    endiff audit model.vmfb --weights model.mlir --target aarch64_be

    The exit status is 0 if they are right, 1 if one is reversed, 2 for bad input, and 3 if too few were found.
    """
    from endiff.audit.run import audit as run
    from endiff.cli.output import progress, publish
    from endiff.report.files import require_writable

    options = Options.of(reports)
    require_writable(options, [*artefacts, *weights])
    with progress("Auditing") as advance:
        report = run(artefacts, weights, target, min_found, advance)
    sys.exit(publish(report, options, verbose, github))


COMMANDS: list[click.Command] = [audit]
