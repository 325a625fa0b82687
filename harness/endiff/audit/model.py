"""All the arrays of a model, sorted by how an artefact is searched for them."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from endiff.audit.tensors import Role, Tensor


class Model:
    """Equal tensors are looked for once: one copy serves them all, as compilers merge them."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        self.tensors = tensors  # in the order of the files
        dense = dict.fromkeys(tensor.dense for tensor in tensors if tensor.dense)
        identities = {tensor: _identity(tensor) for tensor in (*tensors, *dense)}
        firsts: dict[object, Tensor] = {}
        for tensor in sorted(identities, key=lambda tensor: tensor.role is not Role.WEIGHT):
            firsts.setdefault(identities[tensor], tensor)
        self.first_equal = {tensor: firsts[identity] for tensor, identity in identities.items()}  # a weight, if any is
        self.copies = Counter(self.first_equal.values())  # how many tensors each of the first ones stands for

    @cached_property
    def _searched(self) -> list[Tensor]:
        return [tensor for tensor in self.copies if tensor.value and tensor.role is not Role.HEADER]

    @cached_property
    def long(self) -> list[Tensor]:
        return [tensor for tensor in self._searched if tensor.nonzero_bytes and not tensor.is_short]

    @cached_property
    def short(self) -> list[Tensor]:
        return [tensor for tensor in self._searched if tensor.nonzero_bytes and tensor.is_short]

    @cached_property
    def zeros(self) -> list[Tensor]:
        return [tensor for tensor in self._searched if tensor.size and not tensor.nonzero_bytes]


def _identity(tensor: Tensor) -> object:
    if tensor.value is None or tensor.role is Role.HEADER:
        return tensor
    shape = tuple(extent for extent in tensor.shape if extent != 1)
    places = tuple((field.offset, field.kind.size, field.repeats) for field in tensor.fields)
    return tensor.value.data, tensor.size, shape, places, tensor.is_short
