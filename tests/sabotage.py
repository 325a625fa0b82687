"""Plant one change in a big-endian host's evidence from a real run. The cell must fail, or list its excuse."""

import random
import re
from collections import Counter
from dataclasses import dataclass, field, replace

from endiff.api import open_endiff
from endiff.cases.model import Kind
from endiff.check.selection import Selection
from endiff.errors import EndiffError
from endiff.options import Options
from endiff.run.artifacts import small
from endiff.run.case_runs import CaseRuns
from endiff.run.engine import open_engine
from endiff.run.inputs import folders_read
from endiff.run.traces import Tracer

BINARY_MAGICS = (b"ML\xefR", b"BC\xc0\xde")
VALUE = rb"[%^][\w$.-]+"
FLOAT = rb"-?\d+\.\d*(?:[eE][-+]?\d+)?"


def _replaced(pattern, make):
    """A change to one match of the pattern. It gives the new text and the place, or None if nothing matches."""

    def change(text, chance):
        found = list(re.finditer(pattern, text, re.MULTILINE))
        if not found:
            return None
        match = chance.choice(found)
        return text[: match.start()] + make(match[0], chance) + text[match.end() :], match.start()

    return change


def _other_digit(digit, chance):
    return chance.choice([b"%d" % each for each in range(10) if b"%d" % each != digit])


def _other_hex(word, chance):
    at = chance.randrange(2, len(word))
    return word[:at] + (b"1" if word[at : at + 1] == b"0" else b"0") + word[at + 1 :]


def _another_of(pattern, reach=2000):
    """A change of one match into another that stands near it."""

    def change(text, chance):
        found = list(re.finditer(pattern, text, re.MULTILINE))
        match = chance.choice(found) if found else None
        others = sorted({each[0] for each in found if abs(each.start() - match.start()) < reach} - {match and match[0]})
        return others and (text[: match.start()] + chance.choice(others) + text[match.end() :], match.start())

    return change


TEXT_CHANGES = {
    "an operand": _another_of(rb"%[\w$.-]++(?!(?::\d+)? = )", reach=400),
    "a value's name": _replaced(VALUE, lambda name, _: name + b"x"),
    "a successor": _another_of(rb"\^bb\d+"),
    "exchanged operands": _replaced(rb"%[\w#]+, %[\w#]+", lambda pair, _: b", ".join(pair.split(b", ")[::-1])),
    "an operation's name": _another_of(rb"\b[a-z_]+\.[A-Za-z][\w.]+|(?<== )[a-z]+(?= )"),
    "a symbol": _another_of(rb"@[\w.$]+"),
    "a type": _another_of(rb"\b(?:[su]?i\d+|b?f\d+|index|float|double)\b"),
    "a sign": _replaced(rb"(?<=[ \[<(])-?(?=\d)", lambda sign, _: b"" if sign else b"-"),
    "a word": _replaced(rb"\b[A-Za-z_]{2,}\b", lambda word, _: word + b"s"),
    "a digit": _replaced(rb"\d", _other_digit),
    "a hex word": _replaced(rb"0x[0-9A-Fa-f]{2,}", _other_hex),
    "a count": _replaced(rb"(?<=[<\[x])\d+(?= ?x)", lambda count, _: b"%d" % (int(count) + 1)),
    "a dropped line": _replaced(rb"^.*\S.*\n", lambda line, _: b""),
    "an added line": _replaced(rb"^.*\S.*\n", lambda line, _: line + line),
    "a dropped constant": _replaced(rb", (?:i\d+ )?-?\d+(?=[,\]>])", lambda element, _: b""),
    "an added constant": _replaced(rb", (?:i\d+ )?-?\d+(?=[,\]>])", lambda element, _: element + element),
}


def _flipped(data, chance):
    at = chance.randrange(len(data))
    return data[:at] + bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1 :], at


@dataclass
class Planted:
    what: str
    done: object
    before: bytes = b""
    at: int = 0
    after: bytes = b""

    @property
    def line(self):
        start, end = self.before.rfind(b"\n", 0, self.at) + 1, self.before.find(b"\n", self.at)
        return self.before[start : end if end >= 0 else None], self.at - start

    def within(self, pattern):
        line, column = self.line
        return any(match.start() <= column < match.end() for match in re.finditer(pattern, line))


def _in_content(artifact, chance, put):
    """`put` gives the step's record with the changed artifact in the place of this one."""
    data = artifact.read()
    if not data or data.startswith(BINARY_MAGICS):
        return None
    what = "a byte" if b"\0" in data else chance.choice(list(TEXT_CHANGES))
    changed = TEXT_CHANGES.get(what, _flipped)(data, chance)
    if not changed or changed[0] == data:
        return None
    return Planted(what, put(small(changed[0])), data, changed[1], changed[0])


def _in_output(done, chance):
    if done.step.kind in (Kind.COMPILE, Kind.LINK, Kind.RUN):  # the same tool does these for every host
        return None
    if shown := done.prints.get(done.output.digest):

        def put(new):
            return replace(done, prints={done.output.digest: replace(shown, stdout=new)})

        return _in_content(shown.stdout, chance, put)
    files = {name: file for name, file in done.result.files.items() if file is not done.output}
    return _in_content(
        done.output, chance, lambda new: replace(done, output=new, result=replace(done.result, files=files))
    )


def _in_diagnostics(done, chance):
    def put(new):
        return replace(done, result=replace(done.result, stderr=new))

    return _in_content(done.result.stderr, chance, put) or Planted(
        "an added diagnostic", put(small(done.result.stderr.read() + b"note: 7\n"))
    )


def _in_side_file(done, chance):
    def put(name, new):
        return replace(done, result=replace(done.result, files={**done.result.files, name: new}))

    names = sorted(name for name, file in done.result.files.items() if file is not done.output and file.size)
    if done.step.kind in (Kind.COMPILE, Kind.LINK):
        return None
    if not names:
        return Planted("an added file", put("weights.bin", small(b"\0\0\0\7")))
    name = chance.choice(names)
    data, at = _flipped(done.result.files[name].read(), chance)
    return Planted("a byte of a side file", put(name, small(data)), done.result.files[name].read(), at)


def _in_status(done, chance):
    status = chance.choice([each for each in (0, 1, 2, -6, -11) if each != done.result.status])
    return Planted("a status", replace(done, result=replace(done.result, status=status)))


PLACES = [_in_output] * 12 + [_in_diagnostics] * 2 + [_in_side_file, _in_status]


def _mean_the_same(api, *texts):
    """The real parser and printer say whether two modules differ in their names alone."""
    pipeline = "mlir-opt %s --allow-unregistered-dialect --split-input-file --mlir-print-op-generic"
    try:
        first, second = (api.run(text.decode(errors="replace"), pipeline).data for text in texts)
    except EndiffError:
        return False
    return first == second


def _is_unused(planted):
    """For a text that no tool reads back: the old name and the new stand nowhere else in the function."""
    start, end = planted.before.rfind(b"\n  }", 0, planted.at), planted.before.find(b"\n  }", planted.at)
    counts = [
        Counter(re.findall(VALUE, text[max(start, 0) : end if end > 0 else None]))
        for text in (planted.before, planted.after)
    ]
    changed = (counts[0] - counts[1]) + (counts[1] - counts[0])
    return len(changed) == 2 and all(counts[0][name] + counts[1][name] == 1 for name in changed)


def excuse_for(planted, execution, sabotaged, number, api):
    """Words of the excuse that rightly leaves this change out, if one does. None of this uses the judge's own rules."""
    if planted.within(VALUE) and (_is_unused(planted) or _mean_the_same(api, planted.before, planted.after)):
        return "the names of values"
    if planted.within(rb"(?:/[^/\s:]+)+/"):
        return "the folders of"
    if planted.what == "a sign" and planted.within(rb"-?0(?![.\w])"):
        return "spellings of equal constants"
    if planted.what in ("a digit", "a hex word", "a sign") and planted.within(FLOAT + rb"|0x[0-9A-Fa-f]+|f0x\w+"):
        values = [
            [(each.value, each.indices) for each in Tracer().trace(run).stages[number].output.constants]
            for run in (execution, sabotaged)
        ]
        is_rounding = planted.within(FLOAT)
        is_padding = re.search(rb"\b(?:[su]?i(?:[1-7]|9|1[0-5]|65)|tf32|f[46]E\w+)\b|x(?:i[1-7]|tf32)>", planted.before)
        if values[0] == values[1] and (is_rounding or is_padding) and not planted.within(rb'"[^"]*\d\.\d[^"]*"'):
            return "spellings of equal constants"
    return None


@dataclass
class Tally:
    caught: Counter = field(default_factory=Counter)
    ignored: Counter = field(default_factory=Counter)
    survivors: list = field(default_factory=list)

    @property
    def places(self):
        return self.caught.total() + self.ignored.total() + len(self.survivors)


def _is_clean(runs_of_case):
    """Only there can a planted change be told from what is wrong already."""
    traces = [runs_of_case.tracer.trace(each) for each in runs_of_case.executions.values()]
    compared = all(trace.completed and trace.stages[-1].same_command for trace in traces)
    return compared and len(traces) > 1 and all(c.verdict in ("pass", "blind") for c in runs_of_case.cells().values())


def _try_one(runs_of_case, chance, tally, api):
    hosts = chance.choice(sorted(hosts for hosts in runs_of_case.executions if "s390x" in hosts))
    execution = runs_of_case.executions[hosts]
    number = chance.choice([at for at, done in enumerate(execution.done) if done.step.kind is not Kind.PREPARE])
    planted = chance.choice(PLACES)(execution.done[number], chance)
    if not planted:
        return
    goes_on = planted.done.step.ends_as_expected(planted.done.result.status)
    later = execution.done[number + 1 :] if goes_on else []
    sabotaged = replace(execution, done=[*execution.done[:number], planted.done, *later])
    executions = {**runs_of_case.executions, hosts: sabotaged}
    planned = [replace(runs_of_case.planned[0], hosts=hosts)]
    again = CaseRuns(planned, executions, runs_of_case.members, runs_of_case.tracer, runs_of_case.counterparts)
    [cell] = again.cells().values()
    excuse = not cell.verdict.is_fault and excuse_for(planted, execution, sabotaged, number, api)
    if cell.verdict.is_fault:
        tally.caught[planted.what] += 1
    elif excuse and any(excuse in note for note in cell.unjudged):
        tally.ignored[excuse] += 1
    else:
        line, column = planted.line
        shown = line[max(column - 70, 0) : column] + b"<HERE>" + line[column : column + 50]
        tally.survivors.append(
            f"{runs_of_case.planned[0].id} step {number + 1}: {planted.what}: {shown!r}: {cell.verdict}"
        )


def sabotage(paths, places_for_each_case, seed, tally=None):
    tally = tally or Tally()
    selection = Selection.of(Options(paths=tuple(paths)))
    planned = selection.whole()
    with (
        open_engine(selection.config, inputs=folders_read({cell.case for cell in planned})) as engine,
        open_endiff() as api,
    ):
        for runs_of_case in filter(_is_clean, engine.case_runs(planned)):
            chance = random.Random(f"{seed} {runs_of_case.planned[0].id}")
            goal = tally.places + places_for_each_case
            while tally.places < goal:
                _try_one(runs_of_case, chance, tally, api)
    return tally
