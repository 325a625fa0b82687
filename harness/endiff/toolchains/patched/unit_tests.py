"""The program of one googletest source."""

import re
from dataclasses import replace

from endiff.errors import UsageError
from endiff.places import find_bundled
from endiff.toolchains.patched.host_build import HostBuild

LIFT_SKIPS = "ENDIFF_LIFT_SKIPS"  # a variable, with which a unit test runs past its GTEST_SKIP
ANY_UNIT_TEST = "mlir/unittests/Bytecode/BytecodeTest.cpp"  # a test from outside the tree is built in this one's place

_SKIPS = find_bundled("containers") / "cross/skips"
ANY_TEST = re.compile(r"^[ \t]*(?:TYPED_)?TEST(?:_[FP])?\s*\(", re.MULTILINE)


def add_unit_test(build: HostBuild, file: str) -> str:
    """Gives the name of a program with that file's tests alone. The others of its folder take minutes to compile."""
    commands = build.commands
    own = [name for name, compilation in commands.objects.items() if compilation.source == file]
    link = next((link for link, words in commands.links.items() if own and own[0] in words), None)
    if link is None:
        raise UsageError(f"no CMakeLists.txt of the tree builds {file}", "Add it to the `add_mlir_unittest` beside it.")
    compilation = commands.objects[own[0]]
    if str(_SKIPS) not in compilation.words:
        flags = ("-iquote", str(_SKIPS), "-include", "gtest/gtest.h")
        commands.objects[own[0]] = replace(compilation, words=(*compilation.words, *flags))

    def has_other_tests(word: str) -> bool:
        is_other = word in commands.objects and word != own[0]
        return is_other and bool(
            ANY_TEST.search(build.source.read(commands.objects[word].source).decode(errors="replace"))
        )

    words = [word for word in commands.links[link] if not has_other_tests(word)]
    if file == ANY_UNIT_TEST:
        words += [word for word in commands.links["bin/mlir-opt"] if word in commands.archives]
    commands.links[f"{link}-{own[0]}"] = tuple(words)
    return f"{link}-{own[0]}"
