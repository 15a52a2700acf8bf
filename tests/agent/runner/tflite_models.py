"""Writes synthetic .tflite models, for TFLite-only features, into the directory in argv[1]."""

import struct
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "models"))
from tflite_format import SCHEMA_VERSION, Table, append_value  # noqa: E402

FLOAT, INT32, INT64, STRING, BOOL = 0, 2, 4, 5, 6
ADD, MUL, GATHER, GREATER, WHERE, SLICE = 0, 18, 36, 61, 109, 65
FLOOR_MOD, IF = 95, 118
OPERATOR_CODES = [ADD, MUL, GATHER, GREATER, WHERE, SLICE, FLOOR_MOD, IF]
IF_OPTIONS, UNKNOWN_OPTIONS_2 = 92, 200
# The indexes of the constant buffers that every model has.
TWO_FLOAT, REVERSED_INT32, ZERO_INT32 = 1, 2, 3
BUFFERS: list[Table] = [
    {},
    {0: struct.pack("<f", 2)},
    {0: struct.pack("<2i", 1, 0)},
    {0: struct.pack("<i", 0)},
]


def make_tensor(name: str, element: int, shape: tuple[int, ...] | None, buffer: int = 0) -> Table:
    """A size of -N is dynamic and initially N. A `shape` of None is an unknown rank."""
    table: Table = {1: element, 2: buffer, 3: name}
    if shape is not None:
        declared = tuple(max(size, -1) for size in shape)
        table |= {0: tuple(abs(size) for size in shape), 7: declared, 8: 1}
    return table


def make_operator(code: int, inputs: tuple[int, ...], output: int) -> Table:
    return {0: OPERATOR_CODES.index(code), 1: inputs, 2: (output,)}


def make_signature(
    key: str, subgraph: int, inputs: dict[str, int], outputs: dict[str, int]
) -> Table:
    def make_tensor_maps(indexes: dict[str, int]) -> list[Table]:
        return [{0: name, 1: index} for name, index in indexes.items()]

    return {0: make_tensor_maps(inputs), 1: make_tensor_maps(outputs), 2: key, 4: subgraph}


def make_arithmetic_graph(
    code: int, shape: tuple[int, ...] | None, operator_fields: "Table | None" = None
) -> Table:
    """Applies the binary operator `code` to x and 2."""
    tensors = [
        make_tensor("graph_x:0", FLOAT, shape),
        make_tensor("two", FLOAT, (), TWO_FLOAT),
        make_tensor("graph_y:0", FLOAT, shape),
        make_tensor("scratch", FLOAT, (0,)),
    ]
    operator = make_operator(code, (0, 1), 2) | (operator_fields or {})
    return {0: tensors, 1: (0,), 2: (2,), 3: [operator]}


def make_branch_graph(then_subgraph: int, else_subgraph: int) -> Table:
    """Applies `then_subgraph` to x if x exceeds 2, and otherwise `else_subgraph`."""
    tensors = [
        make_tensor("x", FLOAT, (1,)),
        make_tensor("two", FLOAT, (), TWO_FLOAT),
        make_tensor("y", FLOAT, (1,)),
        make_tensor("condition", BOOL, (1,)),
    ]
    branch = make_operator(IF, (3, 0), 2) | {3: IF_OPTIONS, 4: {0: then_subgraph, 1: else_subgraph}}
    return {0: tensors, 1: (0,), 2: (2,), 3: [make_operator(GREATER, (0, 1), 3), branch]}


def make_mixed_model(operator_fields: Table) -> tuple[list[Table], list[Table]]:
    """XNNPACK lacks FLOOR_MOD. `operator_fields` extends the operators of "modulo" and "add"."""
    subgraphs = [
        make_arithmetic_graph(FLOOR_MOD, (1,), operator_fields=operator_fields),
        make_arithmetic_graph(ADD, (1,), operator_fields=operator_fields),
        make_branch_graph(3, 4),
        make_arithmetic_graph(MUL, (1,)),
        make_arithmetic_graph(ADD, (1,)),
    ]
    keys = ["modulo", "add", "branch"]
    return subgraphs, [make_signature(key, i, {"x": 0}, {"y": 2}) for i, key in enumerate(keys)]


def make_where_graph() -> Table:
    """Returns the indexes of the elements of x that exceed 2."""
    tensors = [
        make_tensor("x", FLOAT, (4,)),
        make_tensor("two", FLOAT, (), TWO_FLOAT),
        make_tensor("mask", BOOL, (4,)),
        make_tensor("indexes", INT64, (-1, 1)),
    ]
    operators = [make_operator(GREATER, (0, 1), 2), make_operator(WHERE, (2,), 3)]
    return {0: tensors, 1: (0,), 2: (3,), 3: operators}


def make_slice_graph() -> Table:
    """Returns x[:length] + 2. The file declares a larger output than a short slice gives."""
    tensors = [
        make_tensor("x", FLOAT, (8,)),
        make_tensor("length", INT32, (1,)),
        make_tensor("begin", INT32, (1,), ZERO_INT32),
        make_tensor("prefix", FLOAT, (-4,)),
        make_tensor("two", FLOAT, (), TWO_FLOAT),
        make_tensor("y", FLOAT, (-4,)),
    ]
    operators = [make_operator(SLICE, (0, 2, 1), 3), make_operator(ADD, (3, 4), 5)]
    return {0: tensors, 1: (0, 1), 2: (5,), 3: operators}


def make_string_graph() -> Table:
    """Reverses two strings."""
    tensors = [
        make_tensor("words", STRING, (2,)),
        make_tensor("order", INT32, (2,), REVERSED_INT32),
        make_tensor("reversed", STRING, (2,)),
    ]
    return {0: tensors, 1: (0,), 2: (2,), 3: [make_operator(GATHER, (0, 1), 2)]}


def encode_model(subgraphs: list[Table], signatures: list[Table], buffers: list[Table]) -> bytes:
    codes: list[Table] = [{0: code, 3: code} for code in OPERATOR_CODES]
    out = bytearray(b"\0\0\0\0TFL3")
    append_value(out, 0, {0: SCHEMA_VERSION, 1: codes, 2: subgraphs, 4: buffers, 7: signatures})
    return bytes(out)


def encode_with_appended_weights(subgraph: Table, signature: Table) -> bytes:
    """Stores the constant 2 after the flatbuffer, as the converter does for a large model."""
    weights_offset = 4096
    marker = struct.pack("<4i", 0x7A7A7A7A, 0, 4, 0)
    for padding in range(2):
        # Fields 1 and 2 are 64 bits wide, so each takes two of append_value's 32-bit slots.
        buffer: Table = {1: 0x7A7A7A7A, 2: 0, 3: 4, 4: 0}
        padded = subgraph | {4: "p" * 4 * padding}
        model = bytearray(encode_model([padded], [signature], [{}, buffer]))
        position = model.index(marker)
        if position % 8 == 0:
            break
    table = position - 8
    vtable = table - struct.unpack_from("<i", model, table)[0]
    struct.pack_into("<3H", model, vtable + 8, 16, 0, 0)
    struct.pack_into("<Q", model, position, weights_offset)
    return bytes(model).ljust(weights_offset, b"\0") + struct.pack("<f", 2) + bytes(64)


def main() -> None:
    two_graphs = [make_arithmetic_graph(ADD, (1, 2)), make_arithmetic_graph(MUL, (1, 3))]
    graphs_and_signatures = {
        # The first signature is not subgraph 0.
        "signatures": (
            two_graphs,
            [
                make_signature("multiply", 1, {"x": 0}, {"product": 2}),
                make_signature("add", 0, {"x": 0}, {"sum": 2}),
            ],
        ),
        "partial-signatures": (
            two_graphs,
            [make_signature("multiply", 1, {}, {}), make_signature("add", 0, {"x": 0}, {})],
        ),
        "mixed-signatures": make_mixed_model({}),
        "newer-schema": make_mixed_model({11: UNKNOWN_OPTIONS_2, 12: {}}),
        "unknown-rank": ([make_arithmetic_graph(ADD, None)], []),
        "dynamic-length": ([make_arithmetic_graph(ADD, (-1,))], []),
        "intermediates": ([make_arithmetic_graph(ADD, (1, 2), operator_fields={8: (3,)})], []),
        "where": ([make_where_graph()], [make_signature("find", 0, {"x": 0}, {"indexes": 3})]),
        "slice": ([make_slice_graph()], []),
        "strings": ([make_string_graph()], []),
    }
    directory = Path(sys.argv[1])
    for name, (subgraphs, signatures) in graphs_and_signatures.items():
        (directory / f"{name}.tflite").write_bytes(encode_model(subgraphs, signatures, BUFFERS))
    (directory / "appended-weights.tflite").write_bytes(
        encode_with_appended_weights(two_graphs[0], make_signature("add", 0, {"x": 0}, {}))
    )


if __name__ == "__main__":
    main()
