"""Gradients of every differentiable operator, against the aten twin's."""

import pytest
import table
import torch
from support import assert_same, move, needs_cuda, outcome, random, run_python, tk
from torch.autograd import forward_ad

SHAPE = (2, 3, 2, 4)


def is_differentiable(overload):
    if not table.has_derivative(overload):
        return False
    arguments = table.arguments(overload, torch.float32, SHAPE)
    result = outcome(
        table.twin(overload),
        **{k: v * 1 if is_float(v) else v for k, v in leaves(arguments).items()},
    )
    return not isinstance(result, type) and result.requires_grad


def is_float(value):
    return isinstance(value, torch.Tensor) and value.is_floating_point()


def leaves(arguments):
    return {
        key: value.detach().requires_grad_() if is_float(value) else value
        for key, value in arguments.items()
    }


DIFFERENTIABLE = [overload for overload in table.OVERLOADS if is_differentiable(overload)]


def as_function(overload, arguments, device):
    """The call as a function of its floating-point tensors, and those tensors."""
    arguments = move(arguments, device)
    keys = [key for key, value in arguments.items() if is_float(value)]

    def function(*tensors):
        return overload(**arguments | {key: t * 1 for key, t in zip(keys, tensors, strict=True)})

    return function, tuple(arguments[key].abs() + 0.5 for key in keys)


def derivatives(function, inputs, twice=True):
    """The first and second derivatives by reverse mode, and the first by forward mode."""
    inputs = [t.requires_grad_() for t in inputs]
    result = function(*inputs)
    first = torch.autograd.grad(
        result, inputs, result.detach(), retain_graph=True, materialize_grads=True
    )
    graphed = torch.autograd.grad(
        result.pow(2).sum(), inputs, create_graph=True, materialize_grads=True
    )
    total = sum(g.sum() for g in graphed) + 0 * inputs[0].sum()
    second = torch.autograd.grad(total, inputs, materialize_grads=True) if twice else ()
    with forward_ad.dual_level():
        tangent = forward_ad.unpack_dual(
            function(*(forward_ad.make_dual(t.detach(), t.detach() * 2) for t in inputs))
        ).tangent
    return [t.detach().cpu() for t in (*first, *second, tangent)]


@pytest.mark.parametrize("overload", DIFFERENTIABLE, ids=str)
def test_derivatives_with_broadcast(overload, device):
    arguments = table.arguments(overload, torch.float32, SHAPE, "channel")
    twice = table.base_name(overload) != "hardsigmoid"  # PyTorch has no second derivative of it
    got = derivatives(*as_function(overload, arguments, device), twice)
    want = derivatives(*as_function(table.twin(overload), arguments, "cpu"), twice)
    torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-4)


TIES = {
    "clamp": lambda ops, x, y, z: ops.clamp(x, 1, 3) + y + z,
    "clamp by tensors": lambda ops, x, y, z: ops.clamp(x, y, z),
    "clamp_min": lambda ops, x, y, z: ops.clamp_min(x, y) + ops.clamp_max(z, 3),
    "max and min": lambda ops, x, y, z: ops.max(x, y) + ops.min(x, z),
    "pow at zero": lambda ops, x, y, z: ops.pow(x, y) + ops.abs(z - 3),
}


@pytest.mark.parametrize("name", TIES)
def test_ties_follow_the_installed_pytorch(name, device):
    values = [
        [1.0, 3.0, 2.0, 0.0, 0.0, torch.nan],
        [1.0, 1.0, 2.0, 5.0, 0.0, 0.0],
        [3.0, 3.0, 2.0, 4.0, 0.0, 1.0],
    ]

    def gradients(ops, where):
        inputs = [torch.tensor(row, device=where, requires_grad=True) for row in values]
        return torch.stack(
            [g.cpu() for g in torch.autograd.grad(TIES[name](ops, *inputs).sum(), inputs)]
        )

    assert_same(gradients(tk, device), gradients(torch, "cpu"), exact=False)


def test_mixed_dtypes(device):
    def gradients(ops, where):
        torch.manual_seed(0)
        x, y = (
            random(*spec).to(where).requires_grad_()
            for spec in (((5, 7), torch.float32), ((7,), torch.bfloat16))
        )
        return [g.cpu() for g in torch.autograd.grad(ops.mul(x, y).sum(), (x, y))]

    torch.testing.assert_close(gradients(tk, device), gradients(torch, "cpu"))


TRANSFORMS = {
    "grad": lambda f, x: torch.func.grad(lambda t: f(t).sum())(x),
    "jvp": lambda f, x: torch.func.jvp(f, (x,), (x * 2,))[1],
    "vmap": lambda f, x: torch.func.vmap(f, in_dims=1)(x),
    "hessian": lambda f, x: torch.func.hessian(lambda t: f(t).sum())(x[0]),
    "functionalize": lambda f, x: torch.func.functionalize(f)(x),
}


@pytest.mark.filterwarnings("ignore:.*has no Vulkan kernel", "ignore:There is a performance drop")
@pytest.mark.parametrize("name", TRANSFORMS)
def test_torch_func(name, device):
    def function(ops):
        return lambda x: ops.mean(
            ops.mul_(ops.pow(ops.clamp(x, -1.0, 2.0), 3), ops.maximum(x, x * x)), [-1]
        )

    x = random((3, 4))
    got = TRANSFORMS[name](function(tk), x.to(device))
    torch.testing.assert_close(got.cpu(), TRANSFORMS[name](function(torch.ops.aten), x))


def test_gradcheck(device):
    def function(x, y):
        x, y = x.to(device), y.to(device)
        return tk.mean(tk.pow(tk.mul(x, y), tk.clamp(y, 0.1, 9.0)), [0]).cpu()

    inputs = [
        (torch.rand(shape, dtype=torch.float64) + 0.5).requires_grad_() for shape in ((2, 3), (3,))
    ]
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(function, inputs)


def test_in_place_updates_are_noticed(device):
    x = torch.ones(3, device=device, requires_grad=True)
    with pytest.raises(RuntimeError, match="leaf Variable"):
        tk.add_(x, 1)
    with pytest.raises(RuntimeError, match="out="):
        tk.add(x, 1, out=torch.empty(3, device=device))

    scale = torch.ones(3, device=device)
    product = tk.mul(x, scale)
    tk.add_(scale, 1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()
    assert torch.autograd.grad(tk.mul(x, scale).sum(), x)[0].tolist() == [2] * 3


def test_a_backward_pass_that_raises_leaves_the_thread_sound(gpu):
    run_python(f"""
        import pytest, threading, torch, tkops

        def fail_then_work():
            x = torch.ones(3, device="{gpu}", requires_grad=True)
            scale = torch.ones(3, device="{gpu}")
            product = torch.ops.tk.mul(x, scale)
            scale.add_(1)
            refused = pytest.raises(RuntimeError, match="modified by an inplace operation")
            with torch.autograd.set_multithreading_enabled(False), refused:
                product.sum().backward()
            doubled = torch.ops.tk.mul(scale, 2)
            scale.zero_()
            return doubled.tolist()

        thread = threading.Thread(target=fail_then_work)
        thread.start()
        thread.join()
        assert fail_then_work() == [4] * 3
    """)


def test_in_place_on_a_view(device):
    x = torch.ones(2, 3, device=device, requires_grad=True)
    y = x * 1
    tk.mul_(y[0], 5)
    assert torch.autograd.grad(y.sum(), x)[0].tolist() == [[5] * 3, [1] * 3]


@needs_cuda
@pytest.mark.parametrize(
    ("function", "gradients"),
    [
        (lambda x, y: tk.clamp(x, 0, 1), 1),
        (lambda x, y: tk.pow(x, 2.5), 1),
        (tk.min, 2),
        (tk.pow, 2),
        (tk.mul, 2),
        (lambda x, y: tk.mean(x, [1]), 1),
    ],
)
def test_each_gradient_is_one_kernel_of_ours(function, gradients):
    x, y = (torch.rand(shape, device="cuda", requires_grad=True) for shape in ((64, 512), (512,)))
    result = function(x, y)
    upstream = torch.ones_like(result)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        torch.autograd.grad(result, (x, y)[:gradients], upstream)
        torch.cuda.synchronize()
    kernels = [
        event.name
        for event in profiler.events()
        if event.device_type == torch.autograd.DeviceType.CUDA
    ]
    assert 1 <= len(kernels) <= gradients, kernels
    assert all(name.startswith("tk_") for name in kernels), kernels
