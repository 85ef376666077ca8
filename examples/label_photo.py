"""Labels a photograph with a pretrained model, on the CPU and on Vulkan. Needs timm."""

import argparse
import sys
from pathlib import Path
from typing import Any

import matplotlib.cbook
import timm
import torch
from PIL import Image, ImageOps
from side_by_side import devices, progress, timed_steps, verdict


@torch.no_grad()
def label(model: Any, photo: torch.Tensor, device: str) -> torch.Tensor:
    """The probability of each class."""
    model, photo = model.to(device), photo.to(device)
    chances: torch.Tensor = timed_steps(device, "run", 5, lambda: model(photo).softmax(1).cpu())[-1]
    names = timm.data.ImageNetInfo(timm.data.infer_imagenet_subset(model))
    for chance, index in zip(*chances[0].topk(3), strict=True):
        print(f"  {chance:6.1%}  {names.index_to_description(int(index))}")
    return chances


def main() -> int:
    sample = matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "photo", nargs="?", type=Path, default=sample, help="by default, Matplotlib's sample"
    )
    parser.add_argument("--model", default="resnet18.a1_in1k", help="one of timm's, for ImageNet")
    options = parser.parse_args()
    try:
        with Image.open(options.photo) as image:
            picture = ImageOps.exif_transpose(image).convert("RGB")
    except OSError as error:
        parser.error(f"cannot read the photograph: {error}")
    progress(f"loading {options.model}")
    try:
        model = timm.create_model(options.model, pretrained=True).eval()
    except (OSError, RuntimeError) as error:
        parser.error(f"cannot load {options.model}: {error}")
    progress("")
    photo = timm.data.create_transform(**timm.data.resolve_model_data_config(model))(picture)
    on_cpu, on_vulkan = (label(model, photo[None], device) for device in devices())
    return verdict(torch.allclose(on_vulkan, on_cpu, atol=1e-4))


if __name__ == "__main__":
    sys.exit(main())
