"""tkops.fuse, and the same fuser under torch.compile."""

import pytest
import torch
from support import (
    assert_same,
    check_fused,
    move,
    needs_cuda,
    past_small,
    random,
    strided,
    tk,
)

import tkops
from tkops import _C


def hardswish(x):
    return x * (x + 3).clamp(0, 6) / 6


def rms_norm(x, weight):
    h = x.float()
    return (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype) * weight


def variance(x):
    return tk.mean(tk.pow(tk.sub(x, tk.mean(x, [-1], True)), 2), [-1])


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_a_chain_is_one_group(dtype, device):
    explanation = check_fused(hardswish, random((301, 1001), dtype).to(device), groups=1)
    assert explanation.groups == [["add", "clamp", "mul", "div"]]
    assert explanation.splits == []


def test_several_outputs_with_broadcast_mixed_dtypes_and_strides(device):
    def function(image, mean, scale):
        centred = image * (1 / 255) - mean
        return centred * scale, centred > 0, scale + 1

    image = move(strided((5, 3, 99, 101), torch.uint8, order=(0, 2, 3, 1)), device)
    check_fused(function, image, *random((2, 3, 1, 1)).to(device), groups=2)


@pytest.mark.parametrize("length", [64, 1001, 4096])
def test_sums_fuse_on_both_sides(length, device):
    x, weight = (
        random((40, length), torch.bfloat16).to(device),
        random((length,), torch.bfloat16).to(device),
    )
    for explanation in (
        check_fused(rms_norm, x, weight, groups=1, exact=False),
        check_fused(variance, x.float(), groups=1, exact=False),
        check_fused(
            lambda a, b: (a - b).pow(2).mean(1).sqrt(), x.float(), weight, groups=1, exact=False
        ),
    ):
        assert device == "cpu" or repr(explanation).startswith("kernel: ")


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x - x.mean(0),
        lambda x: x - x.mean(),
        lambda x: x - x.mean(0, keepdim=True) - x.mean(1, keepdim=True),
        lambda x: (x * x).sum(0).sum(0),
        lambda x: (x.mean(1), x - x.mean(1, keepdim=True)),
        lambda x: x.mean(1) * x,
        lambda x: (x > 0).sum(1, keepdim=True) + x.mean(1, keepdim=True),
        lambda x: x[:, :1].mean(1, keepdim=True) * x.mean(1, keepdim=True),
        lambda x: x.mean(1, keepdim=True) * x[:, :7],
    ],
)
def test_sums_along_any_dims(function, device):
    check_fused(function, random((300, 300)).to(device), exact=False, rtol=1e-5, atol=1e-5)


def test_multiply_adds_that_share_a_factor_round_apart(device):
    def function(a, b):
        return a.add(b, alpha=0.1).add(b, alpha=1e-4), a.addcmul(b, b).addcmul(b, a)

    check_fused(function, *random((2, 4096)).to(device))


def test_an_operator_outside_the_table_splits(device):
    explanation = check_fused(lambda x: (x * 2 + 1)[x > 0] * 3, random((50,)).to(device))
    assert explanation.splits == ["aten::index cannot be fused"]


def test_a_factory_does_not(device):
    check_fused(
        lambda x: x * 2 + torch.full((5,), 3.0, device=device), random((5,)).to(device), groups=1
    )


def test_nor_does_updating_a_result(device):
    def function(x):
        y = x * 2
        before = y + 1
        return y.clamp_(min=0).mul_(before)

    check_fused(function, random((700, 101)).to(device), groups=1)


def test_a_branch_on_a_value_splits(device):
    def function(x):
        return x * 2 if (x * x).sum() > 10 else x - 2

    for x in (torch.zeros(5), torch.full((5,), 9.0)):
        assert check_fused(function, x.to(device), groups=2).splits


def test_long_and_wide_chains_split(device):
    def long(x):
        for _ in range(60):
            x = x * 0.5 + 1
        return x

    assert "size limit" in check_fused(long, random((9,)).to(device), groups=3).splits[0]
    assert check_fused(lambda *xs: sum(xs), *random((30, 9)).to(device)).splits


def test_an_expanded_operand_that_is_cast_gives_the_unfused_strides(device):
    mask = (random((3, 1)) > 0).to(device)
    check_fused(lambda x: mask.expand(3, 3) * x.t(), random((3, 3)).to(device))


def test_sums_of_two_dtypes_do_not_share_a_kernel(device):
    check_fused(
        lambda x: (x > x.mean(1, keepdim=True)).sum(1), random((300, 64)).round().to(device)
    )


def balance(x):
    for _ in range(6):
        x = x / x.sum(0, keepdim=True)
        x = x / x.sum(1, keepdim=True)
    return x


def normalise_again(x):
    for _ in range(12):
        x = x / x.sum(1, keepdim=True)
    return x


def with_history(x, look=lambda t: t.sum()):
    history = []
    for _ in range(8):
        x = x * 0.5 + 1
        history.append(look(x))
    return (x, *history)


@pytest.mark.parametrize(
    "function",
    [balance, normalise_again, with_history, lambda x: with_history(x, lambda t: (-t)[0])],
)
def test_fused_work_is_linear_in_the_calls(function, device):
    explanation = check_fused(function, (torch.rand(40, 64) + 1).to(device), exact=False)
    assert sum(map(len, explanation.groups)) <= 2 * 24
    assert all(group.count("sum") <= 4 for group in explanation.groups)


def test_a_long_chain_is_not_run_for_each_element_that_it_is_broadcast_to(device):
    def function(x, scale):
        for _ in range(10):
            scale = scale * 0.5 + 1
        return x * scale

    explanation = check_fused(
        function, random((50, 9)).to(device), random((9,)).to(device), groups=2
    )
    assert explanation.groups[-1] == ["mul"]


def test_python_sees_real_tensors():
    def function(x):
        y = x + 1
        assert type(y) is torch.Tensor
        return torch.from_numpy((y * 2).numpy()) + (y * 3).tolist()[0] + torch.from_dlpack(y * 4)

    check_fused(function, random((5,)))


def test_closures_and_globals_are_seen(device):
    state = {"scale": 2.0, "bias": torch.zeros(3, device=device)}
    fused = tkops.fuse(lambda x: x * state["scale"] + state["bias"])
    x = torch.ones(3, device=device)
    assert fused(x).tolist() == [2] * 3
    state["scale"] = 5.0
    state["bias"].add_(1)
    assert fused(x).tolist() == [6] * 3


def test_replacing_an_inputs_data_is_seen(device):
    def function(x):
        y = x * 2
        x.data = torch.zeros_like(x)
        return y + x

    check_fused(function, random((5,)).to(device))


def test_errors_come_from_the_call_that_is_wrong(device):
    kept = []

    @tkops.fuse
    def function(x):
        kept.append(x + 1)
        return x + x[:2]

    x = torch.ones(3, device=device)
    with pytest.raises(RuntimeError, match="must match the size"):
        function(x)
    x.zero_()
    assert kept[0].tolist() == [2] * 3


def test_as_a_method_and_nested(device):
    class Model(torch.nn.Module):
        @tkops.fuse
        def forward(self, x):
            return tkops.fuse(hardswish)(x) + 1

    model = Model()
    assert len(Model.forward.explain(model, random((9,)).to(device)).groups) == 1
    check_fused(tkops.fuse(model), random((9,)).to(device), groups=1)


@pytest.mark.parametrize("function", [hardswish, variance, lambda x: rms_norm(x, x[0])])
def test_gradients(function, device):
    x = random((6, 33), torch.float64).to(device).requires_grad_()
    got, want = (
        torch.autograd.grad(f(x).pow(2).sum(), x)[0] for f in (tkops.fuse(function), function)
    )
    assert_same(got, want, exact=False, rtol=1e-5, atol=1e-5)
    assert len(tkops.fuse(function).explain(x).groups) == 1


def test_backward_inside_a_fused_function(device):
    @tkops.fuse
    def step(weight, x):
        (weight * x).pow(2).sum().backward()
        return weight.grad * 2

    weight = torch.ones(3, device=device, requires_grad=True)
    assert step(weight, torch.full((3,), 2.0, device=device)).tolist() == [16] * 3


def test_transforms_and_modes_still_give_the_right_answer():
    x = random((4, 5))
    assert_same(torch.vmap(tkops.fuse(hardswish))(x), hardswish(x))
    assert_same(
        torch.func.grad(tkops.fuse(lambda t: hardswish(t).sum()))(x),
        torch.func.grad(lambda t: hardswish(t).sum())(x),
    )
    with torch.inference_mode():
        check_fused(hardswish, x, groups=1)
    assert tkops.fuse(hardswish)(x.to("meta")).is_meta


def test_new_sizes_and_numbers_do_not_keep_compiling(gpu):
    fused = tkops.fuse(lambda x, number: (x * number + 1).clamp(max=number))
    fused(torch.ones(past_small(gpu), device=gpu), 0.5)
    index = torch.device(gpu, 0)
    before = _C.kernel_count(index)
    for step in range(1, 50):
        fused(torch.empty(past_small(gpu) + 37 * step, device=gpu), step / 7)
    assert _C.kernel_count(index) == before


@needs_cuda
def test_intermediates_take_no_memory():
    x = torch.rand(1 << 22, device="cuda")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    tkops.fuse(hardswish)(x)
    assert torch.cuda.max_memory_allocated() - before == x.nbytes


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(random((33,)))

    def forward(self, x):
        return hardswish(rms_norm(x, self.weight)) + tk.mul(x, 2.0)


@pytest.mark.parametrize("dynamic", [False, True])
def test_torch_compile_back_end(dynamic, device):
    torch.compiler.reset()
    model = Block().to(device)
    compiled = torch.compile(model, backend="tkops", fullgraph=True, dynamic=dynamic)
    for rows in (4, 9):
        x = random((rows, 33)).to(device)
        got, want = compiled(x), model(x)
        assert_same(got, want, exact=False)
        assert_same(
            *(torch.autograd.grad(y.sum(), model.weight)[0] for y in (got, want)), exact=False
        )


def test_a_fused_function_can_be_compiled():
    torch.compiler.reset()
    x = random((9,))
    assert_same(
        torch.compile(tkops.fuse(hardswish), backend="aot_eager", fullgraph=True)(x), hardswish(x)
    )
