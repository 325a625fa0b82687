"""The address of an apt archive. No message repeats a mistyped one, since any part of it may be a password."""

import re
from urllib.parse import quote

_LOCAL = re.compile(r"(?i)(file|copy|mirror\+file):(/[^\s\"']*)")
_REMOTE = re.compile(
    r"(?i)(?P<scheme>[a-z][a-z0-9+]*)://(?:(?P<login>[^/\n]*)@)?"
    r"(?P<place>(?:[\w.-]+|\[[0-9a-f:.]+\])(?P<port>:[0-9]{1,5})?(?P<path>/[^\s\"'#]*)?)"
)


def read_address(text: str) -> str:
    """The address as apt takes it. Raises ValueError."""
    text = text.strip()
    if local := _LOCAL.fullmatch(text):
        return f"{local[1].lower()}:{local[2]}"
    remote = _REMOTE.fullmatch(text)
    # After a port, `@` more likely ends a password that has a slash: user:12/34@host
    if not remote or (remote["port"] and "@" in (remote["path"] or "")):
        raise ValueError(_problem(text))
    login = f"{quote(remote['login'], safe=':%')}@" if remote["login"] else ""
    return f"{remote['scheme'].lower()}://{login}{remote['place']}"


def _problem(text: str) -> str:
    if re.match(r"deb(-src)?\s", text):
        return "give the address alone, not a whole line of sources.list"
    if text[:1] in ("'", '"', "<"):
        return "leave out the quotes or brackets around the address"
    if not re.match(r"(?i)[a-z][a-z0-9+]*://", text):
        return "an address starts with http://, https:// or file:/"
    if re.search(r"\s", text):
        return "an address has no blank in it"
    return "write the address as http://HOST/PATH or http://USER:PASSWORD@HOST/PATH, with %2F for a / in the password"
