"""Encodes a graph as a .tflite flatbuffer. A table is a dict by the schema's field numbers."""

import struct
from collections.abc import Iterable
from typing import TypeAlias

from graph import Graph, Op, Tensor

# A tuple is a vector of int32, and a list a vector of tables.
Table: TypeAlias = "dict[int, int | float | Child]"
Child: TypeAlias = "Table | list[Table] | tuple[int, ...] | bytes | str"

TYPES = {"float32": 0, "float16": 1, "int32": 2}
# For each kind: its BuiltinOperator, and its member of the BuiltinOptions union.
OPERATORS = {
    "add": (0, 11),
    "conv": (3, 1),
    "dense": (9, 8),
    "softmax": (25, 9),
    "gather": (36, 23),
    "pool": (40, 27),
    "cast": (53, 37),
}
RELU = 1
SCHEMA_VERSION = 3
POOL_AXES = Tensor("pool_axes", (2,), "int32", struct.pack("<2i", 1, 2))


def append_value(out: bytearray, slot: int, value: Child) -> None:
    """Appends a value, then what it refers to, and points the offset at `slot` to it."""
    if isinstance(value, dict):
        # Every field gets four bytes; a narrower one reads the first, which is the lowest.
        offsets = [4 + 4 * number for number in range(max(value, default=-1) + 1)]
        present = [offset if number in value else 0 for number, offset in enumerate(offsets)]
        vtable = len(out) + len(out) % 2
        out += bytes(len(out) % 2)
        sizes = [4 + 2 * len(offsets), 4 + 4 * len(offsets)]
        out += struct.pack(f"<{2 + len(offsets)}H", *sizes, *present)
    alignment = 16 if isinstance(value, bytes) else 4
    out += bytes(-(len(out) + 4) % alignment)
    start = len(out)
    struct.pack_into("<I", out, slot, start - slot)

    if isinstance(value, dict):
        out += struct.pack("<i", start - vtable) + bytes(4 * len(offsets))
        for number, item in value.items():
            if isinstance(item, int | float):
                code = "<f" if isinstance(item, float) else "<i"
                struct.pack_into(code, out, start + offsets[number], item)
            else:
                append_value(out, start + offsets[number], item)
    elif isinstance(value, list):
        out += struct.pack("<I", len(value)) + bytes(4 * len(value))
        for position, table in enumerate(value):
            append_value(out, start + 4 + 4 * position, table)
    elif isinstance(value, tuple):
        out += struct.pack(f"<I{len(value)}i", len(value), *value)
    else:
        data = value.encode() if isinstance(value, str) else value
        out += struct.pack("<I", len(data)) + data + b"\0"


def build_options(op: Op) -> Table:
    if op.kind == "conv":
        return {1: op.stride, 2: op.stride, 3: RELU}
    if op.kind == "cast":
        return {0: TYPES[op.inputs[0].type], 1: TYPES[op.output.type]}
    return {0: 1.0} if op.kind == "softmax" else {}


def encode_tflite(graph: Graph) -> bytes:
    constants = [POOL_AXES, *graph.constants]
    tensors = [*constants, *graph.inputs, *(op.output for op in graph.ops)]
    index = {tensor.name: position for position, tensor in enumerate(tensors)}
    kinds = sorted({op.kind for op in graph.ops})

    def get_indices(group: Iterable[Tensor]) -> tuple[int, ...]:
        return tuple(index[tensor.name] for tensor in group)

    def build_tensor_table(tensor: Tensor) -> Table:
        buffer = index[tensor.name] + 1 if tensor.data else 0  # Buffer 0 is always empty.
        sizes = tuple(max(size, 1) for size in tensor.shape)
        return {0: sizes, 1: TYPES[tensor.type], 2: buffer, 3: tensor.name, 7: tensor.shape}

    def build_operator_table(op: Op) -> Table:
        inputs = [*op.inputs, POOL_AXES] if op.kind == "pool" else op.inputs
        operands: Table = {
            0: kinds.index(op.kind),
            1: get_indices(inputs),
            2: get_indices([op.output]),
        }
        return {**operands, 3: OPERATORS[op.kind][1], 4: build_options(op)}

    def build_tensor_maps(group: list[Tensor]) -> list[Table]:
        """Sorted as the converter sorts a signature, which need not be the graph's order."""
        return [{0: name, 1: index[name]} for name in sorted(tensor.name for tensor in group)]

    subgraph: Table = {
        0: [build_tensor_table(tensor) for tensor in tensors],
        1: get_indices(graph.inputs),
        2: get_indices(graph.outputs),
        3: [build_operator_table(op) for op in graph.ops],
    }
    codes: list[Table] = [{0: OPERATORS[kind][0], 3: OPERATORS[kind][0]} for kind in kinds]
    buffers: list[Table] = [{0: tensor.data} for tensor in constants]
    signature: Table = {
        0: build_tensor_maps(graph.inputs),
        1: build_tensor_maps(graph.outputs),
        2: "serving_default",
    }
    model: Table = {0: SCHEMA_VERSION, 1: codes, 2: [subgraph], 4: [{}, *buffers], 7: [signature]}
    out = bytearray(b"\0\0\0\0TFL3")
    append_value(out, 0, model)
    return bytes(out)
