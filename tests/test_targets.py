"""`check` for people who cross-compile: targets, CPUs and object files, on the real tools."""

from projects import NATIVE, TRANSLATE

ODD_GLOBALS = r"""
llvm.mlir.global available_externally constant @elsewhere(70000 : i32) : i32
llvm.mlir.global private constant @note(70001 : i32) {section = "llvm.metadata"} : i32
llvm.mlir.global constant @"\01verbatim"(70002 : i32) : i32
llvm.mlir.global private constant @"\01hidden"(70003 : i32) : i32
llvm.mlir.global internal constant @".Llabel"(70004 : i32) : i32
llvm.mlir.global linkonce_odr constant @once(70005 : i32) : i32
"""


def test_globals_that_leave_no_symbol_of_their_name_are_no_error(project):
    project.write("odd.mlir", TRANSLATE + ODD_GLOBALS)
    cell = project.check("odd.mlir", "--host", NATIVE, "--target", "s390x").on(NATIVE)
    assert cell["verdict"] == "pass"
    assert {note.split(": ")[0] for note in cell["unjudged"]} == {"@elsewhere", "@note", "@.Llabel"}
