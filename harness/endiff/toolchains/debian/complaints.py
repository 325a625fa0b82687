"""What apt's complaints mean, whether it ran on this machine or in the build of an image."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from endiff.errors import ToolchainError
from endiff.toolchains.debian.mirror import ADVICE

_STATUS = re.compile(r"^(?:E: Failed to fetch \S+)? +(?:Invalid response from proxy: \S+ )?([45]\d\d) +([^[\n]*)", re.M)
_ABSENT = ("403", "404", "410")  # object stores answer 403 for a file that they lack
_LOGIN = ("401", "407")
_NOT_SERVED = re.compile(r"^E: Failed to fetch (\S+) +(?:40[34]|410|File not found)", re.M)
_NOT_SIGNED = re.compile("not signed|signatures? (couldn't|were invalid|verification)|NO_PUBKEY|BADSIG")
_OUTAGES = {
    "Hash Sum mismatch|unexpected size|Hashes of expected": "served a file that is cut or altered",
    "Certificate verification failed": "has a certificate that this machine does not trust",
    "got 'NOSPLIT'": "served a page that is no index, as the login page of a proxy would be",
    "Could not connect|Unable to connect|Could not resolve|failure resolving|Connection failed": "cannot be reached",
}


class NoSuchPackage(ToolchainError):
    """The mirror answers, but none of the sources has what is needed."""


class Unavailable(ToolchainError):
    """This source cannot supply the files, though another may."""


class Unsigned(Unavailable):
    """The source is there, but no trusted key vouches for it."""


def require_up(where: str, lines: Sequence[str]) -> None:
    """Of an apt that failed. A mirror that is down or damaged is no reason to settle for a less stable source."""
    text = "\n".join(lines)
    for status, words in _STATUS.findall(text):
        if status not in _ABSENT:
            advice = "Check the user and password in its address, or the proxy's." if status in _LOGIN else "Try again."
            raise ToolchainError(f"{where} answers {status} {words.strip()}", f"{advice} {ADVICE}")
    for pattern, cause in _OUTAGES.items():
        if re.search(pattern, text):
            raise failure(where, cause, lines)


def failure(where: str, cause: str, lines: Sequence[str]) -> ToolchainError:
    problems = [line for line in lines if line.startswith("E: ")] or lines[-3:]
    detail = "".join(f"\n  {line}" for line in problems[:4])
    return ToolchainError(f"{where} {cause}{detail}", f"Try again, or use another. {ADVICE}")


def require_suite(lines: Sequence[str]) -> None:
    """Of an update that failed, though the mirror is up."""
    text = "\n".join(lines)
    if "does not have a Release file" in text:
        raise Unavailable("the mirror does not have this suite")
    if refused := re.search(r"^E: Failed to fetch \S+Release +(4\d\d) +([^[\n]*)", text, re.M):
        raise Unavailable(f"the mirror answers {refused[1]} {refused[2].strip()}")
    if _NOT_SIGNED.search(text):
        raise Unsigned("it is not signed by a key that endiff trusts")
    if "is expired" in text:
        raise Unavailable("the mirror's copy of it has expired")


def is_file_missing(lines: Sequence[str]) -> bool:
    return any(map(_NOT_SERVED.match, lines))


def require_files(lines: Sequence[str]) -> None:
    if gone := _NOT_SERVED.search("\n".join(lines)):
        raise Unavailable(f"the mirror lacks a file that it lists: {unquote(gone[1].rpartition('/')[2])}")
