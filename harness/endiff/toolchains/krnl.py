"""Build the Krnl model, a pass plugin, for one host's stock `mlir-opt`."""

import os
from collections.abc import Mapping
from pathlib import Path

from endiff.digests import digest_of, file_digest
from endiff.errors import ToolchainError
from endiff.places import find_bundled
from endiff.platforms import Platform
from endiff.progress import step
from endiff.releases import Feature, has
from endiff.toolchains.assemble import ToolSources
from endiff.toolchains.debian.versions import snapshot
from endiff.toolchains.files import ask_once, capture
from endiff.toolchains.model import Toolchain
from endiff.toolchains.runtime import Runtime
from endiff.toolchains.store import Store

FLAGS = ("-std=c++17", "-O0", "-DNDEBUG", "-w", "-fno-rtti", "-fPIC", "-shared", "-s")
LIBRARY = "krnl-model.so"
BUILD_SECONDS = 1800


def plugin_flags(sources: ToolSources, host: Platform, toolchain: Toolchain) -> tuple[str, ...] | None:
    """The plugin is built on Debian's headers. Any other `mlir-opt` must be that release, and load it."""
    driver = toolchain.tools.get("mlir-opt")
    if not driver or not host.debian:
        return None
    if toolchain.mlir != sources.settings.mlir or not has(toolchain.mlir, Feature.PLUGINS):
        return None
    stock = sources.runtime.stock(host)
    if stock.version != toolchain.version:
        return None
    version = snapshot(stock.packages.version) if stock.packages else stock.version
    flags = (f"--load-pass-plugin={_plugin(sources.debian.store, sources.runtime, host, version)}",)

    def loads() -> str:
        args = [*flags, "--pass-pipeline=builtin.module(krnl-model-lower)", os.devnull]
        return "yes" if capture(driver, args, sources.scratch)[0].status == 0 else ""

    is_stock = driver.digest == stock.tools["mlir-opt"].digest
    return flags if is_stock or ask_once(("loads", driver.digest, *flags), loads) else None


def _plugin(store: Store, runtime: Runtime, host: Platform, version: str) -> Path:
    """One release of Debian's tools takes the same plugin in either runtime, so both share it."""
    folder = find_bundled("containers") / "krnl-model"
    sources = {path.name: path for path in sorted(folder.glob("*")) if path.suffix in (".cpp", ".h")}
    if not sources:
        raise ToolchainError(f"the source of the Krnl model is missing from {folder}", "Install endiff again.")
    digest = digest_of(*FLAGS, *(f"{name} {file_digest(path)}" for name, path in sources.items()))

    def make(output: Path) -> Mapping[str, str]:
        with store.draft() as work:
            for name, path in sources.items():
                (work / name).write_bytes(path.read_bytes())
            compiler = runtime.plugin_compiler(host, [work, output])
            units = [str(work / name) for name in sources if name.endswith(".cpp")]
            args = [*FLAGS, f"-ffile-prefix-map={work}=.", *units, "-o", str(output / LIBRARY)]
            with step(f"Building the Krnl model for {host.name}"):
                ended, text = capture(compiler, args, work, BUILD_SECONDS)
                if ended.status:
                    raise ToolchainError(
                        f"cannot build the Krnl model for {host.name} and MLIR {version}:\n{text[:3000]}"
                    )
        return {}

    return store.install(f"krnl-model-{version}-{host.name}-{digest[:16]}", make).root / LIBRARY
