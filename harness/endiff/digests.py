"""SHA-256 digests, in hex. Baselines and known-bugs files hold some of them, so none may change."""

import hashlib
import json
from pathlib import Path

WHOLE = 64  # digits


def bytes_digest(*parts: bytes, digits: int = 16) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:digits]


def digest_of(*parts: str) -> str:
    return bytes_digest(json.dumps(parts).encode(), digits=32)


def file_digest(path: Path, digits: int = 32) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:digits]
