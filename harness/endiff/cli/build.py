"""`endiff build`: mlir-opt and mlir-translate from source."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click
from click.core import ParameterSource

from endiff import platforms, releases
from endiff.cli import flags
from endiff.cli.toolchain import toolchain
from endiff.errors import UsageError

if TYPE_CHECKING:
    from endiff.toolchains.built.request import BuildRequest


@click.command()
@click.option("--host", "hosts", multiple=True, metavar="HOST", help="Build for this host, such as sparc64.")
@click.option(
    "--source",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Your llvm-project tree. Without it, Debian's source package is built.",
)
@click.option("--name", help="The toolchain's name. By itself, it repeats the last build of that name.")
@click.option(
    "--native",
    metavar="build|packaged|DIR",
    help="The peer for --source: build it too (the default), use Debian's, or use your own build folder.",
)
@click.option("--mlir", type=releases.release_number, metavar="N|latest|main", help="The release of Debian's source.")
@click.option("--slim/--stock", default=None, help="Only some dialects and passes (the default), or all.")
@click.option("--dialects", multiple=True, metavar="LIST", help="Those of a slim build, such as default,math.")
@click.option("--passes", multiple=True, metavar="LIST", help="Those of a slim build, such as default,inline.")
@click.option("--test-dialect", is_flag=True, help="Add MLIR's test dialect and passes. It implies --stock.")
@click.option("--assertions", is_flag=True, help="Turn assertions on, as LLVM's bots do.")
@click.option("--llvm-tools", is_flag=True, help="Add opt and llc, with a back end for each of endiff's targets.")
@click.option("-D", "options", multiple=True, metavar="NAME=VALUE", help="An option for CMake.")
@click.option("--runtime", type=click.Choice(["local", "docker"]), help="Where the compiler runs.")
@click.option("-j", "--jobs", type=click.IntRange(min=1), help="Compilers at a time (default: one a core).")
@click.option(
    "--priority",
    type=click.Choice(["low", "normal"]),
    default="low",
    help="Of a local build: low (the default) gives way to all other work.",
)
@flags.add_shared("config")
def build(jobs: int | None, priority: str, config: Path | None, **asked: Any) -> None:
    """Build mlir-opt and mlir-translate for a host. Run it again to resume, or to rebuild what changed."""
    from endiff.config.project import load_config
    from endiff.toolchains.built.cmake import BuildPace
    from endiff.toolchains.built.request import remember
    from endiff.toolchains.debian.trees import open_debian

    settings = load_config(config)
    request = _recall_request(asked) or _request(settings.mlir, settings.runtime, **asked)
    with open_debian(settings.mirror, repositories=settings.repositories) as debian:
        with debian.store.writing():
            remember(request)
        if request.runtime == "docker":
            from endiff.toolchains.built.docker import build_in_docker

            results = build_in_docker(debian, request, settings.base_image, settings.mirror)
        else:
            from endiff.toolchains.built.llvm import build_locally

            results = build_locally(debian, request, BuildPace(jobs, low_priority=priority == "low"))
        mlir = request.mlir
        for built in results:
            mlir = built.mlir
            click.echo(f"{built.name} for {built.host} is ready: MLIR {built.version}, {built.origin}")
    hosts = "".join(f" --host {host}" for host in dict.fromkeys(("native", *request.hosts)))
    release = f" --mlir {mlir}" if mlir != settings.mlir and mlir in releases.PACKAGED else ""  # for the other hosts
    click.echo(f"Use it with: endiff check --toolchain {request.name}{release}{hosts}")


def _recall_request(asked: dict[str, Any]) -> "BuildRequest | None":
    from endiff.toolchains.built.registry import check_name
    from endiff.toolchains.built.request import recall

    context = click.get_current_context()
    typed = {key for key in asked if context.get_parameter_source(key) != ParameterSource.DEFAULT}
    return recall(check_name(asked["name"])) if typed == {"name"} else None


def _request(
    usual_mlir: int,
    usual_runtime: Literal["local", "docker"],
    *,
    hosts: tuple[str, ...],
    source: Path | None,
    name: str | None,
    native: str | None,
    mlir: int | None,
    slim: bool | None,
    test_dialect: bool,
    assertions: bool,
    llvm_tools: bool,
    dialects: tuple[str, ...],
    passes: tuple[str, ...],
    options: tuple[str, ...],
    runtime: Literal["local", "docker"] | None,
) -> "BuildRequest":
    from endiff.toolchains.built.registry import check_name
    from endiff.toolchains.built.request import BUILD, PACKAGED, BuildRequest, recall
    from endiff.toolchains.built.source import checkout_root

    own_build = native not in (None, BUILD, PACKAGED)
    stock = slim is False or test_dialect
    real_hosts = tuple(dict.fromkeys(platforms.host_named(host).name for host in hosts))
    for wrong, problem in (
        (not hosts, "name a host to build for, such as --host sparc64"),
        (native and not source, "--native needs --source"),
        (own_build and not Path(native or "").is_dir(), f"--native: '{native}' is not build, packaged or a folder"),
        (own_build and platforms.native().name in real_hosts, "--native DIR takes the place of --host native"),
        (mlir and source, "--mlir chooses among Debian's sources, so it cannot go with --source"),
        (slim and test_dialect, "the test passes need nearly all of MLIR, so --test-dialect cannot go with --slim"),
        (stock and (dialects or passes), "the stock tools have every dialect and pass; drop --dialects and --passes"),
        (source and runtime == "docker", "--source builds only with --runtime local"),
    ):  # fmt: skip
        if wrong:
            raise UsageError(problem)
    for option in options:
        if not re.match(r"[\w.+-]+(:\w+)?=", option):
            raise UsageError(f"-D {option}: expected NAME=VALUE")

    root = checkout_root(source) if source else None
    if name is None and root:
        name = re.sub(r"[^\w.+-]+", "-", root.name, flags=re.ASCII).strip("-._+")[:64] or "source"
        if (earlier := recall(name)) and earlier.source != str(root):
            raise UsageError(
                f"the toolchain '{name}' is built from {earlier.source or 'another source'}",
                "Choose a name with --name.",
            )
    return BuildRequest(
        name=check_name(f"llvm-{mlir or usual_mlir}" if name is None else name),
        hosts=real_hosts,
        mlir=mlir or usual_mlir,
        source=str(root or ""),
        native=str(Path(native or "").resolve()) if own_build else native or BUILD,
        slim=not stock,
        test_dialect=test_dialect,
        assertions=assertions,
        llvm_tools=llvm_tools,
        dialects=_names(dialects),
        passes=_names(passes),
        options=tuple(f"-D{option}" for option in options),
        runtime="local" if source else runtime or usual_runtime,
    )


def _names(lists: tuple[str, ...]) -> str:
    names = [name.lstrip("-") for text in lists for name in re.findall(r"[^,\s]+", text)]
    for name in names:
        if not re.fullmatch(r"[\w.-]+", name):
            raise UsageError(f"'{name}' is not the name of a dialect or a pass")
    return ",".join(dict.fromkeys(names)) or "default"


COMMANDS: list[click.Command] = [build, toolchain]
