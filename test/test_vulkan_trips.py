"""No trip to the CPU is silent, and a transfer is no trip."""

import warnings

import pytest
import torch
from support import assert_same, needs_vulkan, random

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


def test_complex_functions_with_no_kernel_go_to_the_cpu():
    def function(x):
        return (x * 2).asin(), x.sinh(), x.logsumexp(0)

    x = random((5,), torch.complex64)
    assert_same(function(x.to(V)), function(x))
    assert_same(tkops.fuse(function)(x.to(V)), function(x))


def test_complex_results_of_the_fallback_come_back():
    x = random((8,))
    assert_same(
        torch.fft.ihfft(x.to(V)).conj().clone(), torch.fft.ihfft(x).conj().clone(), exact=False
    )


@pytest.mark.parametrize("args", [(7,), (7, False), (7, True, 3.0)], ids=str)
def test_kaiser_windows(args):
    window = torch.kaiser_window(*args, device=V)
    assert window.is_vulkan
    assert_same(window, torch.kaiser_window(*args))


def test_the_fallback_warns_once_by_name():
    x = random((3, 3))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(3):
            assert_same(torch.special.airy_ai(x.to(V)), torch.special.airy_ai(x))
    assert [str(w.message).split()[0] for w in caught] == ["aten::special_airy_ai"]


def test_the_fallback_can_be_an_error(monkeypatch):
    x = torch.ones(2, 2, device=V)
    monkeypatch.setenv("TK_VULKAN_FALLBACK", "error")
    with pytest.raises(RuntimeError, match=r"aten::lgamma.*TK_VULKAN_FALLBACK=error"):
        x.lgamma()
    monkeypatch.setenv("TK_VULKAN_FALLBACK", "eror")
    with pytest.raises(ValueError, match="must be 'warn' or 'error'"):
        x.lgamma()
