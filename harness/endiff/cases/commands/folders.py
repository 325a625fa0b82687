"""The commands that make, move and look at files."""

import os
import posixpath
import re

from endiff.cases.commands.call import Call
from endiff.cases.shell import Unsupported

_PART = re.compile(rb"^(?://|[^\n])--- ([^\n]*)\n?", re.MULTILINE)


def cp(call: Call) -> int:
    _copy(call, with_folders=call.has("-r", "-R", "-a"))
    return 0


def mv(call: Call) -> int:
    for name in _copy(call, with_folders=True):
        call.files.remove(name)
    return 0


def _copy(call: Call, with_folders: bool) -> list[str]:
    """The files that were copied."""
    files, copied = call.files, list[str]()
    if len(call.operands) < 2:
        raise Unsupported("copies or moves a file to nowhere")
    *origins, goal = call.operands
    into_folder = files.is_folder(goal)
    for origin in origins:
        to = posixpath.join(goal, posixpath.basename(origin.rstrip("/"))) if into_folder else goal
        pairs = {origin: to}
        if with_folders and files.is_folder(origin):
            pairs = {f"{origin}/{name}": f"{to}/{name}" for name in files.below(origin)}
        for old, new in pairs.items():
            files.write(new, files.read(old))
        copied += pairs
    return copied


def rm(call: Call) -> int:
    files, status = call.files, 0
    for name in call.operands:
        if files.is_folder(name) and call.has("-r", "-R"):
            for each in files.below(name):
                files.remove(f"{name}/{each}")
        elif files.is_file(name):
            files.remove(name)
        elif files.is_folder(name) or not call.has("-f"):
            status = 1
    return status


def touch(call: Call) -> int:
    for name in call.operands:
        if not call.files.is_file(name) and not call.files.is_folder(name):
            call.files.write(name, b"")
    return 0


def tee(call: Call) -> int:
    for name in call.operands:
        earlier = call.files.read(name) if call.has("-a") and call.files.is_file(name) else b""
        call.files.write(name, earlier + call.stdin)
    call.out += call.stdin
    return 0


def ls(call: Call) -> int:
    if len(call.operands) == 1 and call.files.is_folder(call.operands[0]):
        names = {name.partition("/")[0] for name in call.files.below(call.operands[0]) if not name.startswith(".")}
    elif call.operands and not any(map(call.files.is_folder, call.operands)):
        names = set(filter(call.files.is_file, call.operands))
        if names != set(call.operands):
            return 2
    else:
        raise Unsupported("lists other than one folder or some files, which endiff's own ls lacks")
    call.print(sorted(map(os.fsencode, names)))
    return 0


def test(call: Call) -> int:
    words = list(call.operands)
    negated = words[:1] == ["!"]
    if negated:
        del words[0]
    if len(words) != 2 or words[0] not in ("-e", "-f", "-d", "-s"):
        raise Unsupported("uses test with other than -e, -f, -d or -s, which endiff's own test lacks")
    question, name = words
    is_file, is_folder = call.files.is_file(name), call.files.is_folder(name)
    has_bytes = is_file and bool(call.files.read(name))
    answer = {"-e": is_file or is_folder, "-f": is_file, "-d": is_folder, "-s": has_bytes}[question]
    return 0 if answer != negated else 1


def split_file(call: Call) -> int:
    """LLVM's tool: each `//--- NAME` line starts a part, which becomes a file in the folder."""
    if len(call.operands) != 2:
        raise Unsupported("gives split-file other than a file and a folder")
    text, folder = call.read(call.operands[0]), call.operands[1]
    marks = list(_PART.finditer(text))
    names = [os.fsdecode(mark[1]) for mark in marks]
    if not names or len(set(names)) != len(names) or any(not name or name != name.strip() for name in names):
        return 1
    if call.files.is_file(folder):
        call.files.remove(folder)
    for name, mark, end in zip(names, marks, [*(mark.start() for mark in marks[1:]), len(text)], strict=True):
        margin = text.count(b"\n", 0, mark.end()) if call.has("--leading-lines") else 0
        call.files.write(f"{folder}/{name}", b"\n" * margin + text[mark.end() : end])
    return 0
