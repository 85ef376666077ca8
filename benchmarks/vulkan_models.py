"""Whole models on Vulkan, beside PyTorch's CUDA and torchvulkan. Needs timm and transformers."""

import copy
import functools
import itertools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import contest
import timm
import torch
import transformers
from contest import Outcome, Step, Trial

# Or transformers takes kernels.py for the Hugging Face package of that name.
sys.modules["kernels"] = None  # type: ignore[assignment]

# A model with random weights, and a batch for it.
Subject = tuple[Any, torch.Tensor]

PROMPT_LENGTH = 32
# The kernels for a cache depend on its length, modulo their vectors' width.
WARM_TOKENS = 8
LONGEST_TEXT = 1024
# Gradients differ more than outputs do, since a rounding can switch a ReLU.
TOLERANCES = {"inference": 1e-3, "training": 3e-2, "one token": 1e-3}


def vision(name: str, small: bool) -> Subject:
    model = timm.create_model(name)
    images = torch.randn(4, 3, 64, 64) if small else torch.randn(64, 3, 224, 224)
    # With the statistics that they start with, the activations die away to 0 in float16.
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.reset_parameters()
    torch.optim.swa_utils.update_bn([images[:4]], model)
    return model, images


def with_text(model: Any, small: bool) -> Subject:
    return model, torch.randint(model.config.vocab_size, (2, 64) if small else (8, 512))


def gpt2(small: bool) -> Subject:
    tiny = {"n_layer": 2, "n_embd": 192, "n_head": 3, "vocab_size": 1001}
    sizes: dict[str, Any] = tiny if small else {"n_layer": 6}
    config = transformers.GPT2Config(
        **sizes, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0, bos_token_id=0, eos_token_id=0
    )
    return with_text(transformers.GPT2LMHeadModel(config), small)


def llama(small: bool) -> Subject:
    heads = 4 if small else 16
    config = transformers.LlamaConfig(
        vocab_size=1000 if small else 32000,
        hidden_size=64 * heads,
        intermediate_size=256 * heads,
        num_hidden_layers=2 if small else 4,
        num_attention_heads=heads,
        num_key_value_heads=heads // 4,
        tie_word_embeddings=True,
    )
    return with_text(transformers.LlamaForCausalLM(config), small)


MODELS: dict[str, Callable[[bool], Subject]] = {
    "ResNet-18": functools.partial(vision, "resnet18"),
    "MobileNetV2": functools.partial(vision, "mobilenetv2_100"),
    "GPT-2": gpt2,
    "Llama": llama,
}


def logits_of(model: Any, batch: torch.Tensor) -> torch.Tensor:
    is_text = not batch.is_floating_point()
    logits: torch.Tensor = model(batch, use_cache=False).logits if is_text else model(batch)
    return logits


def inference(model: Any, batch: torch.Tensor) -> Step:
    model.eval()
    return torch.no_grad()(lambda: [logits_of(model, batch)])


def training(model: Any, batch: torch.Tensor) -> Step:
    model.train()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4, momentum=0.9)
    labels = torch.arange(len(batch)) if batch.is_floating_point() else batch.flatten()
    labels = labels.to(batch.device)

    def step() -> list[torch.Tensor]:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits_of(model, batch).flatten(0, -2), labels).backward()
        optimizer.step()
        return [parameter.grad for parameter in model.parameters()]

    return step


def one_token(model: Any, batch: torch.Tensor) -> Step:
    """Each step adds a token to the same text, so that its shapes are new, as in real use."""
    model.eval()
    text = batch[:1]

    @torch.no_grad()
    def steps() -> Iterator[list[torch.Tensor]]:
        while True:
            cache = model(text[:, :PROMPT_LENGTH]).past_key_values
            for place in range(PROMPT_LENGTH, LONGEST_TEXT):
                # Not the token chosen, or a near tie would give the devices different texts.
                token = text[:, place % text.shape[1], None]
                logits = model(token, past_key_values=cache).logits
                logits.argmax().item()
                yield [logits]

    warmed = itertools.islice(steps(), WARM_TOKENS, None)
    return lambda: next(warmed)


def prepare(
    use: Callable[[Any, torch.Tensor], Step], subject: Subject, device: str, dtype: torch.dtype
) -> Step:
    model, batch = subject
    # Copying the rest of the model around its moved parameters spares a copy on the host.
    moved = {
        id(p): torch.nn.Parameter(p.detach().to(device, copy=True)) for p in model.parameters()
    }
    batch = batch.to(device)
    model = copy.deepcopy(model, moved).to(device, dtype)
    return use(model, batch.to(dtype) if batch.is_floating_point() else batch)


def trials(small: bool, words: str) -> Iterator[Trial]:
    # Or transformers takes kernels.py for the Hugging Face package of that name.
    sys.modules["kernels"] = None  # type: ignore[assignment]
    for name in filter(lambda name: words.lower() in name.lower(), MODELS):
        torch.manual_seed(0)
        subject = MODELS[name](small)
        uses = {"inference": inference, "training": training}
        if not subject[1].is_floating_point():
            uses["one token"] = one_token
        for (kind, use), dtype in itertools.product(uses.items(), (torch.float32, torch.float16)):
            step_on = functools.partial(prepare, use, subject)
            yield Trial(kind, name, dtype, step_on, TOLERANCES[kind])


def show(outcome: Outcome) -> None:
    measures = {"tk": outcome.tk, "PyTorch": outcome.eager, contest.PEER: outcome.peer}
    times = {f"{name}, ms": m and m.microseconds / 1e3 for name, m in measures.items()}
    peaks = {
        f"{name}, MiB": m and m.peak_bytes and m.peak_bytes / 2**20 for name, m in measures.items()
    }
    contest.report("A step", outcome.trial.label, times | peaks)


if __name__ == "__main__":
    contest.main(__doc__, trials, show, seconds=0.05, memory=True)
