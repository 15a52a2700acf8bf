"""Writes small .onnx models of every value type, and tensor files for them, into argv[1]."""

import struct
import sys
import zipfile
from pathlib import Path

from onnx_format import encode_field, encode_node

FLOAT, STRING, BFLOAT16, FLOAT8E4M3FN, INT4 = 1, 8, 16, 17, 22
TENSOR_ELEMENTS, MAP_ELEMENTS = 1, 4
STRINGS_ATTRIBUTE = 8
ML_DOMAIN = "ai.onnx.ml"


def encode_tensor_type(element: int, shape: list[int | str] | None) -> bytes:
    if shape is None:
        return encode_field(1, encode_field(1, element))
    dims = (encode_field(1 if isinstance(size, int) else 2, size) for size in shape)
    return encode_field(1, encode_field(1, element) + encode_field(2, encode_field(1, *dims)))


def encode_sequence_type(element: bytes) -> bytes:
    return encode_field(4, encode_field(1, element))


def encode_model(nodes: list[bytes], inputs: dict[str, bytes], outputs: dict[str, bytes]) -> bytes:
    graph = encode_field(1, *nodes) + encode_field(2, "graph")
    for number, types in ((11, inputs), (12, outputs)):
        for name, declared in types.items():
            graph += encode_field(number, encode_field(1, name) + encode_field(2, declared))
    opsets = (encode_field(2, 21), encode_field(1, ML_DOMAIN) + encode_field(2, 1))
    return encode_field(1, 10) + encode_field(7, graph) + encode_field(8, *opsets)


def encode_unary_model(kind: str, source: bytes, result: bytes, **attributes: int) -> bytes:
    return encode_model([encode_node(kind, ["x"], "y", **attributes)], {"x": source}, {"y": result})


def encode_keyed_node(kind: str, source: str, result: str, attribute_name: str) -> bytes:
    keys = encode_field(9, "newt", "frog") + encode_field(20, STRINGS_ATTRIBUTE)
    return (
        encode_node(kind, [source], result)
        + encode_field(5, encode_field(1, attribute_name) + keys)
        + encode_field(7, ML_DOMAIN)
    )


def build_models() -> dict[str, bytes]:
    vector = encode_tensor_type(FLOAT, ["n"])
    any_rank = encode_tensor_type(FLOAT, None)
    words = encode_tensor_type(STRING, [2])
    sequence = encode_sequence_type(any_rank)
    optional = encode_field(9, encode_field(1, any_rank))
    scores = encode_field(
        5, encode_field(1, STRING) + encode_field(2, encode_tensor_type(FLOAT, []))
    )
    models = {
        "subtract": encode_model(
            [encode_node("Sub", ["a", "b"], "difference"), encode_node("Add", ["a", "b"], "sum")],
            {"a": vector, "b": vector},
            {"difference": vector, "sum": vector},
        ),
        "any_rank": encode_unary_model("Neg", any_rank, any_rank),
        "strings": encode_unary_model("Identity", words, words),
        "sequence": encode_unary_model("Identity", sequence, sequence),
        "optional": encode_unary_model("Identity", optional, optional),
        "maps": encode_model(
            [
                encode_keyed_node("DictVectorizer", "x", "row", "string_vocabulary"),
                encode_keyed_node("ZipMap", "row", "y", "classlabels_strings"),
            ],
            {"x": scores},
            {"y": encode_sequence_type(scores)},
        ),
    }
    triple = encode_tensor_type(FLOAT, [3])
    for name, element in (("bfloat16", BFLOAT16), ("float8", FLOAT8E4M3FN), ("int4", INT4)):
        narrow = encode_tensor_type(element, [3])
        models[f"from_{name}"] = encode_unary_model("Cast", narrow, triple, to=FLOAT)
        models[f"to_{name}"] = encode_unary_model("Cast", triple, narrow, to=element)
    return {f"{name}.onnx": model for name, model in models.items()}


def pack_floats(*values: float) -> bytes:
    return struct.pack(f"<{len(values)}f", *values)


def encode_npy(dtype: str, shape: tuple[int, ...], data: bytes) -> bytes:
    header = repr({"descr": dtype, "fortran_order": False, "shape": shape}).encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + data


def encode_float_npy(*values: float) -> bytes:
    return encode_npy("<f4", (len(values),), pack_floats(*values))


def encode_float_pb(name: str, *values: float) -> bytes:
    header = encode_field(1, len(values)) + encode_field(2, FLOAT) + encode_field(8, name)
    return header + encode_field(9, pack_floats(*values))


def encode_strings_pb(*values: str) -> bytes:
    return encode_field(1, len(values)) + encode_field(2, STRING) + encode_field(6, *values)


def encode_sequence_pb(*tensors: bytes) -> bytes:
    return encode_field(2, TENSOR_ELEMENTS) + encode_field(3, *tensors)


def encode_map_pb(**entries: float) -> bytes:
    scalars = (encode_field(2, FLOAT) + encode_field(9, pack_floats(x)) for x in entries.values())
    values = encode_field(5, encode_sequence_pb(*scalars))
    return encode_field(2, STRING) + encode_field(4, *entries) + values


def encode_maps_pb(**entries: float) -> bytes:
    return encode_field(2, MAP_ELEMENTS) + encode_field(6, encode_map_pb(**entries))


def build_tensor_files() -> dict[str, bytes]:
    return {
        # The names are in the reverse of the model's order.
        "named/input_0.pb": encode_float_pb("b", 1, 2),
        "named/input_1.pb": encode_float_pb("a", 10, 20),
        "named/output_0.pb": encode_float_pb("sum", 11, 22),
        "named/output_1.pb": encode_float_pb("difference", 9, 18),
        "misnamed/input_0.pb": encode_float_pb("data_0", 10, 20),
        "misnamed/input_1.pb": encode_float_pb("", 1, 2),
        "misnamed/output_0.pb": encode_float_pb("output", 9, 18),
        "no_floats.pb": encode_float_pb(""),
        "matrix.npy": encode_npy("<f4", (1, 3), pack_floats(-1, 2, -6)),
        "triple.npy": encode_float_npy(1, -2, 6),
        "int4.pb": encode_field(1, 3) + encode_field(2, INT4) + encode_field(9, b"\xe1\x06"),
        "strings.pb": encode_strings_pb("né€😀", ""),
        "strings.npy": encode_npy("<U5", (2,), "né€😀".ljust(10, "\0").encode("utf-32-le")),
        "other_strings.pb": encode_strings_pb("né€😀", "x"),
        "sequence.pb": encode_sequence_pb(encode_float_pb("", 10, 20), encode_float_pb("", 1, 2)),
        "other_sequence.pb": encode_sequence_pb(
            encode_float_pb("", 10, 20), encode_float_pb("", 1, 3)
        ),
        "one_element.pb": encode_sequence_pb(encode_float_pb("", 1, -2, 6)),
        "no_elements.pb": encode_sequence_pb(),
        "map.pb": encode_map_pb(frog=0.25, newt=0.75),
        "maps.pb": encode_maps_pb(newt=0.75, frog=0.25),
        "other_values.pb": encode_maps_pb(newt=0.25, frog=0.75),
        "other_keys.pb": encode_maps_pb(toad=0.75, frog=0.25),
    }


def write_npz(path: Path, compression: int, **arrays: bytes) -> None:
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:  # As NumPy does.
                entry.write(array)


def main() -> None:
    directory = Path(sys.argv[1])
    for name, content in (build_models() | build_tensor_files()).items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    first, second = encode_float_npy(10, 20), encode_float_npy(1, 2)
    write_npz(directory / "named.npz", zipfile.ZIP_DEFLATED, b=second, a=first)
    write_npz(directory / "unnamed.npz", zipfile.ZIP_STORED, arr_0=first, arr_1=second)
    write_npz(directory / "unordered.npz", zipfile.ZIP_STORED, arr_1=second, arr_0=first)
    write_npz(
        directory / "outputs.npz",
        zipfile.ZIP_STORED,
        sum=encode_float_npy(11, 22),
        difference=encode_float_npy(9, 18),
    )


if __name__ == "__main__":
    main()
