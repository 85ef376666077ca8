"""Random numbers on Vulkan. test/cpp/random_test.cpp holds them to Philox itself."""

import math

import pytest
import torch
from support import FLOATS, REAL_DTYPES, assert_same, move, needs_vulkan, outcome, strided, whole
from torch import distributions
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

import tkops

V = "vulkan"
COUNT = 100_003
pytestmark = needs_vulkan


@pytest.fixture(autouse=True)
def _no_trips(monkeypatch):
    monkeypatch.setenv("TK_VULKAN_FALLBACK", "error")


def empty(dtype=torch.float32, count=COUNT):
    return torch.empty(count, dtype=dtype, device=V)


def assert_uniform(fractions):
    """Kolmogorov and Smirnov's test, which a true sample fails once in 30,000 times."""
    steps = (torch.arange(len(fractions), dtype=torch.float64) + 0.5) / len(fractions)
    assert (fractions.sort().values - steps).abs().max() < 2.35 / math.sqrt(len(fractions))


CONTINUOUS = {
    "uniform_": ((-3.0, 5.0), distributions.Uniform),
    "normal_": ((2.0, 3.0), distributions.Normal),
    "log_normal_": ((0.5, 0.25), distributions.LogNormal),
    "exponential_": ((1.5,), distributions.Exponential),
    "cauchy_": ((1.0, 2.0), distributions.Cauchy),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("name", CONTINUOUS)
def test_draws_have_their_distribution_and_neighbours_are_independent(name, dtype):
    parameters, kind = CONTINUOUS[name]
    draws = getattr(empty(dtype), name)(*parameters).cpu()
    fractions = kind(*parameters).cdf(draws.double())
    assert_uniform(fractions)
    for lag in (1, 2, 4):  # the sum of independent fractions, modulo 1, is uniform too
        assert_uniform((fractions[:-lag] + fractions[lag:])[:: 2 * lag] % 1)
    assert dtype == torch.float32 or len(draws.unique()) == COUNT != len(draws.float().unique())


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_rounding_keeps_draws_inside_their_range(dtype):
    end = 1 + 4 * torch.finfo(dtype).eps
    assert len(empty(dtype).uniform_(1, end).cpu().unique()) == 4
    assert empty(dtype).uniform_(2, 2).cpu().eq(2).all()
    fractions = torch.rand(COUNT, dtype=dtype, device=V).cpu()
    assert 0 <= fractions.min() <= fractions.max() < 1
    assert empty(dtype).exponential_(torch.finfo(dtype).max).cpu().min() > 0
    assert empty(dtype).exponential_(math.inf).cpu().eq(0).all()


@pytest.mark.parametrize(
    ("start", "end", "dtype"),
    [
        (-100_000, 2**31 // 3 * 2, torch.int32),
        (-(2**31), 2**31, torch.int32),
        (5, 2**32 // 3 * 2, torch.int64),
        (-(2**63), 2**63 // 3, torch.int64),
        (-(2**63), None, torch.int64),
        (-(2**50), 2**53, torch.float64),
    ],
)
def test_wide_ranges_are_unbiased(start, end, dtype):
    draws, end = empty(dtype).random_(start, end).cpu(), end or 2**63
    assert start <= draws.min().item() <= draws.max().item() < end
    assert_uniform((draws.double() - start) / float(end - start))
    assert (draws.long() % 3).bincount().min() > COUNT / 3 - 700


@pytest.mark.parametrize("dtype", REAL_DTYPES, ids=str)
def test_whole_numbers_in_every_dtype(dtype):
    draws, theirs = empty(dtype).random_().cpu(), torch.empty(COUNT, dtype=dtype).random_()
    assert draws.min() >= 0
    assert draws.max().item() == pytest.approx(theirs.max().item(), rel=1e-3)
    assert empty(dtype).bernoulli_(0.2).cpu().double().mean() == pytest.approx(0.2, abs=0.006)


def test_discrete_distributions():
    values, counts = torch.randint(-2, 5, (COUNT,), device=V).cpu().unique(return_counts=True)
    assert values.tolist() == [*range(-2, 5)]
    assert (counts / COUNT).tolist() == pytest.approx([1 / 7] * 7, abs=0.005)
    shares = empty(torch.int32).geometric_(0.4).cpu().bincount()[:4] / COUNT
    assert shares.tolist() == pytest.approx([0, 0.4, 0.24, 0.144], abs=0.007)
    p = torch.tensor([0, 0.3, 1]).to(V).expand(COUNT, 3)
    for draws in (torch.bernoulli(p), torch.bernoulli(p, out=empty(count=0))):
        assert draws.cpu().mean(0).tolist() == [0, pytest.approx(0.3, abs=0.006), 1]


def test_normal_takes_tensors():
    mean, deviation = torch.tensor([[-5.0, 5.0], [1.0, 3.0]]).to(V)[:, None].expand(2, COUNT, 2)
    for args, want in (
        ((mean, deviation), [-5, 5, 1, 3]),
        ((mean, 2), [-5, 5, 2, 2]),
        ((1, deviation), [1, 1, 1, 3]),
    ):
        draws = torch.normal(*args).cpu()
        assert [*draws.mean(0).tolist(), *draws.std(0).tolist()] == pytest.approx(want, abs=0.05)


@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
def test_normal_of_complex_numbers(monkeypatch):
    monkeypatch.delenv("TK_VULKAN_FALLBACK")
    mean, zeros = torch.tensor([1 + 2j, -3j]), torch.zeros(2, device=V)
    assert_same(torch.normal(mean.to(V), 0.0), mean)
    assert_same(torch.normal(mean.to(V), zeros), mean)
    assert_same(torch.normal(1.0, zeros, out=mean.to(V)), torch.ones_like(mean))


@pytest.mark.parametrize("name", ["uniform_", "normal_"])
@pytest.mark.parametrize(
    "layout", [{"offset": 1}, {"pad": 3}, {"step": 2}, {"order": (1, 0)}], ids=str
)
def test_values_follow_the_order_of_memory_whatever_the_kernel(name, layout):
    theirs = strided((301, 203), **layout)
    ours = move(theirs, V)
    torch.manual_seed(1)
    getattr(ours, name)()
    torch.manual_seed(1)
    flat = getattr(empty(), name)().cpu()[: theirs.numel()]
    (theirs.t() if "order" in layout else theirs).copy_(
        flat.view(203, 301) if "order" in layout else flat.view(301, 203)
    )
    assert_same(whole(ours), whole(theirs))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.uniform_(1, 0),
        lambda x: x.half().uniform_(-60_000, 60_000),
        lambda x: x.normal_(0, -1),
        lambda x: x.exponential_(0),
        lambda x: x.bernoulli_(1.5),
        lambda x: x.bernoulli_(x.new_zeros(2, 3)),
        lambda x: x.bernoulli_(x + 1).cpu(),
        lambda x: x.random_(3, 3),
        lambda x: x.byte().random_(0, 257),
        lambda x: x.geometric_(1),
        lambda x: x[0].expand(3).uniform_(),
        lambda x: functional.dropout(x, 1.5),
    ],
)
def test_errors_are_the_cpus(call):
    assert outcome(call, torch.ones(3, device=V)) is outcome(call, torch.ones(3))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_dropout_and_its_gradient(dtype):
    x = move(strided((301, 333), dtype, order=(1, 0)).abs() + 1, V).requires_grad_()
    y = functional.dropout(x, 0.3)
    assert y.grad_fn.name() == "NativeDropoutBackward0"
    y.backward(x.detach())
    kept = y.cpu() != 0
    assert kept.double().mean() == pytest.approx(0.7, abs=0.006)
    for got in (y, x.grad):
        assert_same(got, (x.cpu().float() * kept * (1 / 0.7)).to(dtype))
    assert functional.dropout(x, 0.3, training=False) is x
    assert not functional.dropout(x, 1).cpu().any()


def draw(**options):
    return torch.rand(8, device=V, **options).tolist()


@pytest.mark.parametrize("module", [torch, tkops.vulkan])
def test_seeds_and_states_govern_it(module):
    module.manual_seed(7)
    first, state, second = draw(), module.get_rng_state(), draw()
    assert first != second
    assert module.initial_seed() == 7
    module.set_rng_state(state)
    assert draw() == second
    module.seed()
    assert draw() != first
    module.manual_seed(7)
    assert draw() == first


@pytest.mark.parametrize("options", [{}, {"device_type": V}])
def test_fork_rng(options):
    with torch.random.fork_rng(**options):
        inside = draw()
    assert draw() == inside


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_draws_the_same_mask_again(reentrant):
    x = torch.ones(64, device=V, requires_grad=True)
    y = checkpoint(lambda t: functional.dropout(t, 0.5) * t, x, use_reentrant=reentrant)
    y.sum().backward()
    assert_same(x.grad, 2 * y)


@pytest.mark.parametrize("device", ["cpu", V, torch.device(V, 0)])
def test_a_generator_of_ones_own(device):
    state, generator = torch.get_rng_state(), torch.Generator(device).manual_seed(3)
    first = draw(generator=generator)
    assert draw(generator=generator) != first
    assert draw(generator=torch.Generator(device=device).manual_seed(3)) == first
    assert torch.equal(torch.get_rng_state(), state)


def test_a_fused_function_draws_what_the_plain_one_does(device):
    def function(x):
        return functional.dropout(x * 2, 0.5) + torch.randn_like(x) * (x + 1).uniform_()

    results = []
    for version in (function, tkops.fuse(function)):
        torch.manual_seed(0)
        results.append(version(torch.ones(99, device=device)))
    assert_same(*results)
