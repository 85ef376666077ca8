"""What tkops.fuse gives is what it was given: a function, a method or a module."""

import copy
import functools
import inspect
import io
import pickle

import pytest
import torch
from support import assert_same, random
from torch import nn
from torch.nn import functional as F

import tkops


def affine(x: torch.Tensor, shift: float = 1.0) -> torch.Tensor:
    """Doubles and shifts."""
    return F.relu(x) * 2 + shift


@tkops.fuse
def decorated(x: torch.Tensor, shift: float = 1.0) -> torch.Tensor:
    return F.relu(x) * 2 + shift


class Scale(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.full((8,), 3.0))

    def forward(self, x):
        return F.relu(x) * self.weight + 1


class FusedForward(Scale):
    @tkops.fuse
    def forward(self, x):
        return F.relu(x) * self.weight + 1


class FusedHelper(Scale):
    @tkops.fuse
    def scaled(self, x):
        return F.relu(x) * self.weight + 1

    def forward(self, x):
        return self.scaled(x)


class CallsSuper(FusedForward):
    def forward(self, x):
        return super().forward(x)


class CallsFused(Scale):
    def __init__(self):
        super().__init__()
        self.activation = decorated

    def forward(self, x):
        return (self.activation(x, 0.0) + decorated(x, 0.0)) / 4 * self.weight + 1


def with_forward_replaced():
    module = Scale()
    module.forward = tkops.fuse(module.forward)
    return module


MODULES = {
    "module": lambda: tkops.fuse(Scale()),
    "twice": lambda: tkops.fuse(tkops.fuse(Scale())),
    "child": lambda: nn.Sequential(tkops.fuse(Scale())),
    "nested": lambda: tkops.fuse(nn.Sequential(tkops.fuse(FusedForward()))),
    "decorated": FusedForward,
    "helper": FusedHelper,
    "replaced": with_forward_replaced,
    "calls": CallsFused,
}


def saved_and_loaded(thing):
    buffer = io.BytesIO()
    torch.save(thing, buffer)
    return torch.load(io.BytesIO(buffer.getvalue()), weights_only=False)


COPIES = [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing)), saved_and_loaded]


def is_fused(function, x):
    """Whether the fuser's dispatch key is on for any of its calls."""
    keys = []

    class Spy(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, call, types, args=(), kwargs=None):
            keys.append(str(torch._C._dispatch_tls_local_include_set()))
            return call(*args, **(kwargs or {}))

    with Spy():
        function(x)
    return "DeferredInit" in str(keys)


@pytest.mark.parametrize("make_copy", COPIES)
@pytest.mark.parametrize("name", MODULES)
def test_a_copy_has_its_own_weights_and_is_fused(name, make_copy):
    module, x = MODULES[name](), random((5, 8))
    twin = make_copy(module)
    next(twin.parameters()).data.zero_()
    assert_same(module(x), Scale()(x))
    assert_same(twin(x), torch.ones(5, 8))
    assert is_fused(twin, x)
    assert not is_fused(Scale(), x)


@pytest.mark.parametrize("name", MODULES)
@pytest.mark.parametrize("how", ["script", "trace", "compile", "export"])
def test_it_can_be_scripted_and_compiled(how, name):
    module, x = MODULES[name](), random((5, 8))
    torch.compiler.reset()
    converted = {
        "script": lambda: torch.jit.script(module),
        "trace": lambda: torch.jit.trace(module, x),
        "compile": lambda: torch.compile(module, backend="tkops", fullgraph=True),
        "export": lambda: torch.export.export(module, (x,)).module(),
    }[how]()
    assert_same(converted(-x), Scale()(-x))


@pytest.mark.filterwarnings("ignore:.*has no Vulkan kernel")
def test_a_fused_module_shares_all_with_the_plain_one(device):
    plain = nn.Sequential(nn.Dropout(1.0), Scale())
    fused = tkops.fuse(plain)
    assert isinstance(fused, nn.Sequential)
    assert repr(fused) == repr(plain)
    assert list(nn.Sequential(fused).state_dict()) == ["0.1.weight"]
    plain.eval()
    fused.to(device)
    seen = []
    plain.register_forward_hook(lambda module, args, result: seen.append(result))
    x = random((5, 8)).abs().to(device)
    assert_same(fused(x), x * 3 + 1)
    assert len(seen) == 1
    assert fused[1:][0] is plain[1]


@pytest.mark.parametrize(
    "convert",
    [
        torch.jit.script,
        torch.fx.symbolic_trace,
        nn.utils.parametrizations.weight_norm,
        functools.partial(torch.compile, backend="eager"),
    ],
)
def test_modules_of_made_up_classes(convert):
    module, x = convert(Scale()), random((5, 8))
    fused = tkops.fuse(module)
    assert_same(fused(x), module(x))
    assert_same(copy.deepcopy(fused)(x), module(x))


def test_dynamo_follows_each_way_to_a_fused_method():
    x = random((5, 8))
    module = FusedForward()
    for function in (CallsSuper(), module.forward, lambda t: FusedForward.forward(module, t)):
        torch.compiler.reset()
        assert_same(torch.compile(function, backend="tkops", fullgraph=True)(x), Scale()(x))


def test_a_fused_method_is_a_method():
    module, x = FusedForward(), random((5, 8))
    assert inspect.ismethod(module.forward)
    assert module.forward == module.forward != FusedForward().forward
    assert module.forward.__self__ is module
    assert list(inspect.signature(module.forward).parameters) == ["x"]
    for make_copy in COPIES:
        twin = make_copy(module.forward)
        twin.__self__.weight.data.zero_()
        assert_same(twin(x), torch.ones(5, 8))
        assert twin.explain(x).groups == [["relu", "mul", "add"]]


def test_a_fused_module_keeps_the_plain_one_alive_and_stays_fused():
    seen, module = [], nn.LazyLinear(2)
    module.register_load_state_dict_pre_hook(lambda *_: seen.append("loading"))
    module = tkops.fuse(module)
    module(torch.ones(3))
    module.load_state_dict(module.state_dict())
    assert seen == ["loading"]
    assert is_fused(module, torch.ones(3))


def test_a_generator_stays_one_for_other_decorators():
    def values(x):
        yield x * 2

    assert not next(torch.no_grad()(tkops.fuse(values))(Scale().weight)).requires_grad


def test_each_explains_itself():
    x = random((5, 8))
    for explanation in (
        tkops.fuse(Scale()).explain(x),
        FusedForward().forward.explain(x),
        FusedForward.forward.explain(FusedForward(), x),
        with_forward_replaced().forward.explain(x),
        decorated.explain(x=x),
    ):
        assert explanation.groups == [["relu", "mul", "add"]]


def test_an_explanation_within_another_leaves_it_whole():
    def outer(x):
        assert decorated.explain(x).groups == [["relu", "mul", "add"]]
        return x - 1

    assert tkops.fuse(outer).explain(random((3,))).groups == [["sub"]]


@pytest.mark.parametrize("function", [decorated, tkops.fuse(affine)])
def test_a_fused_function_is_a_function(function):
    x = random((5, 8))
    assert inspect.signature(function) == inspect.signature(affine)
    for twin in (copy.deepcopy(function), torch.jit.script(function), COPIES[1](decorated)):
        assert_same(twin(x, 2.0), affine(x, 2.0))
    assert tkops.fuse(affine).__doc__ == affine.__doc__


def test_static_and_class_methods_and_other_callables():
    class Kinds:
        factor = 2

        @tkops.fuse
        @staticmethod
        def static(x):
            return x * 2

        @tkops.fuse
        @classmethod
        def of_class(cls, x):
            return x * cls.factor

        partial = staticmethod(tkops.fuse(functools.partial(torch.mul, other=2)))

    for owner in (Kinds, Kinds()):
        for function in (owner.static, owner.of_class, owner.partial):
            assert function(torch.ones(1)).item() == 2
    with pytest.raises(TypeError, match="takes a function, a method or a module, not 3"):
        tkops.fuse(3)
