"""Every test runs under Vulkan's validation layer, and fails on any message from it."""

import os

import pytest
import support
import torch
import torchscript  # noqa: F401

import tkops

# Workers would otherwise each start a thread per core.
if "PYTEST_XDIST_WORKER" in os.environ:
    torch.set_num_threads(2)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.passed and support.VALIDATION_MESSAGE.search(report.capstdout):
        report.outcome = "failed"
        report.longrepr = f"the validation layer complained:\n{report.capstdout}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _vulkan_is_as_claimed():
    """A run that is meant for another driver, or for a faulty one, must not pass without it."""
    wanted = os.environ.get("TK_TEST_DRIVER")
    if wanted is None and not support.TRAITS:
        return
    driver = tkops.vulkan.get_device_properties().driver
    assert (wanted or "llvmpipe") in driver
    if support.TRAITS & {"kept", "flushed"}:
        halved = torch.full((1,), torch.finfo().tiny, device="vulkan") * 0.5
        assert (halved.item() == 0) == ("flushed" in support.TRAITS)
    root = torch.full((1,), 4.0, device="vulkan").rsqrt()
    assert (root.item() != 0.5) == ("loose" in support.TRAITS)


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture
def no_trips(monkeypatch):
    """Makes it an error for a Vulkan call to run on the CPU."""
    monkeypatch.setenv("TK_VULKAN_FALLBACK", "error")


@pytest.fixture(params=support.DEVICES)
def device(request):
    return request.param


@pytest.fixture(params=[d for d in support.DEVICES if d != "cpu"])
def gpu(request):
    """A device that runs our own kernels."""
    return request.param
