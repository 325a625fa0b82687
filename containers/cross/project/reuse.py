"""Run a compiler command, unless the same text was compiled with the same flags before.

    reuse.py STORE SOURCE BUILD CACHE COMPILER ARGUMENTS...

Two checkouts of one project, such as the two sides of a gate, have their own SOURCE and BUILD folders and share
STORE. CACHE holds the compiler and MLIR, and may lie inside SOURCE. An object is filed under the preprocessor's whole
output, so it never depends on a file's time or on a guess at which headers were read.

If BUILD has an endiff-coverage.json, a text with one of its `names` among the files is compiled with its `flags`.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

# With these the compiler reads or writes files that the preprocessor's output does not show.
OTHER_FILES = ("@", "-fmodule", "-fprofile", "--coverage", "-ftest-coverage", "-gsplit-dwarf", "-include-pch")
# These may name the project's folders, because all that they bring is in that output.
PREPROCESSOR_FLAGS = ("-I", "-D")
PREPROCESSOR_OPERANDS = ("-c", "-isystem", "-iquote", "-include")
LINE_MARKER = re.compile(r'\n# \d+ "[^\n]*')
SOURCE, BUILD, CACHE = "<source>", "<build>", "<cache>"


def placeless(text: str, names: dict[str, str]) -> str:
    """`names` has what stands for each folder. Of two nested folders, the inner one counts."""
    for folder in sorted(names, key=len, reverse=True):
        text = text.replace(folder, names[folder])
    return text


def reads_other_files(words: list[str]) -> bool:
    for before, word in pairwise(words):
        for_preprocessor = word.startswith(PREPROCESSOR_FLAGS) or before in PREPROCESSOR_OPERANDS
        in_project = SOURCE in word or BUILD in word
        if word.startswith(OTHER_FILES) or (in_project and not for_preprocessor):
            return True
    return False


def with_names(command: list[str], names: dict[str, str]) -> list[str]:
    """So that __FILE__ is the same in every checkout. The last flag that fits a path applies."""
    return [*command, *(f"-ffile-prefix-map={folder}={names[folder]}" for folder in sorted(names, key=len))]


def key_of(command: list[str], names: dict[str, str], covered: list[str]) -> tuple[str | None, list[str]]:
    """None where the object cannot be reused, and those `covered` that it may read.

    Preprocessing also writes the list of headers that Ninja wants.
    """
    words = [placeless(word, names) for word in command]
    if reads_other_files(words):
        return None, covered
    preprocess = ["-E" if word == "-c" else word for word in command]
    preprocess[command.index("-o") + 1] = "-"
    result = subprocess.run(with_names(preprocess, names), capture_output=True)
    if result.returncode or b".incbin" in result.stdout:
        return None, covered
    # Outside the line markers, a folder's name is part of the program and must match.
    text = LINE_MARKER.sub(lambda marker: placeless(marker[0], names), "\n" + os.fsdecode(result.stdout))
    compiler = Path(command[0]).stat()
    counted = [name for name in covered if f'/{name}"' in text or not name.isascii()]
    whole = f"{compiler.st_size} {compiler.st_mtime_ns} {words}{counted or ''}{text}"
    return hashlib.sha256(os.fsencode(whole)).hexdigest(), counted


def main(store: str, source: str, build: str, cache: str, *words: str) -> int:
    command, names = list(words), {source: SOURCE, build: BUILD, cache: CACHE}
    output = Path(command[command.index("-o") + 1])
    request = Path(build, "endiff-coverage.json")
    coverage = json.loads(request.read_bytes()) if request.is_file() else {"names": []}
    key, counted = key_of(command, names, coverage["names"])
    Path(f"{output}.counted").write_text(json.dumps(counted))
    if key:
        with suppress(FileNotFoundError):
            os.utime(Path(store, key))
            shutil.copyfile(Path(store, key), output)
            print("Reused an earlier compilation")
            return 0
    own_cache = [os.environ["ENDIFF_COMPILER_CACHE"]] if os.environ.get("ENDIFF_COMPILER_CACHE") else []
    # That cache would not see a change to the list of files that the flags name.
    compile = [*command, *coverage["flags"]] if counted else [*own_cache, *command]
    status = subprocess.run(with_names(compile, names)).returncode
    # A file that was saved meanwhile would put the new code under the old text's key.
    if status == 0 and key and key == key_of(command, names, coverage["names"])[0]:
        draft = Path(store, f"{key}.{os.getpid()}")
        shutil.copyfile(output, draft)
        draft.replace(Path(store, key))
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
