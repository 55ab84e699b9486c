"""Writing an ONNX graph whose linear layers are in int8."""

from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from parlai_internal.nn.engine.program import NUMPY_TYPES
from parlai_internal.nn.kernels import LARGEST, ZERO_POINT, in_int8
from parlai_internal.nn.rotation import flat_rotation

_CONTRIBUTED = "com.microsoft"
_IN_CONTRIBUTED = {"MatMulIntegerToFloat", "GroupQueryAttention", "MultiHeadAttention", "QuickGelu", "Gelu"}
# Weights are mapped from their file, which must happen at multiples of this.
_PAGE = 65536


class Graph:
    """Values are known by name. Weights go straight to a file, so that building takes little memory."""

    def __init__(self, weights: BinaryIO) -> None:
        self._weights, self._numbers = weights, count()
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._scalars: dict[object, str] = {}

    def _name(self) -> str:
        return f"v{next(self._numbers)}"

    def input(self, name: str, dtype: torch.dtype = torch.float32) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(NUMPY_TYPES[dtype]))
        self._inputs.append(helper.make_tensor_value_info(name, kind, None))
        return name

    def output(self, name: str, value: str | None = None) -> str:
        """Without a `value`, a node must write to the name."""
        if value:
            self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
        return name

    def constant(self, value: Tensor | float | Sequence[int], dtype: Any = None) -> str:
        if not isinstance(value, Tensor):
            array = np.array(value, dtype or (np.float32 if isinstance(value, float) else np.int64))
            if (key := (repr(value), array.dtype)) not in self._scalars:
                self._scalars[key] = self._name()
                self._constants.append(numpy_helper.from_array(array, self._scalars[key]))
            return self._scalars[key]
        array = value.detach().contiguous().numpy()
        if array.nbytes < _PAGE:
            self._constants.append(numpy_helper.from_array(array, self._name()))
            return self._constants[-1].name
        offset = self._weights.seek(-self._weights.tell() % _PAGE, 1)
        self._weights.write(array.data)
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=self._name(), dims=array.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
        for field, text in (("location", Path(self._weights.name).name), ("offset", offset), ("length", array.nbytes)):
            tensor.external_data.add(key=field, value=str(text))
        self._constants.append(tensor)
        return tensor.name

    def node(self, operation: str, *inputs: str, also: Sequence[str] = (), **attributes: Any) -> str:
        """Its first result. `also` names the others."""
        domain, name = _CONTRIBUTED if operation in _IN_CONTRIBUTED else "", self._name()
        self._nodes.append(helper.make_node(operation, inputs, [name, *also], domain=domain, **attributes))
        return name

    def in_blocks(self, x: str, features: int, size: int) -> str:
        """As `rotation.in_blocks`, on [B, T, features]."""
        blocks = self.node("Reshape", x, self.constant([0, -1, size]))
        spread = self.node("MatMul", blocks, self.constant(flat_rotation(size)))
        return self.node("Reshape", spread, self.constant([0, -1, features]))

    def rounded(self, x: str) -> Callable[[Tensor, Tensor | None], str]:
        """What multiplies `x` by weights [outputs, inputs] and adds a bias.

        Each row of the weights and of `x` has its own scale, so no result depends on its batch-mates.
        """
        step, zero = self.constant(1 / LARGEST), self.constant(ZERO_POINT, np.uint8)
        peaks = self.node("Add", self.node("ReduceMax", self.node("Abs", x), axes=[-1]), self.constant(1e-12))
        whole = self.node("QuantizeLinear", self.node("Div", x, peaks), step, zero)

        def product(weight: Tensor, bias: Tensor | None) -> str:
            integers, scales = in_int8(weight)
            y = self.node("MatMulIntegerToFloat", whole, self.constant(integers.T), step, self.constant(scales), zero)
            y = self.node("Mul", y, peaks)
            return y if bias is None else self.node("Add", y, self.constant(bias))

        return product

    def linear(self, x: str, weight: Tensor, bias: Tensor | None = None) -> str:
        return self.rounded(x)(weight, bias)

    def serialized(self) -> bytes:
        graph = helper.make_graph(self._nodes, "step", self._inputs, self._outputs, self._constants)
        sets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIBUTED, 1)]
        return helper.make_model(graph, opset_imports=sets, ir_version=8).SerializeToString()
