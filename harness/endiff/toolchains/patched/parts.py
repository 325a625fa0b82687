"""Which parts of an llvm-project tree go into the tools. Paths are from its top."""

MLIR_FOLDERS = ("mlir", "cmake", "third-party/unittest")
# Debian's LLVM is one shared library, so no file of these can be linked in front of it.
LLVM_FOLDERS = ("llvm/include", "llvm/lib", "llvm/cmake", "llvm/utils/TableGen", "llvm/tools")
FOLDERS = (*MLIR_FOLDERS, *LLVM_FOLDERS)
# From this release on, LLVM's support library includes these too.
BORROWED_SINCE, BORROWED = 21, ("libc/shared/", "libc/src/__support/", "third-party/siphash/")

# The programs that write sources during a build, and where the code is that decides what they write.
_TABLEGEN = ("mlir/include/mlir/TableGen/", "mlir/lib/TableGen/")
GENERATOR_SOURCES = {
    "llvm-tblgen": (),
    "mlir-tblgen": (*_TABLEGEN, "mlir/tools/mlir-tblgen/", "mlir/lib/Tools/mlir-tblgen/"),
    "mlir-pdll": (*_TABLEGEN, "mlir/tools/mlir-pdll/", "mlir/lib/Tools/PDLL/", "mlir/include/mlir/Tools/PDLL/"),
    "mlir-linalg-ods-yaml-gen": ("mlir/tools/mlir-linalg-ods-gen/",),
    "mlir-src-sharder": ("mlir/tools/mlir-src-sharder/",),
    "mlir-irdl-to-cpp": ("mlir/tools/mlir-irdl-to-cpp/", "mlir/lib/Target/IRDLToCpp/"),
}

_NEVER_BUILT = ("mlir/docs/", "mlir/utils/", "mlir/python/", "mlir/benchmark/", "mlir/examples/standalone/")
_BUILT_TESTS = ("mlir/test/lib/", "mlir/test/CAPI/")
_NO_SOURCE = (".md", ".rst", ".py", ".pyc", ".orig", ".rej", ".bak", ".o", "~", "#")
_C_FAMILY = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc", ".def")
_UNITS = (".c", ".cc", ".cpp", ".cxx")


def is_of_llvm(path: str) -> bool:
    return path.startswith("llvm/")


def is_cmake(path: str) -> bool:
    return path.endswith(("CMakeLists.txt", ".cmake", ".in"))


def is_c_family(path: str) -> bool:
    return path.endswith(_C_FAMILY)


def is_unit(path: str) -> bool:
    """Whether a compiler is given the file, as against including it."""
    return path.endswith(_UNITS)


def is_code(path: str) -> bool:
    """Whether a build may read the file. When in doubt, it may."""
    if path.endswith(_NO_SOURCE) or path.startswith(_NEVER_BUILT):
        return False
    if path.startswith("mlir/test/"):
        return path.startswith(_BUILT_TESTS) or path.endswith("CMakeLists.txt")
    return True
