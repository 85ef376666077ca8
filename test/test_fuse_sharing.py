"""A fused function gives the unfused answer, whoever else reads or writes its tensors."""

import ctypes
import queue
import threading

import pytest
import torch
from random_programs import in_thread
from support import needs_vulkan, run_python

import tkops

# An input that small is copied, and one that large has its storage held.
SIZES = [4, 5000]


def swap_with_zeros(x):
    torch.utils.swap_tensors(x, torch.zeros_like(x))


def free_and_refill(x):
    storage, size = x.untyped_storage(), x.nbytes
    storage.resize_(0)
    storage.resize_(size)
    storage.fill_(0)


WRITES = {
    "another thread": lambda x: in_thread(x.zero_),
    "another thread, unversioned": lambda x: in_thread(x.data.zero_),
    "storage": lambda x: x.untyped_storage().fill_(0),
    "swap": swap_with_zeros,
    "data": lambda x: setattr(x, "data", torch.zeros_like(x)),
}
HOST_WRITES = {
    "numpy": lambda x: x.numpy().fill(0),
    "pointer": lambda x: ctypes.memset(x.data_ptr(), 0, x.nbytes),
    "dlpack": lambda x: in_thread(torch.from_dlpack(x).zero_),
    "apply": lambda x: x.apply_(lambda _: 0),
    "resize": free_and_refill,
    "shared memory": lambda x: x.share_memory_().numpy().fill(0),
}


def check_write(write, x):
    @tkops.fuse
    def function(x):
        computed = x + 0
        before, kept = x * 2, computed * 3
        computed.tolist()  # now in memory, with a reader still pending
        write(x)
        write(computed)
        return before, kept, x + 5, computed + 7

    assert [result.unique().tolist() for result in map(torch.Tensor.cpu, function(x))] == [
        [2],
        [3],
        [5],
        [7],
    ]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", WRITES)
def test_a_write_comes_after_the_reads_before_it(name, size, device):
    check_write(WRITES[name], torch.ones(size, device=device))


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", HOST_WRITES)
def test_so_does_one_past_the_dispatcher(name, size):
    check_write(HOST_WRITES[name], torch.ones(size))


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("view", [lambda t: t, lambda t: t[1:], lambda t: t[::9]])
def test_memory_that_numpy_has_is_read_at_once(view, size):
    def function(x, array):
        before = x * 2
        array += 1
        return before + x

    ours, theirs = torch.ones(9 * size), torch.ones(9 * size).numpy()
    for x, array in ((ours, ours.numpy()), (torch.from_numpy(theirs), theirs)):
        assert tkops.fuse(function)(view(x), array).unique().tolist() == [4]


def test_a_write_under_a_lock_comes_after_the_reads_under_it(device):
    x, lock, done = torch.ones(5000, device=device), threading.Lock(), []
    alias = x.data

    def write():
        with lock:
            done.append(alias.zero_())

    @tkops.fuse
    def function():
        with lock:
            threading.Thread(target=write).start()
            y = x * 2
        while not done:
            pass
        return y

    assert function().cpu().unique().tolist() == [2]


@pytest.mark.parametrize("write", [torch.Tensor.zero_, lambda x: x.copy_(torch.zeros(5000))])
@pytest.mark.parametrize("device", ["cpu", pytest.param("vulkan", marks=needs_vulkan)])
def test_a_write_that_nothing_announces_gives_no_wrong_value(write, device):
    x, flags = torch.ones(5000, device=device), []

    def wait_and_write():
        while not flags:
            pass
        flags.append(write(x))

    @tkops.fuse
    def function():
        y = x * 2
        flags.append("read")
        while len(flags) < 2:
            pass
        return y.tolist()[-1]

    threading.Thread(target=wait_and_write).start()
    assert function() == 2


def test_a_write_through_an_old_pointer_raises():
    x = torch.ones(5000)
    address = x.data_ptr()
    with pytest.raises(RuntimeError, match=r"was changed.*data_ptr"):
        tkops.fuse(lambda: (x * 2, ctypes.memset(address, 0, x.nbytes)))()


def test_a_thread_that_only_reads_an_input_changes_nothing(device):
    run_python(f"""
        import io, sys, threading, torch, tkops
        sys.setswitchinterval(1e-5)
        weight, results = torch.ones(5000, device="{device}"), []
        address, step = weight.data_ptr(), tkops.fuse(lambda: weight * 2 + 1)
        thread = threading.Thread(target=lambda: results.extend(step() for _ in range(3000)))
        thread.start()
        while thread.is_alive():
            torch.save(weight, io.BytesIO())
            assert weight.data_ptr() == address
        assert sum(results).cpu().unique().tolist() == [9000]
    """)


def test_a_child_forked_beside_a_fused_thread_goes_on():
    run_python(
        """
        import os, threading, torch, tkops
        torch.set_num_threads(1)
        weight, stop = torch.ones(1 << 20), []
        step = tkops.fuse(lambda: weight * 2 + 1)

        def work():
            while not stop:
                step()

        threading.Thread(target=work).start()
        for _ in range(5):
            if os.fork() == 0:
                os._exit(int(step()[0] != 3 or weight.add_(0).numpy()[0] != 1))
            stop += [True] * os.wait()[1]
        assert not stop
        stop.append(True)
        """,
        timeout=60,
    )


def test_an_input_stays_where_it_is_and_is_left_as_it_was(device):
    x = torch.ones(5000, device=device)
    address = x.data_ptr()
    assert tkops.fuse(lambda: (x * 2, x.data_ptr(), x * 3))()[1] == address == x.data_ptr()
    assert x.resize_(9000)[:5000].sum().item() == 5000


def test_backward_adds_to_a_gradient_after_it_is_read(device):
    weight = torch.ones(5000, device=device, requires_grad=True)
    weight.grad, loss = torch.ones_like(weight), (weight * 3).sum()
    old = tkops.fuse(lambda: (weight.grad.clone(), loss.backward()))()[0]
    assert (old[-1].item(), weight.grad[-1].item()) == (1, 4)


def test_a_chain_ends_before_autograds_threads_start():
    x = torch.ones(3, requires_grad=True)
    y, gradient = x * 3, torch.ones(3)
    explanation = tkops.fuse(lambda: (gradient * 2, y.backward(gradient))).explain()
    assert explanation.splits[0] == "run_backward lets another thread go on"


def test_another_thread_sees_no_result_before_it_is_computed(device):
    x = torch.ones(1 << 20 if device == "cpu" else 64, device=device)
    results, seen = queue.Queue(), []

    def consume():
        for result in iter(results.get, None):
            seen.append(result[-1].item())

    consumer = threading.Thread(target=consume)
    consumer.start()
    for step in range(200):
        tkops.fuse(lambda step=step: results.put(x * (step + 5) + 1))()
    results.put(None)
    consumer.join()
    assert seen == list(range(6, 206))


def test_another_thread_may_take_a_result_for_its_data(device):
    def take(result):
        plain = torch.zeros(3, device=device)
        plain.data = result
        return plain.tolist()

    assert tkops.fuse(lambda x: in_thread(take, x + 1))(torch.ones(3, device=device)) == [2] * 3


def test_threads_that_read_each_others_results_go_on(device):
    run_python(
        f"""
        import sys, threading, torch, tkops
        sys.setswitchinterval(1e-5)
        x = torch.ones(5000, device="{device}")
        latest, totals = [x * 2, x * 2], []

        @tkops.fuse
        def step(me):
            latest[me] = x * 2
            return latest[1 - me] + latest[me]

        def loop(me):
            totals.append(sum(step(me) for _ in range(1500))[-1].item())

        threads = [threading.Thread(target=loop, args=(me,)) for me in (0, 1)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        assert totals == [6000] * 2, totals
        """,
        timeout=120,
    )


def test_a_result_keeps_nothing_of_its_thread():
    run_python("""
        import threading, torch, tkops

        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * 4096

        x, results = torch.ones(4), []
        work = tkops.fuse(lambda: results.append(x * 2 + 1))
        for count in range(1100):
            before = resident() if count <= 100 else before
            thread = threading.Thread(target=work)
            thread.start()
            thread.join()
        assert resident() - before < 5 << 20
    """)
