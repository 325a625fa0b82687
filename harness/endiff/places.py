"""Where endiff keeps things, and how it writes a file."""

import os
import uuid
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    return Path(os.environ.get("ENDIFF_CACHE") or platformdirs.user_cache_dir("endiff")).absolute()


def bundled(name: str) -> Path:
    """The `fixtures` or `containers` folder: inside the package in a wheel, at the top of a checkout."""
    package = Path(__file__).resolve().parent
    installed = package / "data" / name
    return installed if installed.is_dir() else package.parents[1] / name


def from_here(path: Path) -> str:
    """An absolute path as a person would type it: relative, if it is below the working folder."""
    return str(path).removeprefix(os.getcwd().rstrip("/") + "/")  # noqa: PTH109


def write_whole(path: Path, data: bytes) -> None:
    """Replace `path` in one step, so that no reader and no crash ever sees half a file."""
    if path.exists() and not path.is_file():  # /dev/stdout or a pipe cannot be replaced
        path.write_bytes(data)
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
