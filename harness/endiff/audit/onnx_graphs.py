"""Every array in an ONNX model: initializers and constants, in its graph, subgraphs and functions."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from endiff.errors import DecodeError, UsageError

_Named = Iterator[tuple[str, NDArray[Any]]]


def onnx_arrays(onnx: Any, path: Path) -> _Named:
    """`onnx` is the package, which is optional."""
    model = onnx.load(path, format="protobuf", load_external_data=False)
    if not model.HasField("graph"):
        raise DecodeError("it has no graph")
    finder = _ArrayFinder(onnx, path)
    yield from finder.graph(model.graph)
    for function in model.functions:
        yield from finder.nodes(function.node)


class _ArrayFinder:
    def __init__(self, onnx: Any, path: Path) -> None:
        self._onnx, self._path = onnx, path

    def graph(self, graph: Any) -> _Named:
        yield from ((tensor.name, self._dense(tensor)) for tensor in graph.initializer)
        yield from ((tensor.values.name, self._sparse(tensor)) for tensor in graph.sparse_initializer)
        yield from self.nodes(graph.node)

    def nodes(self, nodes: Iterable[Any]) -> _Named:
        for node in nodes:
            output = node.output[0] if node.output else node.name
            for attribute in node.attribute:
                is_constant = node.op_type == "Constant"
                name = output if is_constant else f"{output}:{attribute.name}"
                yield from ((name, array) for array in self._arrays(attribute, is_constant))
                for graph in (attribute.g, *attribute.graphs):
                    yield from self.graph(graph)

    def _arrays(self, attribute: Any, is_constant: bool) -> Iterator[NDArray[Any]]:
        if attribute.HasField("t"):
            yield self._dense(attribute.t)
        if attribute.HasField("sparse_tensor"):
            yield self._sparse(attribute.sparse_tensor)
        yield from map(self._dense, attribute.tensors)
        if attribute.floats:
            yield np.array(attribute.floats, np.float32)
        if attribute.ints and is_constant:  # on any other node they are settings, such as strides
            yield np.array(attribute.ints, np.int64)

    def _dense(self, tensor: Any) -> NDArray[Any]:
        # Loading external data fills the message in, and memory given to the model would last as long as it does.
        if self._onnx.external_data_helper.uses_external_data(tensor):
            tensor = self._onnx.TensorProto.FromString(tensor.SerializeToString())
            try:
                self._onnx.external_data_helper.load_external_data_for_tensor(tensor, str(self._path.parent))
            except (self._onnx.checker.ValidationError, OSError, ValueError) as error:
                raise UsageError(f"{self._path}: cannot read the external data of {tensor.name}: {error}") from None
        array: NDArray[Any] = self._onnx.numpy_helper.to_array(tensor)
        return array

    def _sparse(self, tensor: Any) -> NDArray[Any]:
        values, indices = self._dense(tensor.values), self._dense(tensor.indices)
        array = np.zeros(tuple(tensor.dims), values.dtype)
        try:
            array.flat[indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), array.shape)] = values
        except IndexError:
            raise DecodeError(f"an index of {tensor.values.name} is outside its shape") from None
        return array
