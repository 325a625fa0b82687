"""The files beside a test that its text names, as a model does its external weights. A tool looks for them by `%s`."""

import re
from pathlib import Path

_QUOTED_NAME = re.compile(rb'"(?:\./)?((?:\w[\w.+-]{0,99}/){0,4}\w[\w.+-]{0,99}\.\w{1,20})"')


def find_neighbours(path: Path, source: bytes) -> tuple[str, ...]:
    """Their names, from the test's folder."""
    names = {name.decode() for name in _QUOTED_NAME.findall(source)} - {path.name}
    return tuple(name for name in sorted(names) if (path.parent / name).is_file())
