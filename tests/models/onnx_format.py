"""Encodes a graph as an .onnx protobuf. The numbers are the fields' numbers in onnx.proto."""

from graph import Graph, Op, Tensor

TYPES = {"float32": 1, "int32": 6, "float16": 10}
IR_VERSION = 8
OPERATOR_SET = 13
CHANNELS_FIRST = [0, 3, 1, 2]
INT_ATTRIBUTE, STRING_ATTRIBUTE, INTS_ATTRIBUTE = 2, 3, 7


def encode_varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + encode_varint(value >> 7)


def encode_field(number: int, *values: int | str | bytes) -> bytes:
    """Encodes a field once for each value. A message is the sum of its fields."""
    parts = []
    for value in values:
        if isinstance(value, int):
            parts += [encode_varint(number << 3), encode_varint(value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [encode_varint(number << 3 | 2), encode_varint(len(data)), data]
    return b"".join(parts)


def encode_attribute(name: str, value: int | str | list[int]) -> bytes:
    if isinstance(value, list):
        return encode_field(1, name) + encode_field(8, *value) + encode_field(20, INTS_ATTRIBUTE)
    if isinstance(value, str):
        return encode_field(1, name) + encode_field(4, value) + encode_field(20, STRING_ATTRIBUTE)
    return encode_field(1, name) + encode_field(3, value) + encode_field(20, INT_ATTRIBUTE)


def encode_node(
    kind: str, inputs: list[str], output: str, **attributes: int | str | list[int]
) -> bytes:
    encoded = (encode_attribute(name, value) for name, value in attributes.items())
    return (
        encode_field(1, *inputs)
        + encode_field(2, output)
        + encode_field(4, kind)
        + encode_field(5, *encoded)
    )


def encode_op(op: Op, is_first_conv: bool) -> list[bytes]:
    inputs, output = [tensor.name for tensor in op.inputs], op.output.name
    step = f"{output}_step"
    if op.kind == "conv":
        nodes = []
        # ONNX convolves channels-first. The runtime folds a kernel's transpose when it loads.
        for index in (0, 1) if is_first_conv else (1,):
            transposed = f"{inputs[index]}_nchw"
            nodes.append(encode_node("Transpose", [inputs[index]], transposed, perm=CHANNELS_FIRST))
            inputs[index] = transposed
        conv = encode_node("Conv", inputs, step, strides=[op.stride] * 2, auto_pad="SAME_UPPER")
        return [*nodes, conv, encode_node("Relu", [step], output)]
    if op.kind == "pool":
        return [
            encode_node("GlobalAveragePool", inputs, step),
            encode_node("Flatten", [step], output),
        ]
    if op.kind == "dense":
        return [encode_node("Gemm", inputs, output, transB=1)]
    if op.kind == "cast":
        return [encode_node("Cast", inputs, output, to=TYPES[op.output.type])]
    return [encode_node(op.kind.capitalize(), inputs, output)]


def encode_initializer(tensor: Tensor) -> bytes:
    layout = encode_field(1, *tensor.shape) + encode_field(2, TYPES[tensor.type])
    return layout + encode_field(8, tensor.name) + encode_field(9, tensor.data)


def encode_value_info(tensor: Tensor) -> bytes:
    dims = (
        encode_field(2, f"{tensor.name}_{axis}") if size < 0 else encode_field(1, size)
        for axis, size in enumerate(tensor.shape)
    )
    tensor_type = encode_field(1, TYPES[tensor.type]) + encode_field(2, encode_field(1, *dims))
    return encode_field(1, tensor.name) + encode_field(2, encode_field(1, tensor_type))


def encode_onnx(graph: Graph) -> bytes:
    first_conv = next(op for op in graph.ops if op.kind == "conv")
    nodes = [encoded for op in graph.ops for encoded in encode_op(op, op is first_conv)]
    body = (
        encode_field(1, *nodes)
        + encode_field(2, "convnet")
        + encode_field(5, *map(encode_initializer, graph.constants))
        + encode_field(11, *map(encode_value_info, graph.inputs))
        + encode_field(12, *map(encode_value_info, graph.outputs))
    )
    return (
        encode_field(1, IR_VERSION)
        + encode_field(7, body)
        + encode_field(8, encode_field(2, OPERATOR_SET))
    )
