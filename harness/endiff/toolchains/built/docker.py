"""Build the tools with containers/builder.Dockerfile, and take the toolchain out of the image."""

import re
from collections.abc import Iterator
from pathlib import Path

from endiff import releases
from endiff.errors import ToolchainError, UsageError
from endiff.launch.docker_daemon import DockerDaemon, asking
from endiff.platforms import HOSTS
from endiff.progress import say, step
from endiff.toolchains.built.archive import import_toolchain
from endiff.toolchains.built.cmake import occupied
from endiff.toolchains.built.log import LOG, BuildOutput
from endiff.toolchains.built.registry import BuiltToolchain, work_folder
from endiff.toolchains.built.request import BuildRequest
from endiff.toolchains.containers.base import base_image
from endiff.toolchains.containers.context import apt_arguments, build_context
from endiff.toolchains.debian.mirror import SUITE
from endiff.toolchains.debian.trees import Debian


def build_in_docker(
    debian: Debian, request: BuildRequest, base: str | None, mirror: str | None
) -> Iterator[BuiltToolchain]:
    """Each host's toolchain, as it is finished. Docker's layers are what an interrupted build resumes from."""
    if any(HOSTS[host].order != "big" for host in request.hosts):
        raise UsageError("the builder image makes tools only for big-endian hosts", "Use --runtime local.")
    if spaced := [option for option in request.options if re.search(r"\s", option)]:
        raise UsageError(f"the builder image takes no option with a space: {spaced[0]}", "Use --runtime local.")
    if request.mlir not in (offered := [each for each in releases.PACKAGED if SUITE in releases.suites(each)]):
        raise UsageError(
            f"the builder image has the source of MLIR {' and '.join(map(str, offered))}, and not of {request.mlir}",
            "Build with --runtime local. Those tools then serve either runtime.",
        )
    daemon = DockerDaemon(debian.launcher.require_open)
    arguments = {
        **apt_arguments(debian.store, mirror),
        "BASE": base or base_image(daemon, debian),
        "MLIR": str(request.mlir),
        "SLIM": "ON" if request.slim else "OFF",
        "DIALECTS": request.dialects,
        "PASSES": request.passes,
        "CMAKE_OPTIONS": " ".join(request.cmake_options()),
    }
    for host in request.hosts:
        folder, title = work_folder(request.name) / host, f"MLIR {request.mlir} for {host}"
        tag = f"endiff-builder:{host}-{request.name.replace('+', '_')}"
        with occupied(debian.store, folder, title), debian.store.writing(), debian.store.draft() as draft:
            with build_context(debian.store) as context:
                _build_image(daemon, tag, context, {**arguments, "HOST": host}, f"Building {title}", folder / LOG)
            _copy_toolchain(daemon, tag, draft / "toolchain.tar")
            yield from import_toolchain(debian.store, draft / "toolchain.tar", request.name, overwrite=True)


def _build_image(
    daemon: DockerDaemon, tag: str, context: Path, arguments: dict[str, str], title: str, log: Path
) -> None:
    say(f"the log is {log}")
    with log.open("w", buffering=1) as record, step(title) as report:
        layer = ""
        output = BuildOutput(lambda note, done=0, total=None: report(f"{layer}: {note}", done, total))

        def follow(line: str) -> None:
            nonlocal layer
            record.write(f"{line}\n")
            if found := re.match(r"Step (\d+)/(\d+) : ", line):
                report(layer := f"layer {found[1]} of {found[2]}")
            else:
                output(line)

        try:
            daemon.build(tag, context, context / "builder.Dockerfile", None, arguments, follow)
        except ToolchainError as error:
            daemon.require_open()
            record.write(f"{error}\n")
            if not output.saw_error:
                raise ToolchainError(error.message, f"The whole log is {log}") from None
            raise output.failure(title, log) from None


def _copy_toolchain(daemon: DockerDaemon, tag: str, file: Path) -> None:
    with asking(f"copy the toolchain out of {tag}"):
        container = daemon.api.create_container(tag, network_disabled=True)
    try:
        with asking(f"copy the toolchain out of {tag}"):
            chunks, _ = daemon.api.get_archive(container, "/toolchain")
        with file.open("wb") as tar:
            tar.writelines(chunks)
    finally:
        with asking("remove a container"):
            daemon.api.remove_container(container, force=True)
