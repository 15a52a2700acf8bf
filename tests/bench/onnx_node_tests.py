"""Writes ONNX's backend node tests as files, and runs them with ONNX Runtime's Python API.

usage: onnx_node_tests.py DIRECTORY

The onnx wheel has only the tests' generators. Each test becomes DIRECTORY/NAME/model.onnx and
DIRECTORY/NAME/test_data_set_0. DIRECTORY/tests.json is written last, and holds each test's
tolerances and its outcome with the Python API: "pass", "wrong output" or "error".
"""

import ctypes
import json
import math
import os
import sys
import warnings
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnx.backend.test.loader import load_node_model_tests

# As in ONNX's own test runner: two units in the last place.
MIN_BFLOAT16_RTOL = 2**-6


def serialize_value(value: Any, declared: onnx.ValueInfoProto) -> bytes:
    if isinstance(value, onnx.TensorProto):
        return value.SerializeToString()
    convert = {
        "tensor_type": numpy_helper.from_array,
        "sequence_type": numpy_helper.from_list,
        "optional_type": numpy_helper.from_optional,
        "map_type": numpy_helper.from_dict,
    }[declared.type.WhichOneof("value")]
    return convert(value, declared.name).SerializeToString()


def write_test(test: Any, directory: Path) -> None:
    data_set = directory / "test_data_set_0"
    data_set.mkdir(parents=True, exist_ok=True)
    (directory / "model.onnx").write_bytes(test.model.SerializeToString())
    ((inputs, outputs),) = test.data_sets
    graph = test.model.graph
    for role, values, declared in (
        ("input", inputs, graph.input),
        ("output", outputs, graph.output),
    ):
        for index, value in enumerate(values):
            (data_set / f"{role}_{index}.pb").write_bytes(serialize_value(value, declared[index]))


def convert_to_numpy(value: Any) -> Any:
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    if isinstance(value, list):
        return [convert_to_numpy(element) for element in value]
    return None if value is None else np.asarray(value)


def has_extension_type(value: Any) -> bool:
    """Returns whether `value` is a tensor of a type that NumPy lacks, such as bfloat16."""
    return isinstance(value, np.ndarray) and value.dtype.type.__module__ != "numpy"


def create_ort_value(array: np.ndarray) -> onnxruntime.OrtValue:
    tensor = numpy_helper.from_array(array)
    value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(list(array.shape), tensor.data_type)
    ctypes.memmove(value.data_ptr(), tensor.raw_data, len(tensor.raw_data))
    return value


def read_ort_value(value: onnxruntime.OrtValue) -> np.ndarray:
    # The name is unambiguous; the numbers of some types differ between ONNX and ONNX Runtime.
    type_name = value.data_type().removeprefix("tensor(").removesuffix(")")
    tensor = onnx.TensorProto(
        dims=value.shape(), data_type=onnx.TensorProto.DataType.Value(type_name.upper())
    )
    size_bytes = value.tensor_size_in_bytes() if math.prod(value.shape()) else 0
    tensor.raw_data = ctypes.string_at(value.data_ptr(), size_bytes)
    return numpy_helper.to_array(tensor)


def run_session(model: Path, feeds: dict[str, Any], uses_ort_values: bool) -> list[Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    if not uses_ort_values:
        return session.run(None, feeds)
    values = {name: create_ort_value(array) for name, array in feeds.items()}
    return [read_ort_value(value) for value in session.run_with_ort_values(None, values)]


def matches_reference(actual: Any, expected: Any, rtol: float, atol: float) -> bool:
    if actual is None or expected is None:
        return actual is expected
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(
            matches_reference(*pair, rtol, atol) for pair in zip(actual, expected, strict=True)
        )
    if actual.shape != expected.shape:
        return False
    if expected.dtype.kind in "OSU":
        return np.array_equal(actual.astype(str), expected.astype(str))
    return actual.dtype == expected.dtype and np.allclose(
        actual.astype(np.float64), expected.astype(np.float64), rtol, atol, equal_nan=True
    )


def run_test(test: Any, model: Path) -> dict[str, Any]:
    inputs, expected = (convert_to_numpy(list(values)) for values in test.data_sets[0])
    rtol = test.rtol
    if any(has_extension_type(value) and value.dtype.name == "bfloat16" for value in expected):
        rtol = max(rtol, MIN_BFLOAT16_RTOL)
    record = {"rtol": rtol, "atol": test.atol}
    feeds = {test.model.graph.input[index].name: value for index, value in enumerate(inputs)}
    try:
        actual = run_session(model, feeds, any(map(has_extension_type, inputs + expected)))
    except Exception as error:  # ONNX Runtime's exceptions have no narrower base class.
        return record | {"outcome": "error", "error": str(error)[:300]}
    is_correct = matches_reference(actual, expected, rtol, test.atol)
    return record | {"outcome": "pass" if is_correct else "wrong output"}


def main() -> None:
    directory = Path(sys.argv[1])
    warnings.simplefilter("ignore")  # The generators overflow and divide by zero deliberately.
    onnxruntime.set_default_logger_severity(4)
    records = {}
    for test in load_node_model_tests():
        write_test(test, directory / test.name)
        records[test.name] = run_test(test, directory / test.name / "model.onnx")
    partial = directory / "tests.json.partial"
    partial.write_text(json.dumps(records, indent=1, sort_keys=True))
    partial.rename(directory / "tests.json")


if __name__ == "__main__":
    main()
