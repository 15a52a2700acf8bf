"""A format-independent network. Images are NHWC and kernels OHWI; -1 is a dynamic size."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    type: str = "float32"
    data: bytes = b""  # Little-endian; only a constant has any.


@dataclass(frozen=True)
class Op:
    kind: str  # conv (padded, with ReLU), pool (global mean), dense, gather, add, softmax or cast
    inputs: list[Tensor]
    output: Tensor
    stride: int = 1


@dataclass
class Graph:
    inputs: list[Tensor] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)
    constants: list[Tensor] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)
