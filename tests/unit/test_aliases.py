"""A file whose aliases stand for too many constants is refused before any tool runs."""

import pytest
from endiff.cases.aliases import require_modest_aliases
from endiff.errors import UsageError


def nested(levels, width, form="[{}]", entry="#a{}"):
    lines = ["#a0 = 300 : i32"]
    for level in range(levels):
        entries = (entry.format(level, at) for at in range(width))
        lines.append(f"#a{level + 1} = {form.format(', '.join(entries))}")
    return "\n".join([*lines, f"module attributes {{c.v = #a{levels}}} {{}}\n"]).encode()


@pytest.mark.parametrize("text", [nested(7, 10), nested(60, 2), nested(7, 10, "{{{}}}", "k{1} = #a{0}")])
def test_aliases_past_the_limit_are_refused(text):
    with pytest.raises(UsageError, match=r"a\.mlir:\d+: its aliases stand for more constants than the limit"):
        require_modest_aliases("a.mlir", text)


def test_many_aliases_that_do_not_multiply_are_taken():
    text = "".join(f"#a{at} = [1, 2]\nmodule attributes {{c.v = #a{at}, c.w = #a{at}}} {{}}\n" for at in range(40))
    assert require_modest_aliases("a.mlir", text.encode()) is None


def test_aliases_in_comments_and_under_the_limit_are_taken():
    commented = b"".join(b"// " + line for line in nested(7, 10).splitlines(keepends=True))
    assert require_modest_aliases("a.mlir", commented + nested(5, 10)) is None
