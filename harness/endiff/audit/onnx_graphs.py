"""Every array in an ONNX model: initializers and attributes, in its graphs, subgraphs and functions."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from endiff.audit.arrays import from_array, from_sparse, unknown_type
from endiff.audit.files import companion, library, map_file
from endiff.audit.tensors import LONGEST_SETTING, Role, Tensor
from endiff.errors import DecodeError, UsageError

_TABLE_DOMAIN = "ai.onnx.ml"  # its operators keep their weights in attributes
_TABLE_OPERATORS = ("Constant", "TfIdfVectorizer")


def read_onnx(path: Path) -> Iterator[Tensor]:
    onnx = library("onnx")
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
        if not model.HasField("graph"):
            raise DecodeError("it has no graph")
        yield from _ArrayFinder(onnx, path).model(model)
    except (library("google.protobuf.message").Error, onnx.checker.ValidationError, ValueError, TypeError) as error:
        raise DecodeError(str(error)) from None


class _ArrayFinder:
    def __init__(self, onnx: Any, path: Path) -> None:
        self._onnx, self._path, self._file = onnx, path, str(path)

    def model(self, model: Any) -> Iterator[Tensor]:
        yield from self._graph(model.graph)
        for function in model.functions:
            for default in function.attribute_proto:
                yield from self._attribute(f"{function.name}:{default.name}", default, is_table=False)
            yield from self._nodes(function.node)
        for training in model.training_info:
            yield from self._graph(training.initialization)
            yield from self._graph(training.algorithm)

    def _graph(self, graph: Any) -> Iterator[Tensor]:
        for tensor in graph.initializer:
            yield from self._dense(tensor.name, tensor)
        for tensor in graph.sparse_initializer:
            yield from self._sparse(tensor.values.name, tensor)
        yield from self._nodes(graph.node)

    def _nodes(self, nodes: Iterable[Any]) -> Iterator[Tensor]:
        for node in nodes:
            output = str(node.output[0] if node.output else node.name)
            is_constant = node.op_type == "Constant"
            is_table = node.op_type in _TABLE_OPERATORS or node.domain == _TABLE_DOMAIN
            for attribute in node.attribute:
                yield from self._attribute(output if is_constant else f"{output}:{attribute.name}", attribute, is_table)
                if is_constant and attribute.HasField("f"):
                    yield from from_array(output, np.array(attribute.f, np.float32), self._file)
                if is_constant and attribute.HasField("i"):
                    yield from from_array(output, np.array(attribute.i, np.int64), self._file)

    def _attribute(self, name: str, attribute: Any, is_table: bool) -> Iterator[Tensor]:
        for tensor in (attribute.t,) if attribute.HasField("t") else attribute.tensors:
            yield from self._dense(name, tensor)
        for tensor in (attribute.sparse_tensor,) if attribute.HasField("sparse_tensor") else attribute.sparse_tensors:
            yield from self._sparse(name, tensor)
        if attribute.floats:
            yield from from_array(name, np.array(attribute.floats, np.float32), self._file)
        if attribute.ints:
            role = Role.WEIGHT if is_table or len(attribute.ints) > LONGEST_SETTING else Role.SETTING
            yield from from_array(name, np.array(attribute.ints, np.int64), self._file, role)
        for graph in (attribute.g,) if attribute.HasField("g") else attribute.graphs:
            yield from self._graph(graph)

    def _dense(self, name: str, tensor: Any) -> Iterator[Tensor]:
        name = str(name)  # protobuf gives bytes for a name that is not UTF-8
        is_external = self._onnx.external_data_helper.uses_external_data(tensor)
        raw = self._external_data(tensor) if is_external else tensor.raw_data
        if tensor.data_type not in self._onnx.helper.get_all_tensor_dtypes():
            yield unknown_type(name, tuple(tensor.dims), f"number {tensor.data_type} of ONNX", len(raw), self._file)
            return
        dtype = np.dtype(self._onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type))
        if not raw and not is_external:
            array = self._onnx.numpy_helper.to_array(tensor)
        elif dtype.itemsize == 1:  # elements of under a byte stay packed
            array = np.frombuffer(raw, np.uint8)
        else:
            array = np.frombuffer(raw, dtype.newbyteorder("<")).reshape(tuple(tensor.dims))
        yield from from_array(name, array, self._file)

    def _external_data(self, tensor: Any) -> bytes:
        """onnx's own loader refuses a link, which is what every file in a hub's cache is."""
        place = self._onnx.external_data_helper.ExternalDataInfo(tensor)
        contents, start = map_file(companion(self._path, place.location)), place.offset or 0
        stop = len(contents) if place.length is None else start + place.length
        if not start <= stop <= len(contents):
            raise UsageError(f"{self._path}: the external data of {tensor.name} lies past the end of {place.location}")
        return contents[start:stop]

    def _sparse(self, name: str, tensor: Any) -> Iterator[Tensor]:
        parts = [*self._dense(name, tensor.values), *self._dense(name, tensor.indices)]
        yield from from_sparse(name, tuple(tensor.dims), *parts) if len(parts) == 2 else parts
