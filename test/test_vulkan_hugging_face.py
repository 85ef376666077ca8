"""Runs the manual's section on Hugging Face, with a tiny model of random weights."""

import importlib.util
import re

import pytest
from support import ROOT, needs_vulkan, run_python

SETUP = """
import torch, transformers
from safetensors.torch import load_file

name, path, directory = "{0}/model", "{0}/model/model.safetensors", "{0}/run"
torch.manual_seed(0)
reference = transformers.LlamaForCausalLM(transformers.LlamaConfig(
    vocab_size=32, hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2
))
reference.save_pretrained(name)
prompt = torch.arange(4)[None]
dataset = [dict(input_ids=prompt[0], labels=prompt[0])]

def loss(model):
    return model(prompt.to(model.device), labels=prompt.to(model.device)).loss.item()
"""

AFTER_THE_EXAMPLE = """
assert tokens.cpu().equal(reference.generate(prompt, max_new_tokens=4))
assert model.device.type == "vulkan" and arguments.optim == "adamw_torch_fused"
assert loss(model) < loss(reference)
"""

AFTER_THE_LINES = """
assert model(prompt.to("vulkan")).logits.dtype == torch.bfloat16
assert tensors["lm_head.weight"].equal(model.lm_head.weight)
"""


@needs_vulkan
@pytest.mark.skipif(not importlib.util.find_spec("transformers"), reason="it needs transformers")
def test_the_manuals_code_runs(tmp_path):
    section = (ROOT / "docs" / "vulkan.md").read_text().split("## Hugging Face")[1].split("\n#")[0]
    example = re.search(r"```python\n(.*?)```", section, re.DOTALL)[1]
    lines = re.findall(r"\| `([^`]*)` \|$", section, re.MULTILINE)
    assert len(lines) == 3
    run_python(
        "\n".join([SETUP.format(tmp_path), example, AFTER_THE_EXAMPLE, *lines, AFTER_THE_LINES]),
        CUDA_VISIBLE_DEVICES="",
        HF_HUB_OFFLINE="1",
    )
