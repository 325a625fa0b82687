"""Say which constant in an output is which constant of an earlier form. Never by similar values."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from endiff.decode.spirv import string_value
from endiff.judge.raw_bytes import in_order
from endiff.values.document import Chunk, Constant, Document, Symbol
from endiff.values.elements import BYTE
from endiff.values.value import Value, concatenate

_LARGEST_EXPANDED_SPLAT = 1 << 16  # elements
_SPIRV_NAMED = ("spirv.func", "spirv.GlobalVariable", "spirv.SpecConstant", "spirv.SpecConstantComposite")


Identity = tuple[int | None, str]  # of a source constant, the same in every host's reading of the file


class By(Enum):
    MAPPING = auto()
    SYMBOL = auto()
    ATTRIBUTE = auto()
    POSITION = auto()
    BYTES = auto()


class Link(NamedTuple):
    before: Constant
    after: Constant
    by: By
    part: int = 0  # of a split file


def identity(constant: Constant) -> Identity:
    return constant.line, constant.label


def is_global(constant: Constant) -> bool:
    return constant.owned and not constant.role


def global_names(name: str, postfix: str) -> tuple[str, ...]:
    """What a global may be called after a lowering: onnx-mlir appends the module's postfix, in lower case."""
    return (name, f"{name}_{postfix}", f"{name}_{postfix.lower()}")


def is_tensor(constant: Constant) -> bool:
    """Whether it is data, and neither a scalar nor a list that says how an operation works."""
    if constant.type.startswith(("array<", "complex<")):
        return False
    return "<" in constant.type or (constant.value is not None and constant.value.count > 1)


def follow(before: Document, after: Document, unchanged: bool, mapping: Mapping[str, str] = {}) -> list[Link]:
    """`unchanged` says that both hold the same operations, so that a constant keeps its operation and type."""
    links = _link_by_mapping(before, after, mapping)
    taken = {constant for link in links for constant in (link.before, link.after)}
    if len(before.chunks) == len(after.chunks):
        parts = [([old], [new]) for old, new in zip(before.chunks, after.chunks, strict=True)]
    else:  # a part of a split file printed nothing, or a later step joined the parts
        parts = [(list(before.chunks), list(after.chunks))]
    for number, (old, new) in enumerate(parts):
        sources = [constant for chunk in old for constant in chunk.constants if constant not in taken]
        results = [constant for chunk in new for constant in chunk.constants if constant not in taken]
        if after.format == "spirv" and before.format != "spirv":
            found = list(_into_spirv(old, sources, results))
        elif unchanged and before.format == after.format:
            found = list(_in_order(sources, results, lambda c: (c.scope, c.owned, _op(c), c.role, _type(c))))
        else:
            postfix = next((chunk.postfix for chunk in old if chunk.postfix), "")
            found = list(_across_steps(sources, results, postfix))
            found += _by_bytes(sources, results, found)
        links += (link._replace(part=number) for link in found) if number else found
    return links


def only_reordered(links: Iterable[Link]) -> set[Link]:
    """The links by position whose function still has all its constants of that type, in whatever order."""
    groups = defaultdict(list)
    for link in links:
        if link.by is By.POSITION:
            groups[link.part, link.before.scope, _type(link.before)].append(link)
    reordered = set()
    for group in groups.values():
        if Counter(_whole(link.before) for link in group) == Counter(_whole(link.after) for link in group):
            reordered.update(group)
    return reordered


def _whole(constant: Constant) -> Hashable:
    return constant.value, constant.indices


class Names:
    """The constants of a document, by the names that a case may use for them."""

    def __init__(self, document: Document | None) -> None:
        self._by_label = _groups(document.constants if document else (), lambda constant: constant.label)

    def __call__(self, name: str) -> list[Constant]:
        return self._by_label.get(name, []) + self._by_label.get(f"@{name}", [])


def _link_by_mapping(before: Document, after: Document, mapping: Mapping[str, str]) -> list[Link]:
    if not mapping:
        return []
    sources, results = Names(before), Names(after)
    pairs = (pair for old, new in mapping.items() for pair in zip(sources(old), results(new), strict=False))
    return [Link(source, result, By.MAPPING) for source, result in pairs]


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


def _by(constant: Constant) -> By:
    if constant.role and (constant.owned or not constant.scope):
        return By.ATTRIBUTE
    return By.SYMBOL if constant.owned else By.POSITION


def _data(constant: Constant) -> Hashable:
    return _type(constant), constant.value.data if constant.value else None


def _in_order(
    sources: Sequence[Constant],
    results: Sequence[Constant],
    key: Callable[[Constant], Hashable],
    may_move: bool = False,
) -> Iterator[Link]:
    """Pair the constants of each group by position, where counts and types match."""
    found = _groups(results, key)
    for group, olds in _groups(sources, key).items():
        news = found.get(group, [])
        if len(olds) != len(news):
            continue
        if may_move and len(olds) > 1 and Counter(map(_data, olds)) == Counter(map(_data, news)):
            waiting = _groups(reversed(news), _data)  # a pass has kept them all, perhaps in another order
            yield from (Link(old, waiting[_data(old)].pop(), _by(old)) for old in olds)
        elif all(_type(old) == _type(new) for old, new in zip(olds, news, strict=True)):
            yield from (Link(old, new, _by(old)) for old, new in zip(olds, news, strict=True))


def _across_steps(sources: list[Constant], results: list[Constant], postfix: str) -> Iterator[Link]:
    globals_ = _groups(filter(is_global, results), lambda constant: constant.scope)
    for name, olds in _groups(filter(is_global, sources), lambda constant: constant.scope).items():
        news = next((globals_[each] for each in global_names(olds[0].scope, postfix) if each in globals_), [])
        if len(news) == 1 and (array := _as_one_array(olds)):
            olds = [replace(olds[0], value=array, label=f"@{name}")]
        if len(olds) == len(news):
            yield from (Link(old, new, By.SYMBOL) for old, new in zip(olds, news, strict=True))
    yield from _in_order(
        [constant for constant in sources if not is_global(constant)],
        [constant for constant in results if not is_global(constant)],
        lambda constant: (constant.scope, constant.owned, constant.role),
        may_move=True,
    )


def _as_one_array(scalars: list[Constant]) -> Value | None:
    """A list of scalars of one type, as LLVM holds it."""
    values = [each.value for each in scalars if each.value and not each.indices]
    if len(scalars) < 2 or len(values) < len(scalars):
        return None
    is_one_list = len({value.element for value in values}) == 1 and len({each.line for each in scalars}) == 1
    return concatenate(values) if is_one_list else None


def _by_bytes(sources: list[Constant], results: list[Constant], links: list[Link]) -> Iterator[Link]:
    """Find each tensor that has been renamed or moved by its exact bytes, in either order."""
    placed = {link.before for link in links if link.by is not By.POSITION or _data(link.before) == _data(link.after)}
    lost = [each for each in sources if each not in placed and is_tensor(each) and _size(each) and not each.indices]
    sizes = set(map(_size, lost))
    candidates = _groups((each for each in results if _size(each) in sizes and not each.indices), _memory)
    taken = {link.after for link in links}
    paired = {(link.before, link.after) for link in links}
    exact = _groups(lost, _memory)
    for memory, olds in exact.items():
        news = [new for new in candidates.get(memory, []) if _may_become(olds[0], new)]
        if not news:
            assert olds[0].value
            swapped = (in_order(_expand_splat(olds[0].value), "big"), _size(olds[0]))
            others = [] if swapped in exact else candidates.get(swapped, [])
            news = [new for new in others if new not in taken and _may_become(olds[0], new)]
        # Equal tensors may have been merged into one, and one may have been copied.
        news = [new for new in news if new not in taken] or news
        for at in range(max(len(olds), len(news)) if news else 0):
            old, new = olds[min(at, len(olds) - 1)], news[min(at, len(news) - 1)]
            if (old, new) not in paired:
                yield Link(old, new, By.BYTES)


def _size(constant: Constant) -> int:
    return constant.value.count * constant.value.element.size if constant.value else 0


def _expand_splat(value: Value) -> Value:
    """The value with every element spelt out, unless it is a splat too large for that."""
    return replace(value, count=1) if value.is_splat and value.count > _LARGEST_EXPANDED_SPLAT else value


def _memory(constant: Constant) -> tuple[bytes, int]:
    assert constant.value
    return _expand_splat(constant.value).expand(), _size(constant)


def _may_become(old: Constant, new: Constant) -> bool:
    """Equal bytes say nothing where the elements have another width, unless they have become a string of bytes."""
    assert old.value and new.value
    return new.value.element == BYTE or new.value.element.part_size == old.value.element.part_size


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
    listed = [each for each in results if each.role == "constant"]
    yield from _in_order(list(distinct.values()), listed, _type, may_move=True)  # a barrier's scope can be a first use
    specs = [constant for constant in sources if constant.op == "spirv.SpecConstant" and not constant.role]
    yield from _in_order(specs, [each for each in results if each.role == "spec constant"], _type)
    symbols = [symbol for chunk in chunks for symbol in chunk.symbols if symbol.op in _SPIRV_NAMED]
    names = [each for each in results if each.role == "name"]
    if len(symbols) == len(names):
        yield from _of_names(symbols, names)


def _of_names(symbols: list[Symbol], names: list[Constant]) -> Iterator[Link]:
    """By their bytes in either order, since a binary has declarations before definitions. The rest go by position."""
    waiting = _groups(reversed(names), lambda name: name.value.data if name.value else None)
    sources = [
        Constant(string_value(symbol.name.encode()), "string", symbol.line, label=f"the name @{symbol.name}")
        for symbol in symbols
    ]
    found: dict[Constant, Constant] = {}
    for order in ("little", "big"):
        for source in sources:
            assert source.value
            if source not in found and (alike := waiting.get(in_order(source.value, order))):
                found[source] = alike.pop()
    taken = set(found.values())
    others = (name for name in names if name not in taken)
    yield from (Link(source, found.get(source) or next(others), By.SYMBOL) for source in sources)
