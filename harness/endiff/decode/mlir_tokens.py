"""The few tokens of MLIR text that matter for finding constants and the operations that hold them."""

import re

from endiff import limits
from endiff.decode.text import STRING, too_many_constants
from endiff.errors import DecodeError

_ID = rb"[A-Za-z_][\w$.]*+"
_SUFFIX_ID = rb"[\w$.\-]++"
_GAP = rb"(?:\s++|//[^\n]*+|(?!))*+"
_NUMBER = rb"-?(?:0x[0-9a-fA-F]++|\d++(?:\.\d*+(?:[eE][-+]?\d++)?)?)"
_KEYWORDS = rb"module|func|call|call_indirect|return|unrealized_conversion_cast"

# What can hold no constant and start no operation is passed over inside the regex engine.
_NOISE = (
    rb"(?:[\s,:>=*?|+]++|->|//[^\n]*+|\^[\w$.\-]*+"
    rb"|distinct\[\d++\]"  # the printer numbers these afresh
    rb"|%" + _SUFFIX_ID + rb"(?:#\d++)?(?!(?::\d++)?\s*+=)"
    rb"|(?!(?:true|false|loc|" + _KEYWORDS + rb")\b)[A-Za-z_][\w$]*+(?![.<]|\s*+=|\s++<)"
    rb"|(?!(?:dense|dense_resource|sparse|array)\b)[!#]?" + _ID + rb'<[^<>"\n(]*+>'
    rb"|(?!))*+"
)

TOKEN = re.compile(
    _NOISE
    + rb"(?:(?P<open>[(\[])|(?P<close>[)\]])"
    + rb"|(?P<results>%" + _SUFFIX_ID + rb"(?::\d++)?\s*+=\s*+(?P<result_op>" + _ID + rb"(?!<)|" + STRING + rb")?)"
    + rb"|(?P<resources>\{-#)"
    + rb"|(?P<dictionary>\{(?=" + _GAP + rb"(?:" + _ID + rb"|" + STRING + rb")" + _GAP + rb"[=,}]))"
    + rb"|(?P<region>\{)|(?P<end>\})"
    + rb"|(?P<number>(?P<literal>" + _NUMBER + rb")(?![\w.])"
    + rb"(?:" + _GAP + rb":" + _GAP + rb"(?P<scalar_type>!?" + _ID + rb")(?!<))?)"
    + rb"|(?P<elements>(?P<form>dense_resource|dense|sparse|array)\s*+<)"
    + rb"|(?P<location>loc\s*+\()"
    + rb"|(?P<angle>[!#]?" + _ID + rb"<)"
    + rb"|(?P<definition>(?P<alias>[!#]" + _SUFFIX_ID + rb")\s*+=)"
    + rb"|(?P<use>[!#]" + _SUFFIX_ID + rb")"
    + rb"|(?P<symbol>@(?:" + _SUFFIX_ID + rb"|" + STRING + rb"))"
    + rb"|(?P<word>(?P<name>" + _ID + rb"|" + STRING + rb")(?:(?P<key>\s*+=)|(?=\s*+(?P<call>\()))?)"
    + rb"|(?P<other>\w++|\"[^\n]*+|.)|(?P<stop>\Z))",
    re.DOTALL,
)  # fmt: skip

OP_KEYWORD = re.compile(_KEYWORDS)
TYPE_AFTER = re.compile(_GAP + rb":" + _GAP + rb"(!?" + _ID + rb")(\s*+<)?")
TYPE_START = re.compile(_GAP + rb"(!?" + _ID + rb")(\s*+<)?")
TYPE_FIRST = re.compile(_GAP + rb"((?:tensor|vector|memref)\b|!" + _ID + rb")(\s*+<)?")
TYPE_BEFORE = re.compile(rb":\s*+(!?" + _ID + rb"(?:<[^=@\n]*>)?)\s*+=\s*+\Z")
RESOURCE = re.compile(rb"(" + _SUFFIX_ID + rb"|" + STRING + rb')\s*+:\s*+(?:(\{)|"0x)|(\})|//[^\n]*+|' + STRING)
MODULE_START = re.compile(rb'^(?:module\b|"builtin\.module"|[#!][\w.$-]+ = |"?\w+\.[\w.]+"?[ (])', re.MULTILINE)

_NESTED = {
    ord("<"): re.compile(rb'->|[<>]=(?=\s*[-\w(])|//[^\n]*+|[<>"]'),
    ord("("): re.compile(rb'[()"]'),
}
_STRING = re.compile(STRING)
_TYPED_NUMBER = rb"(?<![\w%#.$^@])" + _NUMBER + rb" ?: ?(?:[su]?i|b?f|tf)\d"
_ELEMENTS = rb"\b(?:dense|dense_resource|sparse|array)\s*+<"
_CONSTANT = re.compile(STRING + rb"|(" + _ELEMENTS + rb"|" + _TYPED_NUMBER + rb"|\d ?: ?index\b)")
# It finds no more constants than the scanner would, and many times faster.
_COUNTED = re.compile(
    STRING + rb"|//[^\n]*+|dense<[!tvm][^\n]*+|(" + _ELEMENTS + rb"|" + _TYPED_NUMBER + rb")|\w<[^<>\n]*+"
)


def holds_constant(text: bytes, start: int, end: int) -> bool:
    """Whether a location has a constant. Only the metadata of `fused<...>` can."""
    return text.find(b"<", start, end) >= 0 and any(_CONSTANT.findall(text, start, end))


def require_few_constants(text: bytes, start: int, end: int) -> None:
    if text.count(b":", start, end) <= limits.CONSTANTS:
        return
    found = _COUNTED.findall(text, start, end)
    if len(found) - found.count(b"") > limits.CONSTANTS:
        raise too_many_constants()


def closing(text: bytes, start: int, end: int) -> int:
    """Where the `<` or `(` just before `start` is closed."""
    opener, depth = text[start - 1], 1
    search = _NESTED[opener].search
    while match := search(text, start, end):
        start = match.end()
        if match[0] == b'"':
            start = end_of_string(text, match.start(), end)
        elif len(match[0]) == 1:
            depth += 1 if text[match.start()] == opener else -1
            if depth == 0:
                return match.start()
            if depth > limits.NESTING:
                raise too_deep()
    raise DecodeError(f"a '{chr(opener)}' is never closed")


def end_of_literal(text: bytes, start: int, end: int) -> int:
    """As `closing`, and quick where the brackets hold millions of numbers or one vast hex string."""
    stop = text.find(b">", start, end)
    plain = stop >= 0 and all(text.find(mark, start, stop) < 0 for mark in (b"/", b"<", b"\\"))
    if plain:
        opening = text.find(b'"', start, stop)
        if opening < 0:
            return stop
        ending = text.find(b'"', opening + 1, stop)
        if ending >= 0 and text.find(b'"', ending + 1, stop) < 0:
            return stop
    return closing(text, start, end)


def end_of_string(text: bytes, start: int, end: int) -> int:
    match = _STRING.match(text, start, end)
    if not match:
        raise DecodeError("a string is never closed")
    return match.end()


def too_deep() -> DecodeError:
    return DecodeError(f"nesting is deeper than the limit of {limits.NESTING}")
