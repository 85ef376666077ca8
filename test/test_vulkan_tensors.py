"""Making, copying, viewing and reading tensors on Vulkan."""

import pytest
import torch
from opinfo import DrawsFrom
from support import (
    COMPLEX,
    REAL_DTYPES,
    assert_same,
    move,
    needs_cuda,
    needs_vulkan,
    random,
    run_python,
    strided,
    whole,
    with_test_layer,
)

import tkops

V = "vulkan"
pytestmark = [needs_vulkan, pytest.mark.usefixtures("no_trips")]


@pytest.mark.parametrize(
    "dtype", [*REAL_DTYPES, *COMPLEX, torch.uint16, torch.float8_e5m2], ids=str
)
def test_copies_keep_every_dtype_and_layout(dtype):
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


def test_copies_cast_broadcast_and_leave_gaps_alone():
    target, source = strided((5, 7), torch.float16, step=2, offset=3), random((7,), torch.int32)
    there, here = move(target, V), move(target, "cpu")
    there.copy_(source)
    here.copy_(source.to(V))
    target.copy_(source)
    assert_same(whole(there), whole(target))
    assert_same(whole(here), whole(target))
    assert_same(random((3,)).fill_(2).to(V)._neg_view().cpu(), torch.full((3,), -2.0))


@pytest.mark.parametrize("kind", [1, 2], ids=["integrated", "discrete"])
def test_large_transfers_keep_their_place_in_the_queue(kind):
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


def test_the_source_may_change_as_soon_as_an_upload_returns():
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
def test_factories(make):
    torch.manual_seed(0)
    got = make(device=V)
    torch.manual_seed(0)
    assert got.device == torch.device(V, 0)
    with DrawsFrom(V):
        want = make(device="cpu")
    assert_same(got, want)


def test_reading_values():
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
def test_indexing_views_and_resizing(use):
    x = random((3, 4, 6))
    assert_same(use(x.to(V)), use(x))


def test_a_lazy_clone_keeps_its_layout_and_its_own_values():
    def results(x):
        base = x.conj()[1:, ::2]
        first, second = base._lazy_clone(), x[1:, ::2]._lazy_clone()
        x.mul_(2)
        return first, second.add_(1), whole(second), x

    x = random((3, 5), torch.complex64)
    assert_same(results(x.to(V)), results(x))


def test_gradients_through_slices_stay_on_the_device():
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


@needs_cuda
def test_copies_to_and_from_cuda():
    x = random((5, 7)).t()
    assert_same(x.cuda().to(V).half().cuda(), x.half())
    with tkops.accelerate():
        assert_same(x.to(V).cuda().to(V), x)


def test_a_pointer_is_not_one_that_the_host_could_follow():
    assert torch.ones(1, device=V).data_ptr() >> 62 in (1, 2)
