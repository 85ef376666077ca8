"""A pretrained language model answers greedily, on the CPU and on Vulkan. Needs transformers."""

import argparse
import sys
from typing import Any

import torch
import transformers
from side_by_side import devices, progress, timed_steps, verdict


@torch.no_grad()
def answer(model: Any, tokenizer: Any, prompt: list[int], most: int, device: str) -> list[int]:
    model = model.to(device)
    cache = transformers.DynamicCache(config=model.config)
    unread = prompt

    def next_token() -> int | None:
        nonlocal unread
        if unread == [tokenizer.eos_token_id]:
            return None
        tokens = torch.tensor([unread], device=device)
        unread = [int(model(tokens, past_key_values=cache, logits_to_keep=1).logits.argmax())]
        return unread[0]

    tokens = timed_steps(device, "token", most, next_token)
    print(f"  {tokenizer.decode(tokens, skip_special_tokens=True)}")
    return tokens


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", nargs="?", default="What is a compiler?")
    parser.add_argument(
        "--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name, or a folder"
    )
    parser.add_argument("--tokens", type=int, default=32, help="the most that it writes")
    options = parser.parse_args()
    if options.tokens < 1:
        parser.error("--tokens must be at least 1")
    progress(f"loading {options.model}")
    try:
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(options.model)
        model = transformers.AutoModelForCausalLM.from_pretrained(
            options.model, dtype=torch.float32
        )
    except OSError as error:
        parser.error(f"cannot load {options.model}: {error}")
    progress("")
    chat = [{"role": "user", "content": options.question}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
    on_cpu, on_vulkan = (
        answer(model, tokenizer, prompt, options.tokens, device) for device in devices()
    )
    return verdict(on_vulkan == on_cpu)


if __name__ == "__main__":
    sys.exit(main())
