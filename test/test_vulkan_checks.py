"""Values that a kernel finds wrong: the error comes late, comes once, and harms nothing."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from support import needs_vulkan

import tkops

pytestmark = [needs_vulkan, pytest.mark.filterwarnings("ignore:.*has no Vulkan kernel")]

READS = {
    "cpu": lambda x: x.cpu(),
    "item": lambda x: x[0].item(),
    "synchronize": lambda x: tkops.vulkan.synchronize(),
    "trip": torch.special.bessel_j0,
}


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_next_read_raises_once(read):
    other = torch.arange(5.0).to("vulkan")
    torch._assert_async(other[1], "not this one")
    torch._assert_async(other[0], "the first")
    with pytest.raises(RuntimeError, match=r"_assert_async\(\): the first .*an earlier call"):
        read(other)
    assert other.cpu().tolist() == [0, 1, 2, 3, 4]


def test_assert_async_takes_one_value():
    with pytest.raises(RuntimeError, match="more than one value"):
        torch._assert_async(torch.ones(2, device="vulkan"))
    torch._assert_async(torch.full((1, 1), float("nan"), device="vulkan"))
    tkops.vulkan.synchronize()


def test_one_of_many_readers_gets_the_error():
    zero = torch.zeros((), device="vulkan")

    def raises(_):
        try:
            assert (zero + 1).item() == 1
        except RuntimeError as error:
            return "single nonzero value" in str(error)
        return False

    with ThreadPoolExecutor(4) as pool:
        for _ in range(20):
            torch._assert_async(zero)
            assert sum(pool.map(raises, range(8))) == 1
