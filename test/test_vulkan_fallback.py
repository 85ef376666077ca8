"""Operators that have no Vulkan kernel, and so run on the CPU."""

import math
import warnings

import pytest
import torch
from support import assert_same, move, needs_vulkan, outcome, random, whole
from torch import nn
from torch.nn import functional

V = "vulkan"
pytestmark = [needs_vulkan, pytest.mark.filterwarnings("ignore:.*has no Vulkan kernel")]


def index(tensor, *values):
    return torch.tensor(values, device=tensor.device)


WRITES = {
    "windows": lambda x: x.unfold(0, 2, 1).index_put_((index(x, 1),), x.new_zeros(())),
    "windows_filled": lambda x: x.unfold(0, 3, 1).index_fill_(0, index(x, 2), -1),
    "expanded": lambda x: x[:4].expand(3, 4).index_put_((index(x, 1),), x.new_zeros(())),
    "gaps": lambda x: x[1::3].i0_(),
    "far_apart": lambda x: torch.i0(x[:4], out=x[-4:]),
    "wide_gaps": lambda x: x[5::20_000].i0_(),
    "interleaved": lambda x: torch.i0(x[:8:2], out=x[1:8:2]),
    "two_outputs": lambda x: torch.aminmax(x[:6].view(2, 3), dim=0, out=(x[6:9], x[9:12]))[1],
    "as_another_dtype": lambda x: torch.argmax(x[:6].view(2, 3), 1, out=x[8:12].view(torch.long)),
    "same_input_and_output": lambda x: torch.i0(x[:9], out=x[:9]),
    "resized_in_its_storage": lambda x: torch.i0(x[:6].view(2, 3).t(), out=x[10:10]),
    "resized_past_its_storage": lambda x: torch.i0(x[:9].clone(), out=x[-2:-2]),
    "resized_by_its_values": lambda x: torch.masked_select(x[:9], x[:9] > 0, out=x[20:20]),
    "column_major": lambda x: torch.linalg.inv(x[:9].view(3, 3), out=x.new_empty(0)),
    "lazily_negated": lambda x: x[:4]._neg_view().i0_(),
    "partial_overlap": lambda x: torch.i0(x[:-1], out=x[1:]),
    "partial_overlap_in_place": lambda x: x[1:].igamma_(x[:-1]),
    "source_is_destination": lambda x: x[:2].index_copy_(0, index(x, 1, 0), x[:2]),
    "selected_into_itself": lambda x: torch.masked_select(x, x > 0, out=x),
    "expanded_output": lambda x: torch.i0(x[:3], out=x[5].expand(3)),
}


@pytest.mark.filterwarnings("ignore:Use of index_put_ on expanded tensors")
@pytest.mark.parametrize("name", WRITES)
def test_writes_and_overlap_errors_are_the_cpus(name):
    theirs = random((100_000,))
    ours = theirs.to(V)
    assert_same(outcome(WRITES[name], ours), outcome(WRITES[name], theirs))
    assert_same(whole(ours), whole(theirs))


def test_an_empty_input_is_not_resized_as_its_own_output():
    x = torch.ones(0, 1, device=V)
    with pytest.raises(RuntimeError, match="the output is also an input"):
        torch.mul(x, torch.ones(0, 3, device=V), out=x)


def test_ldexp_does_not_overflow_on_the_way():
    x, exponent = torch.tensor([2.0**-100, 2.0**100]), torch.tensor([200, -200])
    assert torch.ldexp(x.to(V), exponent.to(V)).tolist() == [2.0**100, 2.0**-100]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("function", [torch.ops.aten.silu_backward, torch.ops.aten.mish_backward])
def test_16_bit_gradients_are_rounded_once(function, dtype):
    gradient, x = random((2, 500), dtype).to(V)
    want = function(gradient.float(), x.float()).to(dtype)
    assert_same(function(gradient, x), want)
    with torch.inference_mode():
        assert_same(function(gradient.clone(), x.clone()), want)


def test_results_and_arguments_keep_their_strides():
    x = random((2, 3, 4, 5)).to(memory_format=torch.channels_last)[:, :, 1:]
    for function in (torch.i0, lambda t: t.mode().values, torch.linalg.svdvals):
        assert_same(function(move(x, V)), function(x))


def test_statistics_are_written_though_the_schema_does_not_say_so():
    def run(device):
        torch.manual_seed(0)
        x, mean, variance = (t.to(device) for t in (random((4, 3)), random((6,)), torch.ones(3)))
        return *torch.batch_norm_update_stats(x, mean[::2], variance, 0.1), mean, variance

    for got, want in zip(run(V), run("cpu"), strict=True):
        assert_same(got, want)


def test_operators_of_other_libraries():
    with torch.library._scoped_library("fallback_test", "DEF") as library:
        library.define("tail(Tensor(a) x, Tensor count) -> Tensor(a)")
        library.impl("tail", lambda x, count: x[-int(count[0]) :], "CPU")
        library.define("bump(Tensor(a!)[] xs, Tensor(b!) calls) -> Tensor(b!)")
        library.impl("bump", lambda xs, calls: [t.add_(1) for t in (*xs, calls)][-1], "CPU")
        x, calls = torch.zeros(40, device=V), torch.zeros(1)
        torch.ops.fallback_test.tail(x[30:], torch.tensor([2])).fill_(5)
        assert torch.ops.fallback_test.bump([x[-3:], x[-1:]], calls) is calls
    assert x[-4:].tolist() == [0, 1, 6, 7]
    assert calls.item() == 1


@pytest.mark.parametrize(
    "mix",
    [
        lambda v, c: v @ c,
        lambda v, c: c @ v,
        lambda v, c: nn.Linear(3, 3).to(V)(c),
        lambda v, c: nn.Linear(3, 3)(v),
        lambda v, c: nn.Conv1d(3, 3, 1).to(V)(c),
        lambda v, c: nn.LayerNorm(3)(v),
        lambda v, c: nn.BatchNorm1d(3, affine=False)(v),
        lambda v, c: nn.Embedding(3, 3).to(V)(torch.tensor([1])),
        lambda v, c: functional.cross_entropy(v, torch.tensor([0, 1, 2])),
        lambda v, c: torch.heaviside(v, c),
        lambda v, c: torch.i0(v, out=c),
        lambda v, c: torch.i0(v[0, 0], out=c[0, 0]),
        lambda v, c: torch.dot(v[0], c[0]),
        lambda v, c: torch.equal(v, c[0]),
        lambda v, c: torch.cat([v, c]),
        lambda v, c: torch.cat([v, v], out=c),
        lambda v, c: v.gather(0, torch.zeros(1, 1, dtype=torch.long)),
        lambda v, c: v.index_put_((index(v, 0),), c[0]),
        lambda v, c: c[index(v, 0)],
    ],
)
def test_a_cpu_operand_raises_as_on_cuda(mix):
    with pytest.raises(RuntimeError, match="same device") as raised:
        mix(torch.ones(3, 3, device=V), torch.ones(3, 3))
    assert raised.type is RuntimeError


def packed(x):
    sequence = nn.utils.rnn.pack_padded_sequence(x[..., None], torch.tensor([3, 2, 1]))
    return nn.utils.rnn.pad_packed_sequence(sequence)[0]


@pytest.mark.parametrize(
    "mix",
    [
        lambda x: torch.heaviside(x, torch.tensor(2.0)),
        lambda x: torch.remainder(torch.tensor(2.0), x),
        lambda x: x.fmod_(torch.tensor(2.0)),
        lambda x: functional.mse_loss(x.sum(), torch.tensor(2.0)),
        lambda x: x.int().__irshift__(torch.tensor(1)),
        lambda x: x[torch.tensor([2, 0])],
        lambda x: x[torch.tensor([True, False, True]), index(x, 1)],
        lambda x: x.index_put_((torch.tensor([1]),), torch.tensor(2.0)),
        lambda x: x.index_fill(0, index(x, 1), torch.tensor(2.0)),
        lambda x: x.bernoulli_(torch.eye(3)),
        lambda x: functional.ctc_loss(
            x[:, None].log_softmax(2), index(x, [1, 2]), torch.tensor([3]), torch.tensor([2])
        ),
        packed,
    ],
)
def test_a_cpu_operand_is_taken_where_cuda_takes_it(mix):
    x = random((3, 3))
    got = mix(x.to(V))
    assert got.is_vulkan
    assert_same(got, mix(x), exact=False)


@pytest.mark.parametrize(
    "write",
    [
        lambda c, value: c.fill_(value),
        lambda c, value: c.index_put_((torch.tensor([0, 1]),), value),
        lambda c, value: c.masked_fill_(c > 1, value),
        lambda c, value: c.index_fill_(0, torch.tensor([2]), value),
    ],
)
def test_a_0_dim_value_can_be_written_to_a_cpu_tensor(write):
    value = torch.tensor(7.0)
    assert_same(write(torch.arange(3.0), value.to(V)), write(torch.arange(3.0), value))


@pytest.mark.parametrize("layer", [nn.Conv1d, nn.ConvTranspose1d])
def test_a_trace_keeps_its_convolutions(layer):
    model, x = layer(2, 3, 3), random((1, 2, 9))
    want = model(x)
    traced = torch.jit.trace(model.to(V), torch.zeros_like(x).to(V))
    assert_same(traced(x.to(V)), want, exact=False)


@pytest.mark.filterwarnings("ignore:.*an autograd kernel was not registered")
def test_another_librarys_cpu_kernels():
    library = torch.library.Library("tk_test_cpu_only", "DEF")
    for schema, kernel in {
        "square(Tensor x) -> Tensor": lambda x: x * x,
        "whole_and_tail(Tensor x) -> (Tensor, Tensor)": lambda x: ((y := x + 1), y[1:]),
        "look_up(Tensor x, Dict(str, Tensor) table) -> Tensor": lambda x, table: x + table["a"],
    }.items():
        library.impl(library.define(schema), kernel, "CPU")
    ops, x = torch.ops.tk_test_cpu_only, torch.ones(3, device=V, requires_grad=True)
    (ops.square(x) + x).sum().backward()
    assert x.grad.tolist() == [3] * 3
    first, tail = ops.whole_and_tail(x.detach())
    first[1] = 0
    assert tail.tolist() == [0, 2]
    assert ops.look_up(x.detach(), {"a": x.detach()}).tolist() == [2] * 3


def foreign_tensors():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {
            "coo": torch.eye(3).to_sparse(),
            "csr": torch.eye(3).to_sparse_csr(),
            "nested": torch.nested.nested_tensor([torch.ones(3), torch.ones(3)]),
        }


@pytest.mark.parametrize("kind", ["coo", "csr", "nested"])
@pytest.mark.parametrize("function", [torch.add, torch.Tensor.add_, torch.Tensor.copy_, torch.mul])
def test_kernels_for_other_kinds_of_tensor_are_kept_from_its_memory(function, kind):
    x = torch.ones(3, 3, device=V)
    for made in (x, x * 2, x.t(), x.sinc()):
        with torch.inference_mode(), pytest.raises(RuntimeError, match="same device"):
            function(made, foreign_tensors()[kind])


def test_what_vulkan_cannot_hold_is_refused_by_name():
    x = torch.ones(3, 3, device=V)
    with pytest.raises(NotImplementedError, match=r"_to_sparse gives a sparse.*\.cpu\(\)"):
        x.to_sparse()
    with pytest.raises(NotImplementedError, match=r"batch_norm_stats has no .* none for the CPU"):
        torch.batch_norm_stats(x, 1e-5)


def test_operators_that_read_pointers_on_the_host_are_refused():
    x = torch.ones(9, device=V)
    with pytest.raises(NotImplementedError, match="takes only plain CPU tensors"):
        torch.choose_qparams_optimized(x, 9, 10, 0.1, 4)
    with pytest.raises(NotImplementedError, match="takes only plain CPU tensors"):
        torch._sobol_engine_initialize_state_(x.long().expand(30, 9).t(), 9)
    assert torch.quasirandom.SobolEngine(1).draw(2).tolist() == [[0], [0.5]]


def test_the_cpus_autocast_leaves_it_alone():
    x = random((2, 3, 4))
    want = functional.conv1d(x, x), torch.cdist(x, x, compute_mode="use_mm_for_euclid_dist")
    x = x.to(V)
    with torch.autocast("cpu"):
        got = functional.conv1d(x, x), torch.cdist(x, x, compute_mode="use_mm_for_euclid_dist")
    torch.testing.assert_close(got, want, check_device=False, atol=1e-2, rtol=0)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, other: x**2,
        lambda x, other: x ** torch.full_like(other, 2),
        lambda x, other: x.exp().mul(math.inf) * other,
        lambda x, other: other / x,
        lambda x, other: torch.dot(x * math.inf, other),
        lambda x, other: torch.where(x > 0, x, other),
        lambda x, other: torch.cat([other, x]),
        lambda x, other: other.clone().copy_(x).atan2(other),
    ],
)
def test_a_missing_tangent_adds_nothing(function):
    def tangent(device):
        x, other = torch.tensor([[-3.0, 3.0], [2.0, 0.5]], device=device)
        return torch.func.jvp(lambda t: function(t, other), (x,), (torch.ones_like(x),))[1]

    assert not tangent("cpu").isnan().any()
    assert_same(tangent(V), tangent("cpu"), exact=False)


def test_zero_tensors_have_no_memory_and_cannot_be_written():
    zeros = torch._efficientzerotensor(2, 3, device=V)
    assert zeros._is_zerotensor()
    assert zeros.is_vulkan
    assert torch.ops.aten.mul.Scalar(zeros, math.inf)._is_zerotensor()
    for copy in (zeros.clone(), zeros[1].expand(2, 3).cpu(), torch.ones(2, 3).copy_(zeros)):
        assert copy.tolist() == [[0] * 3] * 2
    for source in (torch.ones(3), torch.ones(3, device=V)):
        with pytest.raises(RuntimeError, match="ZeroTensors are immutable"):
            zeros.copy_(source)
