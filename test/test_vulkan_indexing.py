"""Gathers and scatters on Vulkan, at sizes and with indices that OpInfo's samples lack."""

import pytest
import torch
import torch.nn.functional as F
from support import assert_same, move, needs_vulkan, outcome, random, strided, whole

import tkops

V = "vulkan"
aten = torch.ops.aten
pytestmark = [needs_vulkan, pytest.mark.filterwarnings("ignore:.*(beta|deprecated)")]


@pytest.fixture(autouse=True)
def _no_trips(monkeypatch):
    """And one thread, since the CPU's race where indices repeat."""
    monkeypatch.setenv("TK_VULKAN_FALLBACK", "error")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def check(function, *args):
    """Also that nothing around the arguments changes, unless it does on the CPU."""
    ours, theirs = move(args, V), move(args, "cpu")
    assert_same(function(*ours), function(*theirs))
    for got, want in zip(ours, theirs, strict=True):
        assert_same(whole(got), whole(want))


def picks(size, *shape, low=0, dtype=torch.int64):
    return torch.randint(low, size, shape, dtype=dtype)


def counts(*shape, dtype=torch.float32):
    """They add up exactly in any order."""
    return torch.randint(-3, 4, shape).to(dtype)


TABLES = {
    "vectors": lambda: strided((37, 5, 48), torch.float16),
    "odd": lambda: strided((37, 5, 7), torch.uint8),
    "misaligned": lambda: strided((37, 5, 48), offset=2, pad=2),
    "permuted": lambda: strided((37, 5, 48), torch.int64, order=(2, 0, 1), step=2),
    "complex": lambda: strided((37, 5, 3), torch.complex64),
}


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_moves(table):
    x = table()
    i, j = picks(37, 301), picks(x.size(2), 4, 301, low=-x.size(2), dtype=torch.int32)
    check(lambda x, i: x.index_select(0, i), x, i)
    check(lambda x, i, j: x[i, :, j], x, i, j)
    check(lambda x, i: x.take(i), x, picks(x.numel(), 3001, low=-x.numel()))
    check(lambda x, i, v: x.index_copy_(0, i, v), x, i, random((301, *x.shape[1:]), x.dtype))
    check(lambda x, i: x.index_fill_(2, i, 3), x, j[0, :2].long())


def test_exotic_elements_are_moved():
    x = random((9, 16)).to(torch.float8_e4m3fn)
    i = picks(9, 20)
    assert torch.equal(x.to(V)[i.to(V)].cpu().view(torch.uint8), x.view(torch.uint8)[i])


def test_masks_and_indices_from_the_cpu():
    x, mask, i = counts(6, 7, 8), random((6, 7), torch.bool), picks(8, 1)
    values = counts(int(mask.sum()), 8)
    check(lambda x, m: x[m, i], x, mask)
    check(lambda x: aten._unsafe_index(x, [None, picks(1, 3), i]), x)
    check(lambda x: x[mask], x)
    check(lambda x, m, v: x.index_put_((m,), v, accumulate=True), x, mask, values)
    check(lambda x, m: x.index_put_((m,), torch.tensor(5.0)), x, mask)
    check(lambda x, v: aten._index_put_impl_(x, [picks(1, 9)], v, True, True), x, counts(9, 7, 8))


# Around the length of a chunk, and of a list of chunks' totals.
@pytest.mark.parametrize("entries", [1, 2, 64, 65, 2048, 2049, 70_001])
@pytest.mark.parametrize("places", [1, 3, 150_000])
def test_repeated_indices(entries, places):
    x, i, v = counts(places, 3), picks(places, entries), counts(entries, 3)
    check(lambda x, i, v: x.index_add_(0, i, v), x, i, v)
    check(lambda x, i, v: x.index_copy_(0, i, v), x, i, v)


@pytest.mark.parametrize(
    ("reduce", "dtype", "include_self"),
    [
        ("sum", torch.bool, True),
        ("prod", torch.int64, True),
        ("mean", torch.float64, True),
        ("mean", torch.int32, False),
        ("amax", torch.float16, False),
        ("amin", torch.int8, True),
    ],
)
def test_reductions_with_an_index_for_each_element(reduce, dtype, include_self):
    x, v = counts(4, 9, 5, dtype=dtype), counts(4, 300, 6, dtype=dtype)
    v = v | 1 if reduce == "prod" else v
    i = (picks(9, 3, 300, 1) ** 2 // 9).expand(3, 300, 5)
    check(lambda x, i, v: x.scatter_reduce(1, i, v, reduce, include_self=include_self), x, i, v)


@pytest.mark.parametrize("accumulate", [False, True])
def test_entries_in_several_dims(accumulate):
    x, v = counts(5, 4, 6).permute(2, 1, 0), counts(4, 70, 3).permute(2, 1, 0)
    i, j = picks(6, 3, 1, low=-6), picks(5, 70)
    check(lambda x, i, j, v: aten.index_put_(x, [i, None, j], v, accumulate), x, i, j, v)
    v = v if accumulate else v.contiguous()  # or the CPU would go by the order of its memory
    check(lambda x, i, v: x.put_(i, v, accumulate), x, picks(120, 840, low=-120), v)


def test_16_bit_sums_are_rounded_once():
    x, i = torch.ones(2, 2, dtype=torch.bfloat16), torch.zeros(5000, dtype=torch.int64)
    v = random((5000, 2), torch.bfloat16)
    want = x.double().index_add(0, i, v.double()).bfloat16()
    assert_same(x.to(V).index_add(0, i.to(V), v.to(V)), want)


def test_an_embeddings_gradient_may_be_boolean():
    check(
        lambda g, i: aten.embedding_dense_backward(g, i, 5, -1, False),
        counts(9, 4) > 0,
        picks(5, 9),
    )


def test_sums_repeat_bit_for_bit():
    x, i, v = move((random((7, 33)), picks(7, 9001), random((9001, 33))), V)
    first, *others = (x.index_add(0, i, v).cpu() for _ in range(3))
    assert all(torch.equal(first, other) for other in others)


@pytest.mark.parametrize("scale", [False, True])
def test_embedding_with_a_large_vocabulary(scale):
    i = torch.cat([picks(150_000, 400), picks(4, 200) + 149_996]).view(3, 200)
    grad = counts(200, 3, 8).transpose(0, 1)
    got, want = (
        torch.autograd.grad(F.embedding(i, x, 149_998, scale_grad_by_freq=scale), x, grad)[0]
        for i, x, grad in (
            move((i, torch.ones(150_000, 8, requires_grad=True), grad), on) for on in (V, "cpu")
        )
    )
    assert_same(got, want, exact=not scale)


def test_2_to_the_31_elements():
    """Only the pages that are written take memory."""
    x = torch.empty(2**31, dtype=torch.uint8, device=V)
    i = torch.tensor([2**31 - 1, 7, -1, 2**30], device=V)
    v = torch.tensor([1, 2, 3, 4], dtype=torch.uint8, device=V)
    x.index_put_((i,), v).put_(i, v, accumulate=True)
    assert x[i].tolist() == [7, 4, 7, 8]
    assert x.view(-1, 2).t().take(i[:1]).item() == x[-1].item() == 7
    x.take(i + 1)
    with pytest.raises(IndexError, match=f"index {2**31} is .* {2**31} elements"):
        tkops.vulkan.synchronize()


BAD = {
    "index_select": lambda x, i: x.index_select(0, i),
    "gather": lambda x, i: x.gather(0, i[:, None]),
    "take": lambda x, i: x[:, 0].take(i),
    "index": lambda x, i: x[i],
    "index_add_": lambda x, i: x.index_add_(0, i, x.new_ones(3, 4)),
    "index_copy_": lambda x, i: x.index_copy_(0, i, x.new_ones(3, 4)),
    "index_fill_": lambda x, i: x.index_fill_(0, i, 1),
    "_index_put_impl_": lambda x, i: x.index_put_((i,), x.new_ones(4), accumulate=True),
    "scatter_": lambda x, i: x.scatter_(0, i[:, None].expand(3, 4), 1),
    "put_": lambda x, i: x[:, 0].put_(i, x.new_ones(3)),
}


@pytest.mark.parametrize("name", BAD)
@pytest.mark.parametrize("bad", [5, -6, 2**32 + 1])
def test_a_bad_index_raises_once_and_writes_nowhere(name, bad):
    i = torch.tensor([2, bad, 3])
    kind = outcome(BAD[name], torch.zeros(5, 4), i)
    memory = torch.zeros(15, 4, device=V)
    BAD[name](memory[5:10], i.to(V))
    with pytest.raises(kind, match=rf"^{name}\(\): index {bad} is out of .* 5 .*an earlier call"):
        tkops.vulkan.synchronize()
    assert set(memory.cpu().any(1).nonzero().flatten().tolist()) <= {7, 8}


def test_overlaps():
    x, i = counts(6, 6), picks(6, 6)
    check(lambda x, i, v: torch.index_add(x, 0, i, v, out=x), x, i, counts(6, 6))
    check(lambda x, i: x.index_fill_(0, i, x[i[0].item(), 0]), x, i)
    x, i = x.to(V), i.to(V)
    for call in (lambda: x.index_add_(0, i, x), lambda: torch.index_select(x, 0, i, out=x)):
        with pytest.raises(RuntimeError, match="single memory location"):
            call()
