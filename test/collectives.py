"""What each of two processes runs for test_vulkan_distributed.py."""

import datetime
import time
import warnings

import pytest
import torch
from torch import distributed as dist
from torch.distributed import _functional_collectives as functional

import tkops

CALLS = []


def call(function):
    """A function of this rank's tensor that gives the same on Vulkan as on the CPU."""
    CALLS.append(function)
    return function


def finished(work):
    if work is not None:
        assert work.wait()


@call
def in_place(x, rank, **how):
    a, b, c, d = (x + n for n in range(4))
    finished(dist.all_reduce(a, **how))
    finished(dist.all_reduce(b, dist.ReduceOp.MAX, **how))
    finished(dist.broadcast(c, 1, **how))
    finished(dist.reduce(d, 0, **how))
    return a, b, c, d if rank == 0 else x


@call
def gathers(x, rank, **how):
    everywhere, at_root = ([torch.zeros_like(x) for _ in range(2)] for _ in range(2))
    joined = x.repeat(2)
    finished(dist.all_gather(everywhere, x, **how))
    finished(dist.gather(x, at_root if rank == 0 else None, 0, **how))
    finished(dist.all_gather_into_tensor(joined, joined.chunk(2)[rank], **how))
    return *everywhere, *at_root, joined


@call
def scatters(x, rank, **how):
    a, b, c, d = x.new_zeros(2), x.new_zeros(2), x.new_zeros(2), x.new_zeros(4)
    finished(dist.scatter(a, list(x.chunk(2)) if rank == 1 else None, 1, **how))
    finished(dist.reduce_scatter(b, list((x + 1).chunk(2)), **how))
    finished(dist.reduce_scatter_tensor(c, x + 2, **how))
    finished(dist.all_to_all_single(d, x, **how))
    return a, b, c, d, x


@call
def coalesced(x, rank, **how):
    sums, parts = [x + 1, x[:2] * 3], [[torch.zeros_like(x)] for _ in range(2)]
    for future in (
        dist.all_reduce_coalesced(sums, **how),
        dist.all_gather_coalesced(parts, [x], **how),
    ):
        if future is not None:
            future.wait()
    return *sums, parts[0][0], parts[1][0]


@call
def point_to_point(x, rank, async_op):
    a, b = torch.zeros_like(x), torch.zeros_like(x)
    if async_op:  # each receives first, which would never end if irecv() waited
        for work in (dist.irecv(a, 1 - rank), dist.isend(x, 1 - rank)):
            finished(work)
    elif rank == 0:
        dist.send(x, 1)
        assert dist.recv(b) == 1
    else:
        dist.recv(a, 0)
        dist.send(x, 0)
    return a, b


@call
def other_ways_to_wait(x, rank, async_op):
    a, b, c, d = (x + n for n in range(4))
    (from_future,) = dist.all_reduce(a, async_op=True).get_future().wait()
    polled = dist.all_reduce(b, async_op=True)
    while not polled.is_completed():
        time.sleep(0.01)
    seen = b.clone()
    dist.all_reduce(c, async_op=True)
    dist.barrier()
    twice = dist.all_reduce(d, async_op=True)
    twice.wait()
    d.mul_(2)
    twice.wait()
    return from_future, a, seen, c, d, *twice.result()


@call
def functional_collectives(x, rank, async_op):
    group = dist.group.WORLD
    results = (
        functional.all_reduce(x, "sum", group),
        functional.broadcast(x, 1, group),
        functional.all_gather_tensor(x, 0, group),
        functional.reduce_scatter_tensor(x, "sum", 0, group),
        functional.all_to_all_single(x, None, None, group),
        *functional.all_reduce_coalesced([x, x * 2], "max", group),
        *functional.all_gather_into_tensor_coalesced([x, x * 2], group),
    )
    return [result * 1 for result in results]


@call
def in_a_fused_function(x, rank, async_op):
    def function(x):
        y = x * 2
        before = y + 1
        finished(dist.all_reduce(y, async_op=async_op))
        return before, y + 1

    return tkops.fuse(function)(x)


@call
def data_parallel_training(x, rank, async_op):
    torch.manual_seed(rank)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 2).to(x.device))
    for _ in range(2):
        model(x).sum().backward()
    return model.module.weight.detach(), model.module.weight.grad


def strided_tensors_are_packed(rank):
    x = torch.arange(6.0, device="vulkan").view(2, 3) * (rank + 1)
    dist.all_reduce(x[:, 1])
    own = rank + 1
    assert x.tolist() == [[0, 3, 2 * own], [3 * own, 12, 5 * own]]


def batches_need_a_back_end_for_the_device(rank):
    def exchange(group):
        sent, received = torch.full((2, 3), rank + 1.0, device="vulkan")
        calls = [(dist.irecv, received), (dist.isend, sent)]
        for work in dist.batch_isend_irecv([dist.P2POp(*c, 1 - rank, group) for c in calls]):
            finished(work)
        return received.tolist()

    with pytest.raises(RuntimeError, match="No backend type associated with device type vulkan"):
        exchange(None)
    assert exchange(dist.new_group(backend="cpu:gloo,vulkan:gloo")) == [2 - rank] * 3


def run(rank, address):
    warnings.simplefilter("ignore")
    timeout = datetime.timedelta(seconds=120)
    dist.init_process_group("gloo", address, timeout, rank=rank, world_size=2)
    x = torch.tensor([1.0, 2, 3, 4]) * (1 + 9 * rank)
    for function in CALLS:
        for async_op in (False, True):
            want = function(x.clone(), rank, async_op=async_op)
            time.sleep(rank / 20)  # so that rank 0's call returns well before it can end
            got = function(x.to("vulkan"), rank, async_op=async_op)
            assert all(tensor.is_vulkan for tensor in got), function
            assert [t.tolist() for t in got] == [t.tolist() for t in want], function
    strided_tensors_are_packed(rank)
    batches_need_a_back_end_for_the_device(rank)
    dist.destroy_process_group()
    print("passed")
