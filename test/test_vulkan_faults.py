"""Vulkan under load, and on devices that are poor or that fail. See test/cpp/vulkan_layer.cpp."""

import concurrent.futures
import json
import shutil

import pytest
import torch
from support import LAVAPIPE, TESTS, needs_vulkan, run_python, tk, with_test_layer

import tkops

pytestmark = needs_vulkan


def test_eight_threads_with_backward():
    def work(seed):
        generator = torch.Generator().manual_seed(seed)
        for step in range(40):
            x = torch.rand(3 + step, 50 + seed, generator=generator, requires_grad=True)
            ours = x.detach().to("vulkan").requires_grad_()
            tk.mean(tk.clamp(ours * ours, 0.1, 0.8), [0]).sum().backward()
            (x * x).clamp(0.1, 0.8).mean(0).sum().backward()
            torch.testing.assert_close(ours.grad.cpu(), x.grad)
        return True

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(8)))


def test_memory_levels_off_over_100_000_operators():
    run_python(
        """
        import random, torch, tkops

        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * 4096

        chance = random.Random(0)
        ones, total = torch.ones(4000, device="vulkan"), torch.zeros(4000, device="vulkan")
        kept, levels = [None] * 20, []
        for step in range(50_000):
            size = chance.randrange(1, 4000)
            kept[step % 20] = ones[:size] * float(step)
            total[:size].add_(ones[:size])
            if step in (15_000, 49_999):
                levels.append((tkops.vulkan.memory_reserved(), resident()))
        assert levels[1][0] == levels[0][0], levels
        assert levels[1][1] < levels[0][1] + (16 << 20), levels
        assert total[0].item() == 50_000
        """,
        VK_INSTANCE_LAYERS="",  # its own records would be most of what is measured
    )


def test_out_of_memory():
    run_python(
        """
        import pytest, torch, tkops

        def mebibytes(count):
            return torch.empty(count << 20, dtype=torch.uint8, device="vulkan")

        kept = torch.arange(100, device="vulkan")
        cached = [mebibytes(70) for _ in range(3)]
        del cached
        large = mebibytes(200)  # only once the cache is freed
        for count in (200, 1 << 24):
            with pytest.raises(torch.OutOfMemoryError, match="tried to allocate"):
                mebibytes(count)
        with pytest.raises(torch.OutOfMemoryError):
            large + 1
        assert (kept + 1).tolist() == list(range(1, 101))
        del large
        mebibytes(200)
        """,
        **with_test_layer(memory_mib=350),
    )


@pytest.mark.parametrize("function", ["vkQueueSubmit", "vkWaitSemaphores"])
def test_a_lost_device_raises(function):
    run_python(
        f"""
        import os, pytest, torch, tkops
        x = torch.ones(9, device="vulkan", requires_grad=True)
        y = (x * 2).sum()
        os.environ["TK_LAYER_LOSE"] = "{function}"
        upload = lambda: torch.ones(1).to("vulkan")
        for call in (y.item, lambda: x + 1, y.backward, tkops.vulkan.synchronize, upload):
            with pytest.raises(RuntimeError, match="was lost"):
                call()
        assert torch.ops.tk.add(torch.ones(1), 1).item() == 2
        """,
        timeout=60,
        **with_test_layer(),
    )


def test_a_dropped_kernel_lasts_until_it_has_run_and_no_longer():
    run_python(
        """
        import torch, tkops
        x = torch.arange(9.0).to("vulkan")
        for _ in range(4):
            assert ((x.neg().abs() + x) * x).tolist() == [2 * n * n for n in range(9)]
        """,
        TK_CACHE_KERNELS="1",
        **with_test_layer(pipelines=5),
    )


def dispatches_per_submission(code):
    """What the code submits. None of it is run, so it may be hours of work."""
    printed = run_python(
        f"import torch, tkops; x = torch.empty(4096, device='vulkan'); {code}",
        **with_test_layer(count=1),
    )
    return [int(line) for line in printed.split()]


@pytest.mark.parametrize("dims", [0, 2, [0, 1, 2]], ids=str)
def test_a_vast_sum_of_little_memory_takes_many_submissions(dims):
    counts = dispatches_per_submission(f"x.expand(4096, 4096, 4096).sum({dims})")
    assert len(counts) >= 4096**3 / 2**27


def test_costly_operators_are_not_batched_as_cheap_ones_are():
    calls = "x = x.expand(256, -1).double(); tkops.vulkan.synchronize(); "
    cheap = dispatches_per_submission(calls + "[x.clone() for _ in range(20)]")
    costly = dispatches_per_submission(calls + "[x.pow(2.3) for _ in range(20)]")
    assert cheap[1:] == [20]
    assert len(costly[1:]) >= 20


def test_a_sum_that_is_cut_for_its_work_is_right_and_repeats():
    x, y = torch.rand(9000, 1), torch.rand(1, 9000)
    outer = tkops.fuse(lambda a, b: ((a * b).sum(1), (a * b).sum()))
    first, again = (outer(x.to("vulkan"), y.to("vulkan")) for _ in range(2))
    rows = x.double()[:, 0] * y.double().sum()
    for got, repeated, want in zip(first, again, (rows, rows.sum()), strict=True):
        torch.testing.assert_close(got.cpu(), want.float())
        assert torch.equal(got.cpu(), repeated.cpu())


def test_the_least_that_vulkan_guarantees():
    run_python(
        f"""
        import sys; sys.path.insert(0, "{TESTS}")
        import torch, tkops, test_operators, table
        from support import assert_same, random, tk

        assert not tkops.vulkan.get_device_properties().int64
        for dtype in (torch.bool, torch.int8, torch.float16, torch.float32):
            for layout in ("misaligned", "transposed", "channel"):
                arguments = table.arguments(tk.add.Tensor, dtype, (4, 19, 31, 47), layout)
                test_operators.check(tk.add.Tensor, arguments, "vulkan", dtype)
        for shape, dims in (((300, 301), 0), ((300, 301), 1), ((9000, 7), 1), ((300, 301), [])):
            x = random(shape, torch.bfloat16)
            assert_same(tk.mean(x.to("vulkan"), dims), x.mean(dims), exact=False)

        x = random((99,))  # their constants are written as doubles
        chain = tkops.fuse(lambda t: tk.gelu(t).sin().exp2().log1p().atan().tanh())
        assert_same(chain(x.to("vulkan")), chain(x), exact=False)

        many_tensors = [torch.empty(9, device="vulkan") for _ in range(5000)]
        many_groups = torch.ones(2**27 + 2, dtype=torch.uint8, device="vulkan")
        assert tk.add_(many_groups[::2], 1)[-1].item() == 2
        """,
        **with_test_layer(minimal=1),
    )


@pytest.mark.skipif(LAVAPIPE is None, reason="it takes lavapipe to make up more devices")
def test_several_devices(tmp_path):
    drivers = ":".join(str(shutil.copy(LAVAPIPE, tmp_path / f"{n}.json")) for n in range(3))
    run_python(
        """
        import io, pytest, torch, tkops
        assert tkops.vulkan.device_count() == 3
        kinds = [tkops.vulkan.get_device_properties(n).kind for n in range(3)]
        assert kinds == ["discrete", "integrated", "software"], kinds

        x = torch.ones(3, device="vulkan:1", requires_grad=True)
        (x * 2).to("vulkan:2").sum().backward()
        assert (x.grad.device.index, x.grad.tolist()) == (1, [2] * 3)
        assert tkops.vulkan.memory_allocated(0) == 0 < tkops.vulkan.memory_allocated(1)
        with pytest.raises(RuntimeError, match="same device"):
            x + x.to("vulkan:0")
        with pytest.raises(RuntimeError, match="same device, but found vulkan:1 and vulkan:0"):
            x.dot(x.to("vulkan:0"))
        assert x.flip(0).device == x.device
        with tkops.vulkan.device(2):
            assert torch.ones(1, device="vulkan").device.index == 2
        buffer = io.BytesIO()
        torch.save(x, buffer)
        assert torch.load(io.BytesIO(buffer.getvalue())).device == x.device
        """,
        VK_DRIVER_FILES=drivers,
        **with_test_layer(kinds=412),
    )


@pytest.mark.skipif(LAVAPIPE is None, reason="it takes lavapipe to make up such a driver")
def test_a_portability_driver_is_found(tmp_path):
    manifest = json.loads(LAVAPIPE.read_text())
    manifest["file_format_version"] = "1.0.1"
    manifest["ICD"]["is_portability_driver"] = True
    (tmp_path / "driver.json").write_text(json.dumps(manifest))
    run_python(
        'import torch, tkops; assert torch.ones(1).to("vulkan").item() == 1',
        VK_DRIVER_FILES=str(tmp_path / "driver.json"),
    )
