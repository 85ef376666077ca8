"""Memory figures, events and the profiler on Vulkan."""

import json
import time

import pytest
import torch
from support import needs_vulkan, run_python
from torch.profiler import ProfilerActivity, profile

from tkops import vulkan

V = "vulkan"
pytestmark = needs_vulkan


def test_peaks_stay_until_they_are_reset():
    vulkan.reset_peak_memory_stats()
    before = vulkan.memory_allocated()
    assert vulkan.max_memory_allocated() == before
    size = torch.empty(100 << 20, dtype=torch.uint8, device=V).nbytes
    vulkan.empty_cache()
    assert vulkan.max_memory_allocated() == before + size
    assert vulkan.max_memory_reserved() >= vulkan.memory_reserved() + size
    vulkan.reset_peak_memory_stats("vulkan:0")
    assert vulkan.max_memory_allocated() == before
    assert vulkan.max_memory_reserved() == vulkan.memory_reserved()


def test_free_memory_is_less_than_the_total():
    kept = torch.empty(1 << 20, device=V)
    free, total = vulkan.mem_get_info(kept.device)
    assert 0 < free < total == vulkan.get_device_properties().total_memory


def test_events_are_in_order_and_within_the_hosts_time():
    x = torch.ones(1 << 20, device=V)
    events = [vulkan.Event(enable_timing=True) for _ in range(1500)]  # more than all the batches
    assert events[0].query()
    began = time.perf_counter()
    for index, event in enumerate(events):
        event.record()
        if index % 100 == 0:
            x.add_(1)
    events[-1].synchronize()
    milliseconds = (time.perf_counter() - began) * 1000
    assert all(event.query() for event in events)
    assert vulkan.current_stream().query()
    times = [events[0].elapsed_time(event) for event in events]
    assert times == sorted(times)
    assert 0 < times[-1] <= milliseconds
    assert events[-1].elapsed_time(events[0]) == -times[-1]


def test_asking_about_an_event_starts_its_work():
    torch.ones(1, device=V)
    event = vulkan.current_stream().record_event()
    while not event.query():
        time.sleep(0.001)
    with pytest.raises((RuntimeError, ValueError), match="enable_timing"):
        event.elapsed_time(event)
    with pytest.raises((RuntimeError, ValueError), match="recorded"):
        vulkan.Event(True).elapsed_time(vulkan.Event(True))


def test_a_profile_has_kernels_under_their_operators(tmp_path):
    x = torch.ones(1 << 18, device=V, requires_grad=True)
    with profile(activities=[ProfilerActivity.CPU]) as recorded:
        for _ in range(3):
            x.sin().backward(x.detach())
        x[:9].cpu()
    x.sin()
    rows = {row.key: row for row in recorded.key_averages()}
    assert rows["tk_map_sin"].count == 3
    assert rows["aten::sin"].device_time_total == pytest.approx(
        rows["tk_map_sin"].device_time_total
    )
    for name in ("tk_map_sin", "SinBackward0", "Memcpy DtoH"):
        assert rows[name].device_time_total > 0
    assert "Self VULKAN" in recorded.key_averages().table(sort_by="self_device_time_total")

    recorded.export_chrome_trace(str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    launches, kernels = (
        sorted(e["ts"] for e in events if e["name"] == name) for name in ("aten::sin", "tk_map_sin")
    )
    assert all(launch < kernel for launch, kernel in zip(launches, kernels, strict=True))


def test_vulkan_may_start_inside_a_profile_and_other_profiles_stay_as_they_were():
    run_python("""
        import torch, tkops
        def table(device):
            with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as p:
                torch.ones(1000).to(device)
            return p.key_averages().table()
        assert "VULKAN" not in table("cpu")
        assert "libvulkan" not in open("/proc/self/maps").read()
        assert "Memcpy HtoD" in table("vulkan")
        assert "VULKAN" not in table("cpu")
    """)
