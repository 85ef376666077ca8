"""TorchScript, torch.compile, torch.export, several processes, and Python's ways in."""

import io

import numpy as np
import pytest
import table
import torch
from support import PRESENT, assert_same, move, random, run_on_two_ranks, run_python, tk
from torch.utils._python_dispatch import TorchDispatchMode

import tkops

INDUCTOR_DEVICES = [device for device in ("cpu", "cuda") if PRESENT[device]]


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = torch.nn.Parameter(random((5,)))
        self.limit = 6.0

    def forward(self, x):
        y = torch.ops.tk.mul(x, torch.ops.tk.align(self.scale, x, 1))
        y = torch.ops.tk.clamp(torch.ops.tk.add(y, 3.0), 0.0, self.limit)
        y = torch.ops.tk.max(torch.ops.tk.pow(y, 2), x)
        return torch.ops.tk.mean(torch.ops.tk.sub(y, x, alpha=2), [2, 3])

    def twin(self, x):
        y = (x * self.scale[:, None, None] + 3).clamp(0, 6)
        return (torch.max(y**2, x) - 2 * x).mean([2, 3])


def sample(device="cpu", batch=2):
    return random((batch, 5, 7, 7)).to(device)


SCRIPTERS = {
    "script": torch.jit.script,
    "trace": lambda model: torch.jit.trace(model, sample()),
    "freeze": lambda model: torch.jit.freeze(
        torch.jit.script(model.eval()), preserved_attrs=["scale"]
    ),
}


@pytest.mark.parametrize("how", SCRIPTERS)
def test_torchscript_saves_loads_and_fuses(how, device):
    model, buffer = Model(), io.BytesIO()
    torch.jit.save(SCRIPTERS[how](model), buffer)
    loaded = torch.jit.load(io.BytesIO(buffer.getvalue()))
    assert "ops.tk.clamp" in loaded.code
    loaded.scale = loaded.scale.detach().to(device)
    with torch.no_grad():
        for batch in (2, 3, 3):
            x = sample(batch=batch)
            assert_same(loaded(x.to(device)), model.twin(x), exact=False)
    assert str(torch.jit.last_executed_optimized_graph()).count("= tk_jit::FusionGroup") == 1


def test_torchscript_trains(device):
    model = Model().to(device)
    scripted, x = torch.jit.script(model), sample(device)
    for _ in range(3):
        assert_same(
            *(torch.autograd.grad(f(x).sum(), model.scale)[0] for f in (scripted, model.twin)),
            exact=False,
        )


def test_torchscript_keeps_updates_and_branches_in_order(device):
    def function(x, flag: bool):
        y = torch.ops.tk.add(torch.ops.tk.mul(x, 2.0), 1.0)
        torch.ops.tk.add_(x, 10.0)
        for _ in range(2):
            if flag:
                y = torch.ops.tk.sub(torch.ops.tk.mul(y, x), float(y.size(0)))
        return torch.ops.tk.mul(y, 2), torch.ops.tk.mul(y, 2).add_(1)

    scripted = torch.jit.script(function)
    for _ in range(3):
        torch.testing.assert_close(
            *(
                [t.cpu() for t in f(torch.ones(3, device=device), True)]
                for f in (scripted, function)
            )
        )


@pytest.mark.parametrize(
    "overload",
    [*(o for o in table.OVERLOADS if not table.is_out(o)), tk.add.out, tk.clamp.out],
    ids=str,
)
def test_opcheck(overload):
    dtype = torch.int32 if "bitwise" in str(overload) else torch.float32
    arguments = table.arguments(overload, dtype, (2, 3, 1, 4), "row")
    options = {
        a.name: arguments.pop(a.name)
        for a in overload._schema.arguments
        if a.kwarg_only and a.name in arguments
    }
    if table.is_out(overload):
        options["out"] = torch.empty(2, 3, 1, 4)
    differentiable = not table.is_in_place(overload) and table.has_derivative(overload)
    for value in arguments.values():
        if isinstance(value, torch.Tensor) and value.is_floating_point():
            value.abs_().requires_grad_(differentiable)
    device = INDUCTOR_DEVICES[-1]
    outcomes = torch.library.opcheck(
        overload, tuple(move(arguments, device).values()), move(options, device)
    )
    assert set(outcomes.values()) == {"SUCCESS"}


def test_opcheck_align():
    given = (random((5,)).requires_grad_(), sample(), 1)
    assert set(torch.library.opcheck(tk.align.default, given).values()) == {"SUCCESS"}


@pytest.mark.filterwarnings("ignore:Your compiler for AOTAutograd")
@pytest.mark.parametrize("inference", [False, True])
def test_compile_sees_only_aten(inference, device):
    """So Inductor fuses across our operators, as it does across its own."""
    from torch._dynamo.backends.common import aot_autograd

    graphs = []

    def keep(graph, _):
        graphs.append(graph.code)
        return graph

    torch.compiler.reset()
    model = Model().to(device)
    compiled = torch.compile(
        model, backend=aot_autograd(fw_compiler=keep), fullgraph=True, dynamic=True
    )
    with torch.inference_mode(inference):
        for batch in (2, 3):
            x = sample(device, batch)
            assert_same(compiled(x), model.twin(x), exact=False)
    assert len(graphs) == (1 if inference else 2)  # forward and backward, each for both sizes
    assert "ops.tk" not in "".join(graphs)


@pytest.mark.parametrize("where", INDUCTOR_DEVICES)
def test_inductor_makes_one_kernel(where):
    from torch._inductor import config, metrics

    torch.compiler.reset()
    metrics.reset()
    x = sample(where)
    with config.patch(fx_graph_cache=False):
        got = torch.compile(
            lambda t: tk.clamp(tk.mul(t.sin(), t), 0, 1).cos(), fullgraph=True, dynamic=True
        )(x)
    assert_same(got, (x.sin() * x).clamp(0, 1).cos(), exact=False)
    assert metrics.generated_kernel_count == 1


def test_export(device):
    model = Model().to(device)
    program = torch.export.export(
        model, (sample(device),), dynamic_shapes=({0: torch.export.Dim("batch")},)
    )
    x = sample(device, 4)
    for runnable in (program, program.run_decompositions()):
        assert_same(runnable.module()(x), model.twin(x), exact=False)


def test_an_aotinductor_package_runs_without_tkops(tmp_path):
    where = INDUCTOR_DEVICES[-1]
    model, x = Model().to(where), sample(where)
    torch._inductor.aoti_compile_and_package(
        torch.export.export(model, (x,)), package_path=str(tmp_path / "model.pt2")
    )
    torch.save((x, model.twin(x)), tmp_path / "io.pt")
    run_python(
        """
        import torch, torch._inductor.codecache
        x, want = torch.load("io.pt")
        torch.testing.assert_close(torch._inductor.aoti_load_package("model.pt2")(x), want)
        """,
        cwd=tmp_path,
    )


def test_dtensor_and_data_parallel_training(tmp_path):
    printed = run_on_two_ranks("two_ranks", tmp_path)
    assert printed.count("passed") == 2


def test_cpu_autocast():
    x = random((3, 3))
    with torch.autocast("cpu"):
        assert tk.pow(x @ x, 2).dtype == torch.pow(x @ x, 2).dtype


def test_arguments_as_torch_takes_them(device):
    x = random((3, 4)).to(device)
    for call in (
        lambda ops: ops.add(x, np.float32(1.5), alpha=np.int64(2)),
        lambda ops: ops.add(x, other=x, alpha=torch.tensor(2)),
        lambda ops: ops.sub(2, x),
        lambda ops: ops.mul(torch.nn.Parameter(x), True).detach(),
        lambda ops: ops.clamp(x, max=0.5),
        lambda ops: ops.clamp(x, 0, torch.tensor(1.0)),
        lambda ops: ops.mean(x, 1),
        lambda ops: ops.mean(x, dim=(0, -1), keepdim=True, dtype=torch.float64),
        lambda ops: ops.mean(x, None),
        lambda ops: ops.mean(x),
        lambda ops: ops.mean(x.int(), torch.Size([1]), dtype=torch.float32),
        lambda ops: ops.mul(x, 2**63),
    ):
        assert_same(call(tk), call(torch), exact=False)


def test_subclasses_and_modes_see_the_tk_operator():
    seen = []

    class Subclass(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            seen.append(function)
            return super().__torch_function__(function, types, args, kwargs)

    class FunctionMode(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **(kwargs or {}))

    class DispatchMode(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **(kwargs or {}))

    x = torch.ones(2)
    assert type(tk.add(x.as_subclass(Subclass), 1)) is Subclass
    for mode in (FunctionMode, DispatchMode):
        with mode():
            tk.mul(x, x)
    assert seen == [tk.add, tk.mul, tk.mul.Tensor]
    assert "tk.add" in torch.fx.symbolic_trace(lambda t: tk.add(t, 1)).code


def test_ops_are_the_same_objects_with_docstrings():
    assert tkops.ops.clamp is tk.clamp
    assert "tk::clamp.Tensor(" in tk.clamp.__doc__
