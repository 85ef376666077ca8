"""Random programs of operators, views, updates, threads, autograd and exceptions.

A program's choices follow from its seed and its tensors' shapes. Its values are small whole
numbers, so that sums are exact in any order.
"""

import concurrent.futures
import contextlib
import ctypes
import random

import torch
from support import ERRORS, tk

import tkops

DTYPES = [torch.float32, torch.float32, torch.float64, torch.float16, torch.int32, torch.uint8]
# Small enough to be copied, large enough to be guarded, and large enough for several slabs.
SHAPES = [(3, 5), (6, 6), (48, 64), (64, 64), (270, 256)]


def in_thread(function, *args):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *args).result()


@contextlib.contextmanager
def default_dtype(dtype):
    previous = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(previous)


class Program:
    def __init__(self, seed, device, fuse):
        self.chance, self.device, self.fuse = random.Random(seed), device, fuse
        generator = torch.Generator().manual_seed(seed)
        rows, columns = self.chance.choice(SHAPES)
        self.pool = [
            torch.randint(-4, 5, shape, generator=generator).to(device, self.chance.choice(DTYPES))
            for shape in [(rows, columns)] * 3 + [(columns,), (rows, 1), ()]
        ]
        self.leaf = torch.randint(-4, 5, (rows, columns), generator=generator).double().to(device)
        self.leaf.requires_grad_()
        self.array = torch.ones(rows, columns).numpy()
        self.inputs = list(self.pool)
        self.seen, self.losses = [], []

    def run(self, length):
        """All that the program saw, and all that it left."""
        self.fuse(self.steps)(length)
        self.take(Program.update, Program.update, Program.write_past_the_dispatcher)
        self.take(*[Program.run_backward] * len(self.losses))
        left = [*self.pool, *self.inputs, self.leaf.grad]
        return [*self.seen, *(t if t is None else (t.stride(), t.detach().cpu()) for t in left)]

    def steps(self, count):
        actions, weights = zip(*ACTIONS.items(), strict=True)
        self.take(*self.chance.choices(actions, weights, k=count))

    def take(self, *actions):
        for action in actions:
            try:
                action(self)
            except ERRORS as error:
                self.seen.append((action.__name__, type(error).__name__))

    def pick(self):
        return self.chance.choice(self.pool[-3:] if self.chance.random() < 0.6 else self.pool)

    def keep(self, tensor):
        self.pool.append(tensor)
        if len(self.pool) > 6:
            del self.pool[self.chance.choice([-2, -2, -3, self.chance.randrange(6)])]

    def one_of(self, *choices):
        return self.chance.choice(choices)

    def compute(self):
        a, b, ops = self.pick(), self.pick(), self.one_of(torch, tk)
        number = self.one_of(1, 2, 5, -6.0, 7.0)
        result = self.one_of(
            lambda: ops.add(a, b),
            lambda: ops.sub(a, number),
            lambda: ops.mul(a, b),
            lambda: ops.maximum(a, b),
            lambda: ops.where(a > b, a, number),
            lambda: a.masked_fill(b < 0, 3),
            lambda: ops.abs(a),
            lambda: ops.div(a, 4).round(),
            lambda: ops.pow(a, 2),
            lambda: a.clamp(0, 9).to(self.one_of(*DTYPES)),
            lambda: ops.relu(a - 2),
            lambda: ops.remainder(a, 5),
            lambda: ops.floor(ops.tanh(a / 4) * 8),
            lambda: ops.ceil(torch.nn.functional.gelu(ops.sigmoid(a)) * 9),
            lambda: a.clone(),
            lambda: ops.lt(a, b),
        )()
        self.keep(result.clamp(max=40).clamp(min=-40 * result.is_signed()))

    def reduce(self):
        a = self.pick()
        dims = [dim for dim in range(a.dim()) if self.chance.random() < 0.5]
        dtype = self.one_of(torch.float32, torch.float32, torch.float64, torch.int64)
        self.keep(a.sum(dims, keepdim=self.chance.random() < 0.7, dtype=dtype).clamp(-30, 30))

    def view(self):
        a = self.pick()
        self.keep(
            self.one_of(a.t, a.detach, lambda: a.data, lambda: a[0], lambda: a[..., :1], a.conj)()
        )

    def part_of(self, a):
        for dim, size in enumerate(a.shape):
            if self.chance.random() < 0.6 and size > 1:
                start, stop = sorted(self.chance.sample(range(size + 1), 2))
                start, stop = self.one_of((start, stop), (0, size // 2), (size // 2, size))
                a = a[(slice(None),) * dim + (slice(start, stop, self.one_of(1, 1, 1, 2)),)]
        return a

    def reshaped(self, a):
        parts = self.one_of(*(n for n in range(1, 9) if a.numel() % n == 0))
        return self.one_of(
            lambda: a.reshape(parts, -1),
            lambda: a.reshape(-1, parts),
            lambda: a.reshape(1, parts, -1).transpose(1, 2),
            lambda: a.permute(*reversed(range(a.dim()))),
            a.flatten,
            lambda: a.expand(2, *a.shape),
            lambda: a.chunk(2, -1)[-1],
            lambda: a.unbind(0)[-1],
            lambda: a.diagonal(),
            lambda: a.unfold(-1, 2, 1),
            lambda: self.part_of(a),
        )()

    def rearranged(self, a):
        """The same elements in the same shape, in another order."""
        dim, at = self.one_of(0, -1), self.chance.randint(1, 4)
        return self.one_of(
            lambda: torch.cat(a.tensor_split([at], dim)[::-1], dim),
            lambda: torch.cat([-part for part in a.chunk(2, dim)[::-1]], dim),
            lambda: a.transpose(0, -1).reshape(a.shape),
            lambda: torch.stack([a[..., 1::2], a[..., ::2]], -1).flatten(-2),
            lambda: torch.nn.functional.pad(a[..., 1:], (0, 1), value=2),
        )()

    def look_through_views(self):
        a = self.reshaped(self.reshaped(self.pick() * 1))
        self.seen.append(
            self.one_of(
                lambda: a + 1,
                lambda: a.double().sum(self.one_of(0, -1)),
                lambda: a - a.amax(-1, keepdim=True),
                lambda: self.reshaped(a.amax(0)) * 2,
                lambda: a.argmax(self.one_of(None, 0, -1)),
                lambda: torch.stack([a, a + 1, a], self.one_of(0, -1)).amin(-1),
            )()
        )

    def rearrange(self):
        self.keep(self.rearranged(self.pick()))

    def update_part(self):
        a = self.pick()
        whole = self.one_of(lambda: a, a.clone, lambda: torch.zeros_like(a))()
        for _ in range(self.chance.randint(1, 3)):
            state = self.chance.getstate()
            source = self.part_of(self.pick().expand_as(a))
            self.chance.setstate(state)
            self.pick()
            part = self.part_of(whole)
            self.one_of(part.copy_, part.clamp_min_, lambda _, part=part: part.fill_(5))(source)
        self.keep(whole)

    def update(self):
        a, b = self.pick(), self.pick()
        self.one_of(
            lambda: tk.add_(a, b).clamp_(0, 40),
            lambda: tk.copy_(a, b.clamp(0, 9)),
            lambda: tk.maximum(a, b, out=a),
            lambda: a.mul_(2).clamp_(0, 40),
            lambda: a.fill_(3),
            lambda: a.zero_(),
            lambda: a.t_(),
            lambda: torch._foreach_clamp_min_([a], 1),
            lambda: a.data.clamp_(1, 2),
            lambda: a.copy_(self.rearranged(a)),
        )()

    def replace(self):
        a, b = self.pick(), self.pick()
        self.one_of(lambda: setattr(a, "data", b), lambda: a.set_(b))()

    def read(self):
        a = self.pick()
        self.seen.append(
            self.one_of(lambda: a.double().sum().item(), lambda: a.to("cpu", copy=True))()
        )

    def write_past_the_dispatcher(self):
        a = self.pick()
        if not a.is_cpu:
            a.untyped_storage().fill_(0)
        elif self.chance.random() < 0.5:
            ctypes.memset(a.data_ptr(), 0, a.itemsize)
        else:
            a.numpy()[...] = 2

    def share_with_numpy(self):
        self.array += 1
        self.keep(torch.from_numpy(self.array).to(self.device))

    def free_after_use(self):
        scratch = self.pick().clone()
        self.one_of(lambda: None, scratch.data_ptr)()
        self.keep(scratch.clone())
        if scratch.is_cpu:
            scratch.untyped_storage().resize_(0)

    def differentiate(self):
        a, b = self.pick(), self.pick()
        if self.leaf.grad is not None:
            self.keep(self.leaf.grad.clamp(-9, 9))
        scaled = self.one_of(torch.mul, tk.mul)(self.leaf, a)
        loss = self.one_of(torch.abs, torch.sgn, torch.neg)(torch.add(scaled, b, alpha=3)).sum()
        if self.chance.random() < 0.2:
            self.update()  # which may spoil what was saved
        loss.backward()

    def make_loss(self):
        values = [self.leaf + self.pick()]
        for _ in range(self.chance.randint(1, 7)):
            a, b = values[-1], self.one_of(*values, self.pick() + 1)
            value = self.one_of(
                lambda a, b: a * b,
                lambda a, b: torch.maximum(a, b),
                lambda a, b: (a - b).relu_(),
                lambda a, b: a.pow(2) - b,
                lambda a, b: a * a.sum(self.one_of(0, 1), keepdim=True).sign(),
                lambda a, b: self.rearranged(a),
                lambda a, b: (c := a * 2, self.part_of(c).mul_(3))[0],
                lambda a, b: a.flip(0) * b,
            )(a, b)
            values.append(value.clamp(-6, 6))
            if self.chance.random() < 0.1:
                value.register_hook(lambda gradient: gradient * 2)
        self.losses.append(self.reshaped(values[-1]).sum())

    def run_backward(self):
        if not self.losses:
            return
        loss, again = self.losses.pop(), self.chance.random()
        if again < 0.3:
            (gradient,) = torch.autograd.grad(loss, self.leaf, None, True, again < 0.15)
            self.seen.append(gradient.detach())
            loss = loss + (gradient * self.leaf).sum()
        loss.backward()

    def fail(self):
        a = self.pick()
        self.one_of(
            lambda: a + torch.ones(7, 1, 7, device=self.device),
            lambda: a.cpu().int() // 0,
            lambda: (a > 0).cpu().abs(),
            lambda: a.half().cpu().clamp(max=1e9),
            lambda: a.sum(5),
        )()

    def with_another_default_dtype(self):
        a = self.pick().clamp(0, 9).int()
        with default_dtype(self.one_of(torch.float64, torch.float16)):
            result = self.one_of(
                lambda: a / 3, lambda: a * 0.3, lambda: tk.where(a > 1, 0.1, 2.0)
            )()
        self.keep((result * 10).round())

    def on_another_thread(self):
        steps = self.one_of(self.steps, self.fuse(self.steps))
        in_thread(steps, self.chance.randint(1, 3))

    def nested(self):
        with self.one_of(torch.no_grad, contextlib.nullcontext)():
            self.fuse(self.steps)(2)


ACTIONS = {
    Program.compute: 30,
    Program.reduce: 6,
    Program.view: 4,
    Program.look_through_views: 6,
    Program.rearrange: 4,
    Program.update: 6,
    Program.update_part: 4,
    Program.replace: 1,
    Program.read: 1,
    Program.write_past_the_dispatcher: 2,
    Program.share_with_numpy: 1,
    Program.free_after_use: 1,
    Program.differentiate: 2,
    Program.make_loss: 3,
    Program.run_backward: 2,
    Program.fail: 1,
    Program.with_another_default_dtype: 1,
    Program.on_another_thread: 3,
    Program.nested: 1,
}


def assert_same_when_fused(seed, device, length=40):
    want = Program(seed, device, lambda function: function).run(length)
    got = Program(seed, device, tkops.fuse).run(length)
    for index, (one, other) in enumerate(zip(got, want, strict=True)):
        where = f"seed {seed}, item {index} of {len(want)}"
        if isinstance(other, tuple) and isinstance(other[0], str):
            assert one == other, where
        else:
            torch.testing.assert_close(one, other, rtol=0, atol=0, msg=f"{where}: {{}}".format)
