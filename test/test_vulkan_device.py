"""Vulkan as a PyTorch device: what people do with tensors and models."""

import copy
import io
import os
import pickle
import warnings
from pathlib import Path

import pytest
import torch
from opinfo import DrawsFrom
from support import (
    COMPLEX,
    LAYERS,
    PRESENT,
    REAL_DTYPES,
    assert_same,
    move,
    needs_cuda,
    needs_vulkan,
    random,
    run_python,
    strided,
    tk,
    whole,
    with_test_layer,
)
from torch import nn
from torch.utils.checkpoint import checkpoint

import tkops

V = "vulkan"
may_fall_back = pytest.mark.filterwarnings("ignore:.*has no Vulkan kernel")


@pytest.mark.skipif("CI" not in os.environ, reason="only CI must have a Vulkan device")
def test_ci_has_a_device_and_the_validation_layer():
    assert PRESENT[V]
    assert LAYERS
    assert "libVkLayer_khronos_validation" in Path("/proc/self/maps").read_text()


@needs_vulkan
class TestTensors:
    @pytest.fixture(autouse=True)
    def _no_fallback(self, monkeypatch):
        monkeypatch.setenv("TK_VULKAN_FALLBACK", "error")

    @pytest.mark.parametrize(
        "dtype", [*REAL_DTYPES, *COMPLEX, torch.uint16, torch.float8_e5m2], ids=str
    )
    def test_copies_keep_every_dtype_and_layout(self, dtype):
        x = random((4, 6, 5)).abs().to(dtype)
        ours = x.to(V)
        for view in (
            lambda t: t,
            lambda t: t.permute(2, 0, 1),
            lambda t: t[1:, ::2],
            lambda t: t[0, 0].expand(3, 5),
        ):
            for got in (view(ours).cpu(), view(x).to(V).cpu(), view(ours).clone().cpu()):
                assert torch.equal(
                    got.contiguous().view(torch.uint8), view(x).contiguous().view(torch.uint8)
                )

    def test_copies_cast_broadcast_and_leave_gaps_alone(self):
        target, source = strided((5, 7), torch.float16, step=2, offset=3), random((7,), torch.int32)
        there, here = move(target, V), move(target, "cpu")
        there.copy_(source)
        here.copy_(source.to(V))
        target.copy_(source)
        assert_same(whole(there), whole(target))
        assert_same(whole(here), whole(target))
        assert_same(random((3,)).fill_(2).to(V)._neg_view().cpu(), torch.full((3,), -2.0))

    @pytest.mark.parametrize("kind", [1, 2], ids=["integrated", "discrete"])
    def test_large_transfers_keep_their_place_in_the_queue(self, kind):
        run_python(
            """
            import torch, tkops
            x = torch.arange(12_000_003, dtype=torch.int32)  # more than the staging ring holds
            there = x.to("vulkan")
            negated = -there
            there.copy_(x + 1)
            assert torch.equal(negated[5:].cpu(), -x[5:])
            there[3:100_000].copy_(x[3:100_000])
            x[:3] += 1
            x[100_000:] += 1
            assert torch.equal(there.cpu(), x)
            """,
            **with_test_layer(kinds=kind),
        )

    def test_the_source_may_change_as_soon_as_an_upload_returns(self):
        x = torch.zeros(1000)
        copies = [x.add_(1).to(V, non_blocking=True) for _ in range(300)]
        assert [c[-1].item() for c in copies] == list(range(1, 301))

    @pytest.mark.parametrize(
        "make",
        [
            lambda **k: torch.zeros(2, 3, **k),
            lambda **k: torch.ones(2, 3, dtype=torch.bool, **k),
            lambda **k: torch.full((2, 3), 1.5, **k),
            lambda **k: torch.tensor([[1, 2], [3, 4]], **k),
            lambda **k: torch.arange(1, 9, 2, **k),
            lambda **k: torch.linspace(0, 1, 5, **k),
            lambda **k: torch.eye(3, **k),
            lambda **k: torch.rand(5, **k),
            lambda **k: torch.randn(5, **k),
            lambda **k: torch.randint(9, (5,), **k),
            lambda **k: torch.randperm(5, **k),
            lambda **k: torch.zeros_like(
                torch.empty(2, 3, 4, 5, memory_format=torch.channels_last, **k)
            ),
            lambda **k: torch.empty(0, 3, **k),
        ],
    )
    def test_factories(self, make):
        torch.manual_seed(0)
        got = make(device=V)
        torch.manual_seed(0)
        assert got.device == torch.device(V, 0)
        with DrawsFrom(V):
            want = make(device="cpu")
        assert_same(got, want)

    def test_reading_values(self):
        x = random((40, 50))
        ours = x.to(V)
        assert repr(ours).startswith(repr(x).removesuffix(")"))
        assert "device='vulkan:0'" in repr(ours)
        assert ours.tolist() == x.tolist()
        assert ours[3, 4].item() == x[3, 4].item()
        assert f"{ours[0, 0]:.2f}" == f"{x[0, 0]:.2f}"
        assert bool(ours[0, 0] == ours[0, 0])
        assert torch.equal(ours, ours.clone())

    @pytest.mark.parametrize(
        "use",
        [
            lambda t: t[1, ..., None, ::2],
            lambda t: t[t > 0],
            lambda t: t[[0, 2], [1, 3]],
            lambda t: t[torch.tensor([2, 0], device=t.device)],
            lambda t: t.view(-1, 6).t().reshape(-1),
            lambda t: t.unfold(2, 2, 1).diagonal(0, 0, 1),
            lambda t: t.view(torch.int32).chunk(2, 1)[1].contiguous(),
            lambda t: t.resize_(5, 4, 6)[:3],
            lambda t: t.resize_(2, 2),
            lambda t: torch.cat([t, t.new_empty(0), t[:, :2].half()], -2),
            lambda t: t.new_empty(0).set_(t.untyped_storage(), 5, (3, 2), (1, 4)),
            lambda t: t.new_empty(0).set_(t[1]),
            lambda t: t.set_(),
            lambda t: (t.__setitem__((0, slice(1, 3)), 7.0), t)[1],
            lambda t: (t.__setitem__(t > 0, -1.0), t)[1],
            lambda t: (t.__setitem__([0, 2], t[1].clone()), t)[1],
        ],
    )
    def test_indexing_views_and_resizing(self, use):
        x = random((3, 4, 6))
        assert_same(use(x.to(V)), use(x))

    def test_gradients_through_slices_stay_on_the_device(self):
        def gradient(device):
            x = torch.arange(24.0).view(4, 6).to(device).requires_grad_()
            y = (
                x[1:, ::2] * x[0, :3]
                + x.t()[:3, 1:].abs().sqrt()
                + x[2, 2].expand(3, 3)
                + x.diagonal()[:3]
            )
            y = y * torch.mul(*x[1:].chunk(2, 1)) + torch.stack(x.unbind()[:3])[:, :3]
            return torch.autograd.grad(y.reshape(-1)[1:].sum(), x)[0]

        assert_same(gradient(V), gradient("cpu"), exact=False)

    def test_copying_and_pickling_keep_views_together(self):
        x = random((4, 4)).to(V)
        buffer = io.BytesIO()
        torch.save((x, x[1]), buffer)
        for base, row in (copy.deepcopy((x, x[1])), torch.load(io.BytesIO(buffer.getvalue()))):
            assert base.device == x.device
            assert_same(base, x)
            row.zero_()
            assert base[1].tolist() == [0] * 4 != x[1].tolist()
        assert_same(pickle.loads(pickle.dumps(x)), x)
        assert torch.load(io.BytesIO(buffer.getvalue()), map_location="cpu")[0].is_cpu

    @pytest.mark.parametrize(
        "location", [V, "vulkan:0", torch.device(V), {"cpu": "vulkan:0"}], ids=str
    )
    def test_map_location(self, location):
        buffer = io.BytesIO()
        torch.save(torch.arange(3), buffer)
        loaded = torch.load(io.BytesIO(buffer.getvalue()), map_location=location)
        assert (loaded.device.type, loaded.tolist()) == (V, [0, 1, 2])

    @pytest.mark.skipif(not hasattr(torch.jit, "load"), reason="this PyTorch has no TorchScript")
    @pytest.mark.parametrize("frozen", [False, True])
    def test_torchscript_loads_onto_it(self, frozen, tmp_path):
        model, x, path = nn.LayerNorm(3).eval(), random((2, 3)), tmp_path / "model.pt"
        model.bias = model.weight = nn.Parameter(random((3,)))
        scripted = torch.jit.script(model)
        torch.jit.save(torch.jit.freeze(scripted) if frozen else scripted, path)
        for source in (path, io.BytesIO(path.read_bytes())):
            loaded = torch.jit.load(source, map_location=V)
            assert_same(loaded(x.to(V)), model(x), exact=False)
            assert frozen or loaded.weight.data_ptr() == loaded.bias.data_ptr()
        assert frozen or torch.jit.load(path, map_location="meta").weight.is_meta

    @needs_cuda
    def test_copies_to_and_from_cuda(self):
        x = random((5, 7)).t()
        assert_same(x.cuda().to(V).half().cuda(), x.half())
        with tkops.accelerate():
            assert_same(x.to(V).cuda().to(V), x)

    def test_a_pointer_is_not_one_that_the_host_could_follow(self):
        assert torch.ones(1, device=V).data_ptr() >> 62 in (1, 2)

    def test_the_module_follows_torch_cuda(self):
        assert torch.vulkan is tkops.vulkan
        assert tkops.vulkan.get_device_name() == tkops.vulkan.get_device_name("vulkan:0") != ""
        before = tkops.vulkan.memory_allocated()
        x = torch.empty(100 << 20, dtype=torch.uint8, device=V)
        assert tkops.vulkan.memory_allocated() == before + x.nbytes
        del x
        reserved = tkops.vulkan.memory_reserved()
        tkops.vulkan.empty_cache()
        assert tkops.vulkan.memory_allocated() == before
        assert tkops.vulkan.memory_reserved() <= reserved - (100 << 20)
        with pytest.raises(RuntimeError, match="there is no vulkan:63"):
            torch.empty(1, device="vulkan:63")

    @pytest.mark.parametrize("foreach", [None, True])
    @pytest.mark.parametrize(
        ("optimizer", "options"),
        [
            (torch.optim.SGD, {"momentum": 0.9, "weight_decay": 0.1, "nesterov": True}),
            (torch.optim.Adam, {"amsgrad": True}),
            (torch.optim.AdamW, {}),
        ],
    )
    def test_optimizers(self, optimizer, options, foreach):
        def train(device):
            torch.manual_seed(0)
            weight, x = (random(shape).to(device) for shape in ((33,), (5, 33)))
            stepper = optimizer([weight.requires_grad_()], lr=0.01, foreach=foreach, **options)
            for _ in range(3):
                stepper.zero_grad()
                ((x * weight).clamp(min=0) - 1).pow(2).mean().backward()
                stepper.step()
            return weight.detach()

        assert_same(train(V), train("cpu"), exact=False)


@needs_vulkan
class TestModels:
    def test_moving_keeps_ties_gradients_and_optimizers(self):
        model = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 3))
        weight = model[1].weight = model[0].weight
        model(torch.ones(3)).sum().backward()
        for device in (V, "cpu", V):
            model.to(device)
            assert model[0].weight is model[1].weight is weight
            assert weight.device.type == weight.grad.device.type == device
        assert copy.deepcopy(model)[0].weight.device.type == V

    @may_fall_back
    def test_a_network_trains_through_the_fallback(self):
        def gradients(device):
            torch.manual_seed(0)
            model = nn.Sequential(
                nn.Conv2d(3, 4, 3),
                nn.BatchNorm2d(4),
                nn.ReLU(inplace=True),
                nn.MaxPool2d(2),
                nn.GroupNorm(2, 4),
                nn.Flatten(2),
                nn.TransformerEncoderLayer(16, 2, 8, dropout=0),
                nn.Flatten(),
                nn.Linear(64, 5),
            ).to(device)
            scores = model(random((2, 3, 10, 10)).to(device))
            nn.functional.cross_entropy(scores, torch.tensor([1, 4], device=device)).backward()
            return [t.cpu() for t in (*(p.grad for p in model.parameters()), *model.buffers())]

        torch.testing.assert_close(gradients(V), gradients("cpu"), rtol=1e-3, atol=1e-5)

    @may_fall_back
    @pytest.mark.parametrize("reentrant", [False, True])
    def test_activation_checkpointing(self, reentrant):
        x = torch.ones(50, device=V, requires_grad=True)
        y = checkpoint(lambda t: nn.functional.dropout(tk.mul(t, t)), x, use_reentrant=reentrant)
        y.sum().backward()
        assert_same(x.grad, 2 * y.detach())

    @may_fall_back
    def test_complex_functions_with_no_kernel_go_to_the_cpu(self):
        def function(x):
            return (x * 2).asin(), x.sinh(), x.logsumexp(0)

        x = random((5,), torch.complex64)
        assert_same(function(x.to(V)), function(x))
        assert_same(tkops.fuse(function)(x.to(V)), function(x))

    @may_fall_back
    def test_complex_results_of_the_fallback_come_back(self):
        x = random((8,))
        assert_same(
            torch.fft.ihfft(x.to(V)).conj().clone(), torch.fft.ihfft(x).conj().clone(), exact=False
        )

    @may_fall_back
    @pytest.mark.parametrize("args", [(7,), (7, False), (7, True, 3.0)], ids=str)
    def test_kaiser_windows(self, args):
        window = torch.kaiser_window(*args, device=V)
        assert window.is_vulkan
        assert_same(window, torch.kaiser_window(*args))

    def test_every_stream_is_the_one_queue(self):
        with torch.Stream(V) as stream:
            x = torch.ones(3, device=V)
            x.record_stream(stream)
        tkops.vulkan.current_stream().wait_stream(stream)
        assert stream == tkops.vulkan.current_stream()
        assert x.tolist() == [1] * 3

    def test_a_factory_inside_torch_compile(self):
        torch.compiler.reset()
        function = torch.compile(
            lambda x: x + torch.ones(3, device=V), backend="tkops", fullgraph=True
        )
        assert function(torch.ones(3, device=V)).tolist() == [2] * 3

    def test_the_fallback_warns_once_by_name(self):
        x = random((3, 3))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for _ in range(3):
                assert_same(torch.special.airy_ai(x.to(V)), torch.special.airy_ai(x))
        assert [str(w.message).split()[0] for w in caught] == ["aten::special_airy_ai"]

    def test_the_fallback_can_be_an_error(self, monkeypatch):
        x = torch.ones(2, 2, device=V)
        monkeypatch.setenv("TK_VULKAN_FALLBACK", "error")
        with pytest.raises(RuntimeError, match=r"aten::lgamma.*TK_VULKAN_FALLBACK=error"):
            x.lgamma()
        monkeypatch.setenv("TK_VULKAN_FALLBACK", "eror")
        with pytest.raises(ValueError, match="must be 'warn' or 'error'"):
            x.lgamma()


@needs_vulkan
def test_backward_works_when_vulkan_starts_after_the_first_one():
    run_python("""
        import torch, tkops
        for device in ["cpu", *["cuda"] * torch.cuda.is_available(), "vulkan"] * 2:
            x = torch.ones(2, device=device, requires_grad=True)
            (x * 3).sum().backward()
            assert x.grad.tolist() == [3, 3]
    """)


@needs_vulkan
def test_a_forked_child_gets_a_clear_error():
    printed = run_python("""
        import os, torch, tkops
        x = torch.ones(2, device="vulkan")
        if os.fork() == 0:
            try:
                x + 1
            except RuntimeError as error:
                print(error, flush=True)
            del x
            os._exit(0)
        assert os.wait()[1] == 0
        assert (x + 1).tolist() == [2, 2]
    """)
    assert "use the 'spawn' start method" in printed


def test_with_no_driver_it_says_what_to_install():
    printed = run_python(
        """
        import torch, tkops.__main__
        assert not tkops.vulkan.is_available()
        assert tkops.__main__.main() == 0
        try:
            torch.ones(1).to("vulkan")
        except RuntimeError as error:
            print(error)
        """,
        VK_DRIVER_FILES="/nonexistent",
        VK_ICD_FILENAMES="/nonexistent",
    )
    assert printed.count("mesa-vulkan-drivers") == 2


def test_with_no_loader_it_says_what_to_install(tmp_path):
    for name in ("libvulkan.so", "libvulkan.so.1"):
        (tmp_path / name).write_text("not a library")
    printed = run_python(
        "import tkops.__main__ as m; assert m.main() == 0",
        LD_LIBRARY_PATH=f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}",
    )
    assert "install libvulkan1" in printed
