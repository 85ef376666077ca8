"""No trip to the CPU is silent, and a transfer is no trip."""

import pytest
import torch
from support import needs_vulkan

import tkops

V = "vulkan"
pytestmark = [needs_vulkan, pytest.mark.filterwarnings("ignore:.*has no Vulkan kernel")]


@pytest.fixture(scope="module", autouse=True)
def _another_library():
    with torch.library._scoped_library("trips_test", "DEF") as library:
        library.impl(library.define("square(Tensor x) -> Tensor"), lambda x: x * x, "CPU")
        yield


TRIPS = {
    "aten::lgamma": lambda x: x.lgamma() + 1,
    "aten::poisson": torch.poisson,
    "aten::copy_": lambda x: x.to(torch.float8_e5m2),
    "trips_test::square": lambda x: torch.ops.trips_test.square(x.requires_grad_()),
}


@pytest.mark.filterwarnings("ignore:.*Profiler clears events")
@pytest.mark.parametrize("name", TRIPS)
def test_a_trip_is_counted_profiled_and_can_be_forbidden(name, monkeypatch):
    x = torch.ones(2, 2, device=V)
    tkops.vulkan.reset_fallback_counts()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        for _ in range(2):
            TRIPS[name](x)
    parents = [event.cpu_parent.name for event in profile.events() if event.name == "aten::_to_cpu"]
    assert parents == [name] * 2
    monkeypatch.setenv("TK_VULKAN_FALLBACK", "error")
    with pytest.raises(NotImplementedError, match=f"{name} .*TK_VULKAN_FALLBACK=error"):
        TRIPS[name](x)
    assert tkops.vulkan.fallback_counts() == {name: 2}
    tkops.vulkan.reset_fallback_counts()
    assert tkops.vulkan.fallback_counts() == {}


def test_transfers_are_no_trips(monkeypatch):
    monkeypatch.setenv("TK_VULKAN_FALLBACK", "error")
    x = torch.tensor([1.0, 2.0]).to(V, torch.complex64)
    assert x.to("cpu", torch.complex128).tolist() == x.clone().tolist() == [1, 2]
    assert x[1].item() == 2
    assert torch.zeros(1).fill_(x.real[1]).item() == 2
    assert str(x.real) == "tensor([1., 2.], device='vulkan:0')"
