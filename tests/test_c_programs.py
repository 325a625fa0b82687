"""RUN lines that compile a C program and run it, and those that edit object files."""

from pathlib import Path

from test_lit_suites import lit_test

MAIN = """
#include <stdio.h>
extern const int table[2];
int main(void) { printf("first %d\\n", FIRST); }
"""
TO_OBJECT = "mlir-translate --mlir-to-llvmir %s | llc --relocation-model=pic -filetype=obj > %t"
TABLE = "llvm.mlir.global constant @table(dense<[7, 70000]> : tensor<2xi32>) : !llvm.array<2 x i32>\n"


def compiled(first, check):
    lines = [TO_OBJECT, f"clang -c '-DFIRST={first}' %S/main.c", "clang main.o %t -o a.out", "./a.out | FileCheck %s"]
    return lit_test(lines, f"{TABLE}// CHECK: {check}\n")


def verdicts(run, word):
    found = {}
    for cell in run.cells:
        if word in cell["run_line"]:
            found.setdefault(Path(cell["case"]).stem, []).append(cell["verdict"])
    return found


def test_a_c_program_is_compiled_and_run_on_each_host(project):
    project.write("main.c", MAIN)
    project.write("right.mlir", compiled("table[1]", "first 70000"))
    project.write("checked.mlir", compiled("*(char *)table", "first 7"))
    project.write("unchecked.mlir", compiled("*(char *)table", "first"))
    in_a_folder = [TO_OBJECT, "mkdir %t.d && cd %t.d", "cc -DFIRST=table[0] %S/main.c %t -o %t.exe && %t.exe"]
    project.write("folder.mlir", lit_test(in_a_folder, TABLE))
    with_ir = "mlir-translate --mlir-to-llvmir %s {} -DFIRST=table[1] %S/main.c -o %t.exe && %t.exe | FileCheck %s"
    for name, way in {"file": "-o %t.ll && clang %t.ll", "pipe": "| clang -x ir -"}.items():
        project.write(f"{name}.mlir", lit_test([with_ir.format(way)], f"{TABLE}// CHECK: 70000"))
    run = project.check(".")
    assert verdicts(run, "qemu") == {
        "file": ["pass", "pass"],
        "pipe": ["pass", "pass"],
        "right": ["pass", "pass"],
        "checked": ["differs", "differs"],
        "unchecked": ["differs", "differs"],
        "folder": ["pass", "pass"],
    }, run.out


def test_a_file_that_a_tool_edits_in_place_is_read_afterwards(project):
    compile_it = "mlir-translate --mlir-to-llvmir %s | llc -mtriple=s390x-linux -filetype=obj -o %t.o"
    rename = "llvm-objcopy --redefine-sym table=weights %t.o"
    project.write("a.mlir", lit_test([compile_it, rename, "llvm-nm %t.o | grep weights | llvm-cxxfilt"], TABLE))
    theirs = project.write("Inputs/theirs.o", "not to be touched")
    project.write("b.mlir", lit_test(["llvm-strip %S/Inputs/theirs.o"], TABLE))
    run = project.check(".")
    assert verdicts(run, "llvm-nm") == {"a": ["pass", "pass"]}, run.out
    assert "outside its scratch folder" in run.cells[-1]["reason"]
    assert theirs.read_text() == "not to be touched"
