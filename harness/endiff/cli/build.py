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
    from endiff.config.project import Config
    from endiff.toolchains.built.request import BuildRequest


@click.command()
@click.option("--host", "hosts", multiple=True, metavar="HOST", help="Build for this host, such as sparc64.")
@click.option(
    "--source",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Your llvm-project tree. Without it, Debian's source package is built.",
)
@click.option("--pinned", is_flag=True, help="Build what the projects in endiff.yaml link of its `llvm-pin`.")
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
    from endiff.toolchains.built.registry import check_name
    from endiff.toolchains.built.request import recall, remember
    from endiff.toolchains.debian.trees import open_debian

    settings = load_config(config)
    typed = {key for key in asked if click.get_current_context().get_parameter_source(key) != ParameterSource.DEFAULT}
    if asked.pop("pinned"):
        request = _pinned_request(settings, asked, typed)
    else:
        recalled = recall(check_name(asked["name"])) if typed == {"name"} else None
        request = recalled or _request(settings.mlir, settings.runtime, **asked)
    if request.pin and not settings.projects:
        raise UsageError("endiff.yaml has no `projects`, which say what to build of the pinned LLVM")
    pace = BuildPace(jobs, low_priority=priority == "low")
    with open_debian(settings.mirror, repositories=settings.repositories) as debian:
        with debian.store.writing():
            remember(request)
        if request.runtime == "docker":
            from endiff.toolchains.built.docker import build_in_docker

            results = build_in_docker(debian, request, settings.base_image, settings.mirror)
        elif request.pin:
            from endiff.toolchains.built.pinned_build import build_pinned

            results = build_pinned(debian, request, settings.projects, pace)
        else:
            from endiff.toolchains.built.llvm import build_locally

            results = build_locally(debian, request, pace)
        mlir = request.mlir
        for built in results:
            mlir = built.mlir
            click.echo(f"{built.name} for {built.host} is ready: MLIR {built.version}, {built.origin}")
    if request.pin:
        click.echo(
            f"`endiff check` and `endiff gate` now use it. To share it: endiff toolchain export {request.name} FILE"
        )
        return
    hosts = "".join(f" --host {host}" for host in dict.fromkeys(("native", *request.hosts)))
    release = f" --mlir {mlir}" if mlir != settings.mlir and mlir in releases.PACKAGED else ""  # for the other hosts
    click.echo(f"Use it with: endiff check --toolchain {request.name}{release}{hosts}")


def _pinned_request(settings: "Config", asked: dict[str, Any], typed: set[str]) -> "BuildRequest":
    """With no other flag, it is the last request for that commit."""
    from endiff.launch.local import LocalLauncher
    from endiff.toolchains.built.own_build import find_llvm_build, find_source
    from endiff.toolchains.built.pin import read_pin, toolchain_name
    from endiff.toolchains.built.request import BUILD, PACKAGED, recall

    if not settings.llvm_pin:
        raise UsageError("endiff.yaml has no `llvm-pin`", "Name LLVM's submodule there, or the file with its commit.")
    if typed & {"name", "mlir"} or asked["runtime"] == "docker":
        raise UsageError("--pinned builds the pin's commit on this machine: drop --name, --mlir and --runtime")
    with LocalLauncher() as launcher:
        commit = read_pin(launcher, settings.llvm_pin)
    name = toolchain_name(commit)
    if typed == {"pinned"} and (earlier := recall(name)) and earlier.pin and earlier.source:
        return earlier
    source, own = asked["source"], asked["native"]
    if own not in (None, BUILD, PACKAGED) and Path(own).is_dir():
        own = str(find_llvm_build(Path(own)))
        source = source or find_source(Path(own))
    if not source and (settings.llvm_pin / ".git").exists():
        source = settings.llvm_pin
    hosts = asked["hosts"] or tuple(host for host in settings.hosts or ["s390x"] if host != platforms.native().name)
    given = {"name": name, "hosts": hosts, "source": source, "native": own, "runtime": "local"}
    return _request(settings.mlir, "local", **{**asked, **given}, pin=commit)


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
    pin: str = "",
) -> "BuildRequest":
    from endiff.toolchains.built.registry import check_name
    from endiff.toolchains.built.request import BUILD, PACKAGED, BuildRequest, recall
    from endiff.toolchains.built.source import checkout_root

    own_build = native not in (None, BUILD, PACKAGED)
    stock = slim is False or test_dialect
    real_hosts = tuple(dict.fromkeys(platforms.host_named(host).name for host in hosts))
    for wrong, problem in (
        (not hosts, "name a host to build for, such as --host sparc64"),
        (native and not source and not pin, "--native needs --source"),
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
        pin=pin,
    )


def _names(lists: tuple[str, ...]) -> str:
    names = [name.lstrip("-") for text in lists for name in re.findall(r"[^,\s]+", text)]
    for name in names:
        if not re.fullmatch(r"[\w.-]+", name):
            raise UsageError(f"'{name}' is not the name of a dialect or a pass")
    return ",".join(dict.fromkeys(names)) or "default"


COMMANDS: list[click.Command] = [build, toolchain]
