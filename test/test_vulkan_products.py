"""Matrix products on Vulkan. Whole numbers add up exactly in any order, so answers are equal."""

import pytest
import torch
import torch.nn.functional as F
from support import FLOATS, exact, needs_vulkan

import tkops

pytestmark = [needs_vulkan, pytest.mark.usefixtures("no_trips")]


def agrees(function, *makers, dtype=torch.float32):
    """Each maker is a shape, or a shape and a function that takes a view of it."""
    makers = [maker if isinstance(maker, tuple) else (maker, lambda t: t) for maker in makers]
    bases = [(exact(shape, dtype), view) for shape, view in makers]
    got = function(*(view(base.to("vulkan")) for base, view in bases))
    want = function(*(view(base.double()) for base, view in bases))
    torch.testing.assert_close(got.cpu(), want.to(dtype), rtol=0, atol=0)
    assert got.is_contiguous()


LAYOUTS = {
    "aligned": ([136, 72], [72, 264]),
    "transposed": (([72, 136], torch.t), ([264, 72], torch.t)),
    "odd": ([131, 67], [67, 133]),
    "odd_transposed": (([67, 131], torch.t), ([133, 67], torch.t)),
    "cut_rows": (([70, 72], lambda t: t[:, :67]), ([67, 72], lambda t: t[:, :69])),
    "stepped": (([40, 90], lambda t: t[:, 1::2]), ([1, 50], lambda t: t.expand(45, 50))),
    "few_rows": ([5, 200], ([300, 200], torch.t)),
    "one_row": ([1, 200], [200, 300]),
    "deep": ([24, 9001], [9001, 20]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_any_layout(layout, dtype):
    agrees(torch.mm, *LAYOUTS[layout], dtype=dtype)


@pytest.mark.parametrize("dtype", [*FLOATS, torch.int8, torch.int32, torch.int64])
def test_any_dtype(dtype):
    agrees(
        lambda c, a, b: torch.baddbmm(c, a, b, beta=2, alpha=3),
        [40],
        [2, 33, 24],
        [2, 24, 40],
        dtype=dtype,
    )


def test_what_lies_beyond_the_last_term_is_not_added():
    a, b = torch.full((2, 64, 72), torch.nan, device="vulkan").half()
    a[:, :67], b[:, :67] = 1, 2
    assert (a[:, :67] @ b[:, :67].t()).eq(134).all()


def test_sixteen_bits_are_summed_in_float32():
    ones = torch.ones(32, 4099, dtype=torch.bfloat16, device="vulkan")
    assert torch.mm(ones, ones.t(), out_dtype=torch.float32).eq(4099).all()


def test_float32_keeps_its_bits():
    a, b = torch.randn(2, 96, 96)
    error = (a.to("vulkan") @ b.to("vulkan")).cpu() - a.double() @ b.double()
    assert error.abs().max() < 3e-5


def test_broadcast_batches_take_no_copy():
    heads = ([2, 30, 3, 4, 16], lambda t: t.permute(0, 2, 3, 1, 4))
    shared = ([2, 45, 3, 1, 16], lambda t: t.permute(0, 2, 3, 4, 1))
    agrees(torch.matmul, heads, shared)
    q, k = (view(exact(shape).to("vulkan")) for shape, view in (heads, shared))
    assert tkops.fuse(torch.matmul).explain(q, k).groups == [["matmul"]]


def test_a_scale_of_zero_ignores_nan():
    c, a = torch.full((20, 20), torch.nan, device="vulkan"), torch.ones(20, 20, device="vulkan")
    assert torch.addmm(c, a, a, beta=0).eq(20).all()
    assert torch.addmm(a, c, c, alpha=0).eq(1).all()


def test_the_output_may_be_a_factor():
    a = exact([70, 70])
    moved = a.to("vulkan")
    assert torch.equal(moved.addmm_(moved, moved).cpu(), a.addmm(a, a))


@pytest.mark.parametrize(
    ("shapes", "message"),
    [(([2, 3], [4, 5]), "2x3 and 4x5"), (([2, 3], [3]), "2 and 2 dims")],
)
def test_bad_shapes_are_named(shapes, message):
    with pytest.raises(RuntimeError, match=message):
        torch.mm(*(torch.ones(shape, device="vulkan") for shape in shapes))


class TestFused:
    def test_the_chain_after_a_product_is_its_epilogue(self):
        def layer(x, weight, bias, residual):
            return F.linear(x, weight, bias).relu() * 2 + residual

        shapes = [3, 20, 32], [48, 32], [48], [3, 20, 48]
        agrees(tkops.fuse(layer), *shapes)
        explained = tkops.fuse(layer).explain(*(exact(shape).to("vulkan") for shape in shapes))
        assert (explained.groups, explained.launches) == ([["linear", "relu", "mul", "add"]], 1)

    @pytest.mark.parametrize(
        "chain",
        [
            lambda a, b: (a.relu() @ b) @ (b + 1) + a.relu(),
            lambda a, b: (a @ b) * (b @ a),
            lambda a, b: (a @ b).amax(1, keepdim=True) + (a @ a).sum(0),
            lambda a, b: (a @ b[0]) + a,
            lambda a, b: (a @ b).mul_(a.sum(1, keepdim=True)),
        ],
    )
    def test_products_beside_others_and_beside_reductions(self, chain):
        agrees(tkops.fuse(chain), [24, 24], [24, 24])

    @pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
    def test_a_term_need_not_be_a_product(self, dtype):
        distances = tkops.fuse(lambda a, b: ((a - b).abs() + 1).sum(-1))
        agrees(distances, [70, 1, 21], [50, 21], dtype=dtype)
