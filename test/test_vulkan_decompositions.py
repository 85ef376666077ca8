"""Operators that run through PyTorch's decompositions.

test_vulkan_opinfo.py has their ordinary samples and their errors, but cannot see a trip.
"""

import math

import pytest
import torch
from support import assert_same, move, needs_vulkan, outcome, random, run_python, strided, whole
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

import tkops
from tkops import _decompositions, _torch_private

V = "vulkan"
aten = torch.ops.aten
xlog1py = torch.special.xlog1py
pytestmark = [needs_vulkan, pytest.mark.filterwarnings("ignore:.*has no Vulkan kernel")]

EDGES = [0, -0.0, 1e-30, -1e-4, 0.25, 0.5, 1, -1, 2.5, -90, 200, 1e30, -3e38]
EDGES = torch.tensor([*EDGES, math.inf, -math.inf, math.nan])


def pairs(*rest):
    """Each edge with each, in two layouts."""
    return EDGES.repeat(len(EDGES), 1).t(), EDGES.repeat(len(EDGES), 1), *rest


def image(*shape):
    return strided(shape, order=(0, 2, 3, 1))


ARGUMENTS = {
    **dict.fromkeys(["sinc", "special_entr"], lambda: pairs()[:1]),
    "special_xlog1py": pairs,
    "heaviside": pairs,
    "trace": lambda: (strided((9, 7), order=(1, 0)),),
    "glu": lambda: (image(2, 6, 4, 5), 1),
    "glu_backward": lambda: (image(2, 3, 4, 5), image(2, 6, 4, 5), 1),
    "linalg_cross": lambda: (image(2, 1, 4, 3), image(2, 5, 4, 3)),
    "renorm": lambda: (image(2, 3, 4, 5), 2, 1, 13),
    "channel_shuffle": lambda: (random((2, 6, 5)), 1),
}


@pytest.fixture(autouse=True)
def _no_trips_yet():
    tkops.vulkan.reset_fallback_counts()


def test_each_rule_is_for_an_operator_outside_the_table():
    assert ARGUMENTS.keys() == _decompositions.RULES.keys()
    for name in ARGUMENTS:
        for overload in getattr(aten, name).overloads():
            full_name = getattr(getattr(aten, name), overload).name()
            assert not torch._C._dispatch_has_kernel_for_dispatch_key(full_name, "Vulkan")


@pytest.mark.parametrize("name", ARGUMENTS)
def test_extreme_values_and_odd_layouts_stay_on_the_device(name):
    args, operator = ARGUMENTS[name](), getattr(aten, name)
    got = operator(*move(args, V))
    want = operator(*args)
    assert tkops.vulkan.fallback_counts() == {}
    for ours, theirs in zip(
        *(r if isinstance(r, tuple) else [r] for r in (got, want)), strict=True
    ):
        assert ours.is_vulkan
        assert_same(ours, theirs, exact=False)


def test_a_decomposition_is_fused_and_rounds_once():
    x, y = random((2, 500), torch.float16).abs().to(V)
    assert len(tkops.fuse(xlog1py).explain(x, y).groups) == 1
    assert_same(xlog1py(x, y), xlog1py(x.float(), y.float()).half())


# Whether each needs the CPU, for its cast, its warning or its error.
FORMS = {
    "in_place": (False, lambda x: x[1::3].sinc_()),
    "number": (False, lambda x: xlog1py(2, x.abs())),
    "out": (False, lambda x: xlog1py(x[:6].clone(), 2, out=x[6::3][:6])),
    "resized": (False, lambda x: xlog1py(x[:6].view(2, 3).t().clone(), 2, out=x[9:9])),
    "empty": (False, lambda x: xlog1py(x[:0], 2)),
    "cast": (True, lambda x: xlog1py(x, 2, out=x.double())),
    "bad_cast": (True, lambda x: xlog1py(x, 2, out=x.long())),
    "overlap": (True, lambda x: xlog1py(x[:-1], 2, out=x[1:])),
    "expanded": (True, lambda x: xlog1py(x[:3].clone(), 2, out=x[5].expand(3))),
    "two_dtypes": (True, lambda x: torch.linalg.cross(x[:3], x[:3].double())),
    "bad_shapes": (True, lambda x: aten.glu_backward(x[:4], x, 0)),
}


@pytest.mark.parametrize("name", FORMS)
def test_writes_and_errors_are_the_cpus(name):
    (makes_trip, call), theirs = FORMS[name], random((30,))
    ours = theirs.to(V)
    assert_same(outcome(call, ours), outcome(call, theirs), exact=False)
    assert_same(whole(ours), whole(theirs), exact=False)
    assert sum(tkops.vulkan.fallback_counts().values()) == makes_trip


@pytest.mark.parametrize(
    "decomposition",
    [lambda x: torch.trace(x), lambda x: x.lgamma().lgamma().sum()],
    ids=["leads_back_to_itself", "needs_trips"],
)
def test_a_useless_decomposition_costs_one_trip(decomposition, monkeypatch):
    monkeypatch.setattr(_torch_private, "decomposition", lambda *names: decomposition)
    assert torch.ones(3, 3, device=V).trace().item() == 3
    assert tkops.vulkan.fallback_counts() == {"aten::trace": 1}


def test_a_result_never_shares_its_inputs_memory():
    x = torch.ones(2, 3, 4, device=V)
    torch.channel_shuffle(x, 1).zero_()
    assert x.sum().item() == 24


def test_modes_tracers_and_dynamo_see_only_the_operator():
    seen = []

    class Functions(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **kwargs or {})

    class Operators(TorchDispatchMode):
        __torch_dispatch__ = Functions.__torch_function__

    x = torch.ones(3, 3, device=V)
    traced = torch.jit.trace(lambda t: torch.trace(t), x, check_trace=False)
    assert [node.kind() for node in traced.graph.nodes()] == ["aten::trace"]
    with Functions(), Operators():
        traced(x)
    assert set(seen) == {aten.trace.default}

    torch.compiler.reset()
    graphs = []
    uncompiled = torch.compiler.disable(lambda t: torch.trace(t), recursive=False)
    compiled = torch.compile(lambda t: uncompiled(t), backend=lambda g, _: graphs.append(g) or g)
    assert compiled(x).item() == 3
    assert graphs == []
    assert tkops.vulkan.fallback_counts() == {}


def test_the_first_use_may_be_on_autograds_thread_and_the_last_at_exit():
    printed = run_python(
        """
        import atexit, torch, tkops
        x = torch.ones(3, device="vulkan", requires_grad=True)
        x.register_hook(lambda gradient: gradient * gradient.diag().trace())
        x.sum().backward()
        atexit.register(lambda: print(x.grad.square().diag().trace().item()))
        """,
        TK_VULKAN_FALLBACK="error",
    )
    assert printed.split() == ["27.0"]
