"""JUnit XML. Only `pass` is a success: `known`, `blind` and `skipped` are skips that say which they are."""

from xml.etree import ElementTree

from endiff.judge.result import Cell, Report, Verdict
from endiff.report import summary, words


def to_junit(report: Report) -> str:
    suite = ElementTree.Element("testsuite", name="endiff")
    for cell in report.cells:
        file, _, name = words.visible(cell.id).rpartition("::")
        # Jenkins's schema allows no `file` or `line` here, so those stand in the text of a failure.
        case = ElementTree.SubElement(suite, "testcase", classname=file, name=name)
        if tag := _outcome(cell):
            outcome = ElementTree.SubElement(case, tag, type=str(cell.verdict), message=words.headline(cell))
            outcome.text = words.describe_cell(cell)
    if report.exit_status and not any(map(words.is_problem, report.cells)):
        case = ElementTree.SubElement(suite, "testcase", classname="endiff", name="something is judged")
        conclusion = summary.conclusion(report)
        ElementTree.SubElement(case, "error", message=conclusion).text = conclusion  # GitLab shows only the text
    suite.set("tests", str(len(suite)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _outcome(cell: Cell) -> str:
    if cell.fails_run:
        return "failure"
    return {Verdict.PASS: "", Verdict.ERROR: "error"}.get(cell.verdict, "skipped")
