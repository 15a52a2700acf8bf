"""Writes the .pte fixtures of this directory, and PyTorch's outputs for them to expected.json.

Needs the `executorch` wheel and torch, so the build does not run it.
"""

import json
import math
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from executorch.exir.passes import MemoryPlanningPass
from torch import nn
from torch.export import Dim, export

OUTPUT_DIRECTORY = Path(__file__).parent
expected_cases = []


class Function(nn.Module):
    """Wraps a function, because torch.export takes only a module."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *arguments):
        return self.function(*arguments)


class SequenceModel(nn.Module):
    """XNNPACK runs the linear layers, and a built-in kernel runs cumsum between them."""

    def __init__(self):
        super().__init__()
        self.first = nn.Linear(8, 8)
        self.second = nn.Linear(8, 3)

    def forward(self, sequence):
        return self.second(self.first(sequence).cumsum(1))


class ScaledSine(nn.Module):
    def forward(self, x, n):
        return x.sin() * n


def make_input(*shape):
    return (torch.arange(math.prod(shape)) % 17).float().div(17).reshape(shape)


def write_program(name, methods, *, use_xnnpack=True, constant_methods=None, **backend_options):
    program = to_edge_transform_and_lower(
        methods,
        partitioner=[XnnpackPartitioner()] if use_xnnpack else None,
        constant_methods=constant_methods,
    ).to_executorch(ExecutorchBackendConfig(**backend_options))
    (OUTPUT_DIRECTORY / f"{name}.pte").write_bytes(program.buffer)
    program.write_tensor_data_to_file(str(OUTPUT_DIRECTORY))


def record_outputs(name, method, module, *arguments):
    """The first argument must come from make_input, and the others must not be tensors."""
    with torch.no_grad():
        outputs = module(*arguments)
    tensors = map(torch.as_tensor, outputs if isinstance(outputs, tuple) else [outputs])
    expected_cases.append(
        {
            "model": f"{name}.pte",
            "method": method,
            "input_shape": list(arguments[0].shape),
            "outputs": [
                {"shape": list(tensor.shape), "values": tensor.flatten().tolist()}
                for tensor in tensors
            ],
        }
    )


def export_classifiers():
    model = nn.Sequential(
        nn.Conv2d(3, 16, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(16, 16, 3, padding=1),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(16, 10),
    ).eval()
    image = make_input(1, 3, 40, 40)
    for name in ("tiny-xnnpack", "tiny-portable"):
        write_program(name, export(model, (image,)), use_xnnpack=name == "tiny-xnnpack")
        record_outputs(name, "forward", model, image)


def export_methods():
    calls = {
        "forward": (nn.Linear(4, 3), (make_input(1, 4),)),
        "constants": (
            Function(lambda x, count, scale, _: (x.repeat(count) * scale, count)),
            (make_input(2), 3, 0.5, None),
        ),
        "channels_last": (
            Function(torch.erf),
            (make_input(1, 3, 2, 4).to(memory_format=torch.channels_last),),
        ),
    }
    methods = {name: export(module, arguments) for name, (module, arguments) in calls.items()}
    write_program("methods", methods, constant_methods={"get_max_length": 32})
    for name, (module, arguments) in calls.items():
        record_outputs("methods", name, module, *arguments)


def export_dynamic_shape():
    model = SequenceModel()
    program = export(model, (make_input(1, 5, 8),), dynamic_shapes=({1: Dim("length", max=32)},))
    write_program("dynamic", program)
    for length in (2, 32):
        record_outputs("dynamic", "forward", model, make_input(1, length, 8))


def export_memory_variants():
    model, vector = nn.Linear(4, 3), make_input(1, 4)
    planning = MemoryPlanningPass(alloc_graph_input=False, alloc_graph_output=False)
    write_program("unplanned", export(model, (vector,)), memory_planning_pass=planning)
    record_outputs("unplanned", "forward", model, vector)
    write_program(
        "external",
        export(model, (vector,)),
        use_xnnpack=False,
        external_constants=lambda _: "external",
    )
    record_outputs("external", "forward", model, vector)


def take_prefix(vector, length):
    count = (length + 1).item()
    torch._check(count >= 0)
    torch._check(count <= vector.shape[0])
    return vector.narrow(0, 0, count).sin()


def export_control_inputs():
    """The second input of each method selects a branch, a length or, harmlessly, an element."""
    vector = make_input(16)
    branch = Function(
        lambda x, flag: torch.cond(flag, lambda y: y.sin().cos(), lambda y: y.neg(), (x,))
    )
    methods = {
        "branch": export(branch, (vector, torch.tensor(True))),
        "length": export(Function(take_prefix), (vector, torch.tensor(4))),
        "lookup": export(Function(lambda x, index: x[index]), (vector, torch.tensor([4]))),
    }
    write_program("control", methods, use_xnnpack=False)
    program = export(ScaledSine(), (torch.ones(3), 5), dynamic_shapes=(None, Dim.DYNAMIC))
    write_program("dynamic-integer", program, use_xnnpack=False)


def main():
    torch.manual_seed(1)
    export_classifiers()
    export_methods()
    export_dynamic_shape()
    export_memory_variants()
    export_control_inputs()
    lines = ",\n".join(json.dumps(case) for case in expected_cases)
    (OUTPUT_DIRECTORY / "expected.json").write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main()
