"""Every test runs under Vulkan's validation layer, and fails on any message from it."""

import os

import pytest
import support
import torch
import torchscript  # noqa: F401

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


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture(params=support.DEVICES)
def device(request):
    return request.param


@pytest.fixture(params=[d for d in support.DEVICES if d != "cpu"])
def gpu(request):
    """A device that runs our own kernels."""
    return request.param
