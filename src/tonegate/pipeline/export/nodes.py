"""Lets a torch module name the ONNX operator that it is to become."""

from typing import Any

import torch
from torch import Tensor

# Without VNNI, a processor adds pairs of products in 16 bits, which 8-bit weights would overflow.
LARGEST_WEIGHT = 63


def node(operator: str, *inputs: Tensor | None, like: Tensor, **attributes: Any) -> Tensor:
    """One node of the traced graph. In torch it computes nothing, and has the shape of `like`.

    An attribute's name ends in its type, as the exporter wants: `axis_i=0`.
    """
    shape, dtype = [int(size) for size in like.shape], like.dtype

    class Node(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, *given: Tensor | None) -> Tensor:
            return torch.zeros(shape, dtype=dtype)

        @staticmethod
        def symbolic(graph: Any, *given: Any) -> Any:
            output = graph.op(operator, *given, **attributes)
            return output.setType(given[0].type().with_dtype(dtype).with_sizes([None] * len(shape)))

    output: Tensor = Node.apply(*inputs)  # type: ignore[no-untyped-call]
    return output


def quantised(values: Tensor, scale: Tensor, zero_point: Tensor) -> Tensor:
    return node("QuantizeLinear", values, scale, zero_point, like=values.byte())
