"""Draw the README's picture, `picture.svg`, from a real run."""

import io
import os
import re
from pathlib import Path

from endiff.check.checker import check
from endiff.check.selection import Selection
from endiff.options import Options
from endiff.report import terminal
from rich.console import Console

here = Path(__file__).resolve().parent
os.chdir(here.parent / "fixtures")
paths = (Path("arith-to-spirv/resource.mlir"), Path("hex/common-widths.mlir"), Path("krnl/threshold.mlir"))
console = Console(record=True, width=150, file=io.StringIO(), force_terminal=True)
terminal.show(check(Selection.of(Options(paths=paths, no_cache=True))), console, verbose=True)
picture = console.export_svg(title=f"endiff check {' '.join(map(str, paths))}")
picture = re.sub(r"\s*@font-face \{.*?\}", "", picture, flags=re.DOTALL)  # it would fetch a font
(here / "picture.svg").write_text(picture)
