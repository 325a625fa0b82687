"""What a stock toolchain holds, by the names that RUN lines use."""

from collections.abc import Callable, Mapping

from endiff.config.tools import MLIR_TOOLS
from endiff.launch.command import Program
from endiff.releases import RUNNERS

LLVM_TOOLS = ("llc", "opt", "llvm-as", "llvm-dis")
# Not every release has these. mlir-reduce is left out because it starts scripts that a test names.
SMALL_TOOLS = (
    "mlir-transform-opt", "mlir-query", "mlir-rewrite", "mlir-tblgen", "mlir-pdll",
    "mlir-linalg-ods-yaml-gen", "mlir-irdl-to-cpp", "tblgen-to-irdl", "llvm-strings", "yaml2obj",
)  # fmt: skip
# The rest of Debian's llvm-N that only reads and writes files. What starts programs or uses the network is left out.
FILE_TOOLS = (
    "llvm-addr2line", "llvm-ar", "llvm-bcanalyzer", "llvm-bitcode-strip", "llvm-cat", "llvm-cfi-verify", "llvm-cgdata",
    "llvm-ctxprof-util", "llvm-cvtres", "llvm-cxxdump", "llvm-cxxfilt", "llvm-cxxmap", "llvm-debuginfo-analyzer",
    "llvm-diff", "llvm-dlltool", "llvm-dwarfdump", "llvm-dwarfutil", "llvm-dwp", "llvm-extract", "llvm-gsymutil",
    "llvm-ifs", "llvm-install-name-tool", "llvm-lib", "llvm-libtool-darwin", "llvm-link", "llvm-lipo", "llvm-lto",
    "llvm-lto2", "llvm-mc", "llvm-mca", "llvm-ml", "llvm-modextract", "llvm-mt", "llvm-nm", "llvm-objcopy",
    "llvm-objdump", "llvm-offload-binary", "llvm-opt-report", "llvm-otool", "llvm-pdbutil", "llvm-profdata",
    "llvm-ranlib", "llvm-readelf", "llvm-readobj", "llvm-readtapi", "llvm-remarkutil", "llvm-sim", "llvm-size",
    "llvm-split", "llvm-stress", "llvm-strip", "llvm-symbolizer", "llvm-tblgen", "llvm-tli-checker", "llvm-undname",
    "llvm-xray", "obj2yaml", "sanstats", "verify-uselistorder",
)  # fmt: skip
HOST_TOOLS = (*MLIR_TOOLS, *LLVM_TOOLS, *RUNNERS, *SMALL_TOOLS, *FILE_TOOLS)
# These read nothing before their options, so a warm process may start each command from that point.
PARSE_FIRST = (*MLIR_TOOLS, "opt", "llc")
TEST_TOOLS = ("FileCheck", "split-file", "count")  # they only read text, so only this machine's are kept

# `%mlir_runner_utils` is the path of libmlir_runner_utils.so, as in upstream's mlir/test/lit.cfg.py.
RUNNER_LIBRARIES = (
    "mlir_runner_utils", "mlir_c_runner_utils", "mlir_async_runtime", "mlir_float16_utils", "mlir_apfloat_wrappers",
)  # fmt: skip
LIBRARY_FOLDERS = ("mlir_lib_dir", "llvm_lib_dir", "shlibdir")
SUBSTITUTIONS = (*RUNNER_LIBRARIES, *LIBRARY_FOLDERS)


def with_both_runners(tools: Mapping[str, Program]) -> dict[str, Program]:
    """A test that was written for another release finds the runner too."""
    runner = next((tools[name] for name in RUNNERS if name in tools), None)
    return {**dict.fromkeys(RUNNERS, runner), **tools} if runner else dict(tools)


def library_substitutions(folder: str, is_there: Callable[[str], bool]) -> dict[str, str]:
    paths = {name: f"{folder}/lib{name}.so" for name in RUNNER_LIBRARIES}
    return {**dict.fromkeys(LIBRARY_FOLDERS, folder), **{name: path for name, path in paths.items() if is_there(path)}}
