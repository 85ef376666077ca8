"""What users stored must keep opening. Add files to stored/, and never replace one."""

import pytest
import torch
from support import TESTS, needs_vulkan

STORED = TESTS / "stored"


@pytest.mark.parametrize(
    "line",
    (STORED / "schemas.txt").read_text().splitlines(),
    ids=lambda line: line.partition("(")[0],
)
def test_a_released_schema_is_still_served(line):
    old = torch.parse_schema(line)
    packet = getattr(torch.ops.tk, old.name.removeprefix("tk::"))
    assert getattr(packet, old.overload_name or "default")._schema.is_backward_compatible_with(old)


def test_a_torchscript_file(device):
    model = torch.jit.load(STORED / "torchscript.pt").to(device)
    assert model(torch.ones(1, 3, 2, 2, device=device)).tolist() == [[1, 5, 6]]


@pytest.mark.parametrize("location", ["cpu", pytest.param(None, marks=needs_vulkan)])
def test_a_checkpoint_of_vulkan_tensors(location):
    state = torch.load(STORED / "checkpoint.pt", map_location=location)
    assert {tensor.device.type for tensor in state.values()} == {location or "vulkan"}
    assert (state["weight"].dtype, state["weight"].tolist()) == (
        torch.bfloat16,
        [[0, 1, 2], [3, 4, 5]],
    )
    assert state["column"].tolist() == [1, 4]
    assert state["column"].untyped_storage().data_ptr() == state["weight"].data_ptr()
