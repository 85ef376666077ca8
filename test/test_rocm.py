"""What Python says on a ROCm build of PyTorch. test/cpp/rocm_test.cpp has the operators."""

import torch

import tkops.__main__


def test_the_report_says_that_pytorchs_kernels_run(monkeypatch, capsys):
    monkeypatch.setattr(torch.version, "hip", "7.0")
    monkeypatch.setattr(torch.version, "cuda", None)
    assert tkops.__main__.main() == 0
    printed = capsys.readouterr().out
    assert "ROCm build, where tk operators run PyTorch's own kernels" in printed
    assert "install a CUDA build" not in printed
