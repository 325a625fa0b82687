"""Say which constant in an output is which constant of an earlier form. Never by similar values."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from endiff.decode.spirv import string_value
from endiff.values.document import Chunk, Constant, Document
from endiff.values.value import concatenate

_SPIRV_NAMED = ("spirv.func", "spirv.GlobalVariable", "spirv.SpecConstant", "spirv.SpecConstantComposite")


@dataclass(frozen=True)
class Link:
    before: Constant
    after: Constant
    by: str  # "mapping", "symbol", "attribute" or "position"


def follow(before: Document, after: Document, unchanged: bool, mapping: Mapping[str, str] = {}) -> list[Link]:
    """`unchanged` says that both hold the same operations, so that a constant keeps its operation and type."""
    links = [
        Link(source, result, "mapping")
        for old, new in mapping.items()
        for source, result in zip(named(before, old), named(after, new), strict=False)
    ]
    taken = {constant for link in links for constant in (link.before, link.after)}
    if len(before.chunks) == len(after.chunks):
        pairs = [([old], [new]) for old, new in zip(before.chunks, after.chunks, strict=True)]
    else:  # a part of a split file printed nothing, or a later step joined the parts
        pairs = [(list(before.chunks), list(after.chunks))]
    for old, new in pairs:
        sources = [constant for chunk in old for constant in chunk.constants if constant not in taken]
        results = [constant for chunk in new for constant in chunk.constants if constant not in taken]
        if after.format == "spirv" != before.format:
            links += _into_spirv(old, sources, results)
        elif unchanged and before.format == after.format:
            links += _in_order(sources, results, lambda c: (c.scope, c.owned, _op(c), c.role, _type(c)))
        else:
            postfix = next((chunk.postfix for chunk in old if chunk.postfix), "")
            links += _across_steps(sources, results, postfix)
    return links


def named(document: Document, name: str) -> list[Constant]:
    return [constant for constant in document.constants if constant.label in (name, f"@{name}")]


def _op(constant: Constant) -> str:
    return constant.op.removeprefix("func.").removeprefix("builtin.")


def _type(constant: Constant) -> Hashable:
    """Shapes do not count: a reshape flattens."""
    value = constant.value
    return (value.element.part.signless, value.count * value.element.parts) if value else constant.blob


def _groups(constants: Iterable[Constant], key: Callable[[Constant], Hashable]) -> dict[Hashable, list[Constant]]:
    groups = defaultdict(list)
    for constant in constants:
        groups[key(constant)].append(constant)
    return groups


def _by(constant: Constant) -> str:
    if constant.owned or not constant.scope:
        return "attribute" if constant.role else "symbol" if constant.owned else "position"
    return "position"


def _in_order(
    sources: Sequence[Constant], results: Sequence[Constant], key: Callable[[Constant], Hashable]
) -> Iterator[Link]:
    """Pair the constants of each group by position, where counts and types match."""
    found = _groups(results, key)
    for group, olds in _groups(sources, key).items():
        news = found.get(group, [])
        if len(olds) == len(news) and all(_type(old) == _type(new) for old, new in zip(olds, news, strict=True)):
            yield from (Link(old, new, _by(old)) for old, new in zip(olds, news, strict=True))


def _is_global(constant: Constant) -> bool:
    return constant.owned and not constant.role


def _across_steps(sources: list[Constant], results: list[Constant], postfix: str) -> Iterator[Link]:
    globals_ = _groups(filter(_is_global, results), lambda constant: constant.scope)
    for name, olds in _groups(filter(_is_global, sources), lambda constant: constant.scope).items():
        news = globals_.get(name) or globals_.get(f"{name}_{postfix}", [])
        values = [old.value for old in olds if old.value and not old.indices]
        one_list = len({value.element for value in values}) == len({old.line for old in olds}) == 1
        if one_list and len(news) == 1 < len(olds) == len(values):  # scalars, which LLVM holds as one array
            olds = [replace(olds[0], value=concatenate(values), label=f"@{name}")]
        if len(olds) == len(news):
            yield from (Link(old, new, "symbol") for old, new in zip(olds, news, strict=True))
    yield from _in_order(
        [constant for constant in sources if not _is_global(constant)],
        [constant for constant in results if not _is_global(constant)],
        lambda constant: (constant.scope, constant.owned, constant.role),
    )


def _into_spirv(chunks: list[Chunk], sources: list[Constant], results: list[Constant]) -> Iterator[Link]:
    """A binary has no functions around its constants: it lists each distinct one once, in order of first use."""
    plain = [constant for constant in sources if constant.op == "spirv.Constant" and constant.value]
    members = {
        (constant.value.element.signless, constant.value.at(index))
        for constant in plain
        if constant.value and constant.value.count > 1
        for index in range(1 if constant.value.is_splat else constant.value.count)
    }
    distinct: dict[Hashable, Constant] = {}
    for constant in plain:
        assert constant.value is not None
        if constant.value.count > 1 or (constant.value.element.signless, constant.value.data) not in members:
            distinct.setdefault((constant.type, constant.value.data), constant)
    yield from _in_order(list(distinct.values()), [each for each in results if each.role == "constant"], _type)
    specs = [constant for constant in sources if constant.op == "spirv.SpecConstant" and not constant.role]
    yield from _in_order(specs, [each for each in results if each.role == "spec constant"], _type)
    symbols = [symbol for chunk in chunks for symbol in chunk.symbols if symbol.op in _SPIRV_NAMED]
    names = [each for each in results if each.role == "name"]
    if len(symbols) == len(names):
        for symbol, name in zip(symbols, names, strict=True):
            value = string_value(symbol.name.encode())
            yield Link(Constant(value, "string", symbol.line, label=f"the name @{symbol.name}"), name, "symbol")
