#!/usr/bin/env python3
"""Times a model through its runtime's own Python API, as a check on Paddock's latency.

Run it in a virtual environment made from third_party/runtimes/peer-requirements.txt. It prints
one JSON object. Without --input, and for all inputs after the first, the values are seeded.
"""

import argparse
import functools
import importlib
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Inference = Callable[[], object]


def import_module(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        sys.exit(f"runtime_peer: {error}; install third_party/runtimes/peer-requirements.txt")


def make_input(shape: list[Any], dtype: str, raw: Path | None) -> Any:
    numpy = import_module("numpy")
    sizes = [size if isinstance(size, int) and size >= 0 else 1 for size in shape]
    kind = numpy.dtype(dtype)
    if raw is not None:
        data, expected = raw.read_bytes(), int(numpy.prod(sizes)) * kind.itemsize
        if len(data) != expected:
            sys.exit(f"runtime_peer: {raw} has {len(data)} bytes; the model requires {expected}")
        return numpy.frombuffer(data, kind).reshape(sizes).copy()
    generator = numpy.random.default_rng(1)
    if kind.kind == "f":
        return generator.random(sizes).astype(kind)
    return generator.integers(0, 256 if kind.itemsize == 1 else 2, sizes).astype(kind)


def open_litert(args: argparse.Namespace) -> Inference:
    options = import_module("ai_edge_litert.options")
    model = import_module("ai_edge_litert.compiled_model").CompiledModel.from_file(
        str(args.model),
        options=options.Options(cpu_options=options.CpuOptions(num_threads=args.threads)),
    )
    inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
    for index, buffer in enumerate(inputs):
        details = buffer.get_tensor_details()
        raw = args.input if index == 0 else None
        buffer.write(make_input(details["shape"], details["dtype"], raw))
    return functools.partial(model.run_by_index, 0, inputs, outputs)


def open_onnxruntime(args: argparse.Namespace) -> Inference:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    onnxruntime = import_module("onnxruntime")
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = args.threads
    session = onnxruntime.InferenceSession(args.model, options, providers=["CPUExecutionProvider"])
    # Bound once, so that no array is converted in the timed loop.
    binding = session.io_binding()
    arrays = []
    for index, tensor in enumerate(session.get_inputs()):
        name = tensor.type.removeprefix("tensor(").removesuffix(")")
        dtype = "float32" if name == "float" else name
        shape = [args.sizes_by_name.get(size, size) for size in tensor.shape]
        arrays.append(make_input(shape, dtype, args.input if index == 0 else None))
        if tensor.name in args.ranges_by_input:
            low, high = args.ranges_by_input[tensor.name]
            generator = import_module("numpy").random.default_rng(1)
            arrays[-1][...] = generator.integers(low, high + 1, arrays[-1].shape)
        binding.bind_cpu_input(tensor.name, arrays[-1])
    for tensor in session.get_outputs():
        binding.bind_output(tensor.name)
    binding.borrowed_arrays = arrays
    return functools.partial(session.run_with_iobinding, binding)


def measure_durations_ms(infer: Inference, runs: int) -> list[float]:
    clock = time.perf_counter_ns
    durations_ns = [0] * runs
    for index in range(runs):
        start_ns = clock()
        infer()
        durations_ns[index] = clock() - start_ns
    return [duration / 1e6 for duration in durations_ns]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a .tflite or .onnx file")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--warmup", type=int, default=100)
    parser.add_argument("--input", type=Path, help="the first input, as a raw tensor")
    parser.add_argument(
        "--dims", dest="sizes_by_name", type=json.loads, default={}, help='ONNX: {"NAME": SIZE}'
    )
    parser.add_argument(
        "--ranges",
        dest="ranges_by_input",
        type=json.loads,
        default={},
        help='ONNX: inclusive integer ranges, as {"INPUT": [LOW, HIGH]}',
    )
    args = parser.parse_args()
    if args.threads < 1 or args.runs < 1 or args.warmup < 0:
        parser.error("--threads and --runs must be at least 1, and --warmup at least 0")
    for path in filter(None, [args.model, args.input]):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    opener = {".tflite": open_litert, ".onnx": open_onnxruntime}.get(args.model.suffix.lower())
    if opener is None:
        parser.error(f"{args.model} must end in .tflite or .onnx")

    infer = opener(args)
    measure_durations_ms(infer, args.warmup)
    durations = measure_durations_ms(infer, args.runs)
    summary = {"p50_ms": statistics.median(durations), "min_ms": min(durations), "runs": args.runs}
    print(json.dumps(summary))


if __name__ == "__main__":
    main()
