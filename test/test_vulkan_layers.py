"""Layers that OpInfo lacks, or takes only in part, train with no trip to the CPU."""

import copy

import pytest
import torch
from opinfo import noise_like
from support import assert_same, needs_vulkan, random
from torch import nn
from torch.nn.utils.parametrizations import weight_norm

V = "vulkan"
pytestmark = [needs_vulkan, pytest.mark.usefixtures("no_trips")]

WORDS, OFFSETS = torch.arange(200) * 7 % 11, torch.tensor([0, 0, 3, 150, 150, 200])

# The layer and its arguments.
LAYERS = {
    "weight_norm": lambda: (weight_norm(nn.Embedding(11, 70)), [WORDS]),
    "weight_norm_by_columns": lambda: (weight_norm(nn.Embedding(11, 70), dim=1), [WORDS]),
    "max_norm": lambda: (nn.Embedding(13, 5, max_norm=2), [WORDS]),
    "mean_bags": lambda: (nn.EmbeddingBag(11, 5, padding_idx=3), [WORDS, OFFSETS]),
    "max_bags": lambda: (
        nn.EmbeddingBag(11, 5, mode="max", include_last_offset=True),
        [WORDS.int(), OFFSETS.int()],
    ),
    "weighted_bags": lambda: (nn.EmbeddingBag(11, 5, mode="sum"), [WORDS, OFFSETS, random((200,))]),
}


@pytest.mark.parametrize("name", LAYERS)
def test_values_and_gradients(name):
    layer, arguments = LAYERS[name]()

    def run(device):
        moved = copy.deepcopy(layer).to(device)
        y = moved(*(argument.to(device) for argument in arguments))
        y = y[0] if isinstance(y, tuple) else y
        incoming = noise_like(y)
        return [t.cpu() for t in (y, *torch.autograd.grad(y, [*moved.parameters()], incoming))]

    torch.testing.assert_close(run(V), run("cpu"), rtol=1e-4, atol=1e-4)


def test_bad_offsets_raise_at_the_next_read():
    bags = nn.EmbeddingBag(11, 5).to(V)
    with pytest.raises(RuntimeError, match="offsets"):
        bags(WORDS.to(V), OFFSETS.to(V) + 1).cpu()


@pytest.mark.parametrize("p", [0, torch.inf])
def test_distances_treat_nan_as_the_cpu_does(p):
    x = torch.tensor([[1, torch.nan, 3], [1, 2, 5]])
    assert_same(torch.cdist(x.to(V), x.to(V), p), torch.cdist(x, x, p))


def test_a_histogram_counts_integers_as_on_cuda():
    experts = torch.randint(-2, 10, (500,), dtype=torch.int32)
    assert_same(experts.to(V).histc(8, 0, 7), experts.float().histc(8, 0, 7).int())
