#!/usr/bin/env python3
"""Writes a small convolutional classifier with seeded weights, as .tflite or .onnx.

Both formats hold the same network and take the same NHWC image. Every layer but the first costs
the same, so `--layers 33` is about 3% more work than the default.
"""

import argparse
import math
import random
import struct
from pathlib import Path

from graph import Graph, Op, Tensor
from onnx_format import encode_onnx
from tflite_format import encode_tflite

ENCODERS = {".tflite": encode_tflite, ".onnx": encode_onnx}
VARIANTS = {
    "plain": "one float32 image in, scores out",
    "two-inputs": "adds an int32 input 'token' (0 to 3) and a second output 'logits'",
    "dynamic": "the batch, height and width are dynamic",
    "dynamic-batch": "only the batch is dynamic",
    "float16": "the input and the output are float16",
}
TOKENS = 4


class GraphBuilder:
    def __init__(self, seed: int) -> None:
        self.graph = Graph()
        self.random = random.Random(seed)

    def add_weights(self, *shape: int, gain: float = 1.0) -> Tensor:
        """Scaled by the fan-in, so that activations neither overflow nor become subnormal."""
        bound = gain * math.sqrt(6 / math.prod(shape[1:]))
        values = [self.random.uniform(-bound, bound) for _ in range(math.prod(shape))]
        name = f"weights{len(self.graph.constants)}"
        tensor = Tensor(name, shape, data=struct.pack(f"<{len(values)}f", *values))
        self.graph.constants.append(tensor)
        return tensor

    def add_input(self, tensor: Tensor) -> Tensor:
        self.graph.inputs.append(tensor)
        return tensor

    def add_op(self, kind: str, inputs: list[Tensor], output: Tensor, stride: int = 1) -> Tensor:
        self.graph.ops.append(Op(kind, inputs, output, stride))
        return output


def build_graph(args: argparse.Namespace) -> Graph:
    builder = GraphBuilder(args.seed)
    batch = -1 if args.variant.startswith("dynamic") else 1
    side = -1 if args.variant == "dynamic" else args.resolution
    half_side = -1 if side < 0 else (side + 1) // 2
    outer_type = "float16" if args.variant == "float16" else "float32"
    per_class = (batch, args.classes)

    x = builder.add_input(Tensor("image", (batch, side, side, 3), outer_type))
    if outer_type != "float32":
        x = builder.add_op("cast", [x], Tensor("widened", x.shape))
    for layer in range(args.layers):
        kernel = builder.add_weights(args.channels, 3, 3, x.shape[3])
        bias = builder.add_weights(args.channels, gain=0.01)
        output = Tensor(f"conv{layer}", (batch, half_side, half_side, args.channels))
        x = builder.add_op("conv", [x, kernel, bias], output, stride=2 if layer == 0 else 1)
    x = builder.add_op("pool", [x], Tensor("pooled", (batch, args.channels)))
    dense = [
        builder.add_weights(args.classes, args.channels),
        builder.add_weights(args.classes, gain=0.01),
    ]
    x = builder.add_op("dense", [x, *dense], Tensor("dense", per_class))

    extra_outputs = []
    if args.variant == "two-inputs":
        token = builder.add_input(Tensor("token", (1,), "int32"))
        table = builder.add_weights(TOKENS, args.classes)
        row = builder.add_op("gather", [table, token], Tensor("row", per_class))
        x = builder.add_op("add", [x, row], Tensor("logits", per_class))
        extra_outputs.append(x)
    if outer_type == "float32":
        x = builder.add_op("softmax", [x], Tensor("scores", per_class))
    else:
        x = builder.add_op("softmax", [x], Tensor("wide_scores", per_class))
        x = builder.add_op("cast", [x], Tensor("scores", per_class, outer_type))
    builder.graph.outputs = [x, *extra_outputs]
    return builder.graph


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a .tflite or .onnx file")
    parser.add_argument("--layers", type=int, default=32, help="3x3 convolutions")
    parser.add_argument("--channels", type=int, default=32)
    parser.add_argument("--resolution", type=int, default=40, help="the image's width and height")
    parser.add_argument("--classes", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    variants = "; ".join(f"{name}: {meaning}" for name, meaning in VARIANTS.items())
    parser.add_argument("--variant", choices=list(VARIANTS), default="plain", help=variants)
    args = parser.parse_args()
    encode = ENCODERS.get(args.output.suffix.lower())
    if encode is None:
        parser.error(f"{args.output} must end in .tflite or .onnx")
    if min(args.layers, args.channels, args.resolution, args.classes) < 1:
        parser.error("--layers, --channels, --resolution and --classes must each be at least 1")
    args.output.parent.mkdir(parents=True, exist_ok=True)
    args.output.write_bytes(encode(build_graph(args)))


if __name__ == "__main__":
    main()
