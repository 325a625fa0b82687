"""A first `endiff.yaml`, from what a folder holds."""

import os
import re
from pathlib import Path

import yaml

from endiff.errors import UsageError

_EXECUTABLE = re.compile(r"add_(?:llvm_|mlir_|onnx_mlir_)?(?:executable|tool)\(\s*([\w-]+-(?:opt|translate))\b")
_NOT_OURS = ("third_party", "third-party", "externals", "node_modules")


def starting_config(top: Path) -> str:
    if (top / "llvm/CMakeLists.txt").is_file() and (top / "mlir/test").is_dir():
        return (
            "fixtures: [mlir/test]\n"
            "# Debian's tools run until you build your own: endiff build --source . --host s390x --name mine\n"
            "# toolchains: [mine]\n"
        )
    suites, holding, cmake = [], [], ""
    for folder, children, names in os.walk(top):
        if "CMakeCache.txt" in names or "pyvenv.cfg" in names:
            children.clear()
            continue
        children[:] = sorted(name for name in children if not name.startswith(".") and name not in _NOT_OURS)
        here = Path(folder).relative_to(top)
        suites += [here] * any(name.startswith("lit.cfg") for name in names)
        holding += [here] * any(name.endswith((".mlir", ".mlirbc")) for name in names)
        if "CMakeLists.txt" in names:
            cmake += (top / here / "CMakeLists.txt").read_text(errors="replace")
    if not holding:
        raise UsageError("there is no .mlir file in this folder or below", "Run this at the top of your project.")
    chosen = [suite for suite in suites if any(each.is_relative_to(suite) for each in holding)] or holding
    outermost = [str(each) for each in chosen if not any(other in each.parents for other in chosen)]
    settings: dict[str, object] = {"fixtures": outermost, "hosts": ["native", "s390x"]}
    tools = sorted(set(_EXECUTABLE.findall(cmake)))
    if tools and re.search(r"find_package\(\s*MLIR\b", cmake) and (top / "CMakeLists.txt").is_file():
        settings["projects"] = {"project": {"source": ".", "tools": tools}}
    text = yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, allow_unicode=True)
    return text + "# targets: [x86_64, sparc]  # carry LLVM IR on to object files, and judge their bytes\n"
