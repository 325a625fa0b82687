"""The example project: a dialect, a driver and a plugin, built for both hosts."""

import shutil

from processes import run_endiff
from projects import TOP


def test_it_builds_for_both_hosts_and_its_fault_is_caught(project):
    shutil.copytree(TOP / "examples/lookup-table", project.folder, dirs_exist_ok=True)
    run = project.check()
    verdicts = {(cell["case"], cell["hosts"][0] == "s390x"): cell["verdict"] for cell in run.cells}
    assert run.status == 1, run.out + run.err
    assert [key for key, verdict in verdicts.items() if verdict != "pass"] == [
        ("test/fast-copy.mlir", True),
        ("test/plugin.mlir", True),
    ]
    assert {each["kind"] for cell in run.cells for each in cell["findings"]} == {"byte-swap"}

    source = project.folder / "lib/Lower.cpp"
    source.write_text("#error not yet\n" + source.read_text())
    broken = project.check()
    assert broken.status == 3
    assert "error: not yet" in broken.out + broken.err
    listed = run_endiff("toolchain", "list").stdout
    assert "lookup-table" in listed
