"""Writes synthetic .onnx models, for ONNX-only features, into the directory in argv[1]."""

import struct
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "models"))
from onnx_format import encode_field, encode_node  # noqa: E402

FLOAT, INT64, BOOL = 1, 7, 9
GRAPH_ATTRIBUTE = 5
EXTERNAL = 1
WIDTH = 512


def encode_value_info(name: str, element: int, *shape: int) -> bytes:
    dims = (encode_field(1, size) for size in shape)
    return encode_field(1, name) + encode_field(
        2, encode_field(1, encode_field(1, element) + encode_field(2, encode_field(1, *dims)))
    )


def encode_graph(
    nodes: list[bytes], inputs: list[bytes], outputs: list[bytes], *data: bytes
) -> bytes:
    signature = encode_field(11, *inputs) + encode_field(12, *outputs)
    return encode_field(1, *nodes) + encode_field(2, "graph") + encode_field(5, *data) + signature


def encode_model(nodes: list[bytes], *data: bytes) -> bytes:
    body = encode_graph(
        nodes,
        [encode_value_info("x", FLOAT, 1, WIDTH)],
        [encode_value_info("y", FLOAT, 1, WIDTH)],
        *data,
    )
    return encode_field(1, 8) + encode_field(7, body) + encode_field(8, encode_field(2, 13))


def build_loop_model() -> bytes:
    """Five iterations of a Tanh whose name would need escaping in JSON."""
    body = encode_graph(
        [
            encode_node("Tanh", ["a"], "b") + encode_field(3, 'a "quoted\\ name'),
            encode_node("Identity", ["go"], "more"),
        ],
        [
            encode_value_info("round", INT64),
            encode_value_info("go", BOOL),
            encode_value_info("a", FLOAT, 1, WIDTH),
        ],
        [encode_value_info("more", BOOL), encode_value_info("b", FLOAT, 1, WIDTH)],
    )
    attribute = encode_field(1, "body") + encode_field(6, body) + encode_field(20, GRAPH_ATTRIBUTE)
    rounds = (
        encode_field(2, INT64) + encode_field(8, "rounds") + encode_field(9, struct.pack("<q", 5))
    )
    return encode_model(
        [encode_node("Loop", ["rounds", "", "x"], "y") + encode_field(5, attribute)], rounds
    )


def build_external_data_model() -> bytes:
    location = encode_field(
        13, encode_field(1, "location") + encode_field(2, "external.data")
    ) + encode_field(14, EXTERNAL)
    bias = encode_field(1, WIDTH) + encode_field(2, FLOAT) + encode_field(8, "bias") + location
    return encode_model([encode_node("Add", ["x", "bias"], "y")], bias)


def build_mixed_model() -> bytes:
    """Three nodes that QNN supports, then one that it does not."""
    steps = [("Tanh", "x", "a"), ("Sigmoid", "a", "b"), ("Exp", "b", "c"), ("Acosh", "c", "y")]
    return encode_model([encode_node(kind, [source], result) for kind, source, result in steps])


def main() -> None:
    directory = Path(sys.argv[1])
    directory.mkdir(exist_ok=True)
    for name, build in (
        ("looping", build_loop_model),
        ("external", build_external_data_model),
        ("mixed", build_mixed_model),
    ):
        (directory / f"{name}.onnx").write_bytes(build())
    bias = [100.0 if index == 7 else 0.0 for index in range(WIDTH)]
    (directory / "external.data").write_bytes(struct.pack(f"<{WIDTH}f", *bias))


if __name__ == "__main__":
    main()
