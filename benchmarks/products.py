"""Matmuls and convolutions on Vulkan, beside cuBLAS, cuDNN and torchvulkan, in TFLOP/s."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Sequence

import contest
import torch
from contest import Outcome, Step, Trial

# cuDNN may use Winograd's method or a Fourier transform, which round more than a plain sum does.
TOLERANCE = 1e-4
# The small size divides the sides of a matrix, and the pixels of an image, by this.
SHRINK = 16


@dataclasses.dataclass(frozen=True)
class Matmul:
    kind: str
    rows: int
    depth: int
    columns: int
    formula: str = "a @ b"
    batch: tuple[int, ...] = ()


@dataclasses.dataclass(frozen=True)
class Convolution:
    inputs: int
    outputs: int
    kernel: int
    side: int
    stride: int = 1
    groups: int = 1
    layout: torch.memory_format = torch.contiguous_format


MATMULS = [
    Matmul("large matmul", 4096, 4096, 4096),
    Matmul("large matmul", 4096, 4096, 4096, "a @ b.T"),
    Matmul("large matmul", 4096, 4096, 4096, "a.T @ b"),
    Matmul("large matmul", 4096, 768, 3072),
    Matmul("odd matmul", 4095, 4097, 4093),
    Matmul("odd matmul", 4095, 4097, 4093, "a @ b.T"),
    Matmul("batched matmul", 512, 64, 512, "a @ b.T", batch=(96,)),
    Matmul("batched matmul", 512, 512, 64, batch=(96,)),
    Matmul("one row", 1, 4096, 14336),
    Matmul("one row", 1, 4096, 14336, "a @ b.T"),
]

IMAGES = 64
CONVOLUTIONS = [
    Convolution(3, 64, 7, 224, stride=2),
    Convolution(64, 64, 3, 56),
    Convolution(128, 256, 3, 28, stride=2),
    Convolution(256, 256, 3, 14, layout=torch.channels_last),
    Convolution(144, 32, 1, 28),
    Convolution(144, 144, 3, 56, groups=144),
]
# Drawing numbers is slow, so a large tensor repeats this many. It is prime, so no two rows agree.
PERIOD = 1_000_003


def random(*shape: int) -> torch.Tensor:
    count = math.prod(shape)
    return torch.randn(min(count, PERIOD)).repeat(math.ceil(count / PERIOD))[:count].view(shape)


def prepare(
    function: Callable[..., torch.Tensor],
    operands: Sequence[torch.Tensor],
    device: str,
    dtype: torch.dtype,
) -> Step:
    moved = [operand.to(device).to(dtype) for operand in operands]
    return lambda: [function(*moved)]


def matmul_trials(case: Matmul, small: bool, words: str) -> Iterator[Trial]:
    sides = (case.rows, case.depth, case.columns)
    rows, depth, columns = (side // SHRINK | side % 2 for side in sides) if small else sides
    name = f"{' x '.join(map(str, [*case.batch, rows, depth, columns]))}, `{case.formula}`"
    if words not in f"{name}, {case.kind}":
        return

    def matrix(letter: str, height: int, width: int) -> torch.Tensor:
        if f"{letter}.T" in case.formula:
            return random(*case.batch, width, height).mT
        return random(*case.batch, height, width)

    operands = matrix("a", rows, depth), matrix("b", depth, columns)
    step_on = functools.partial(prepare, torch.matmul, operands)
    operations = 2 * math.prod([*case.batch, rows, depth, columns])
    for dtype in (torch.float32, torch.float16, torch.bfloat16)[: 3 if case is MATMULS[0] else 2]:
        yield Trial(case.kind, name, dtype, step_on, TOLERANCE, operations)


def convolution_trials(case: Convolution, small: bool, words: str) -> Iterator[Trial]:
    images = 2 if small else IMAGES
    case = dataclasses.replace(case, side=case.side // math.isqrt(SHRINK)) if small else case
    side = math.ceil(case.side / case.stride)
    notes = {
        f"stride {case.stride}": case.stride > 1,
        "depthwise": case.groups > 1,
        "channels last": case.layout == torch.channels_last,
    }
    sizes = f"{case.kernel} x {case.kernel}, {case.inputs} to {case.outputs} at {case.side}"
    name = ", ".join([sizes, *(note for note, holds in notes.items() if holds)])
    # Stride, padding, dilation, transposed, output padding and groups.
    options = [case.stride] * 2, [case.kernel // 2] * 2, [1, 1], False, [0, 0], case.groups

    def forward(image: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        return torch.convolution(image, weight, None, *options)

    def gradient(which: int, *operands: torch.Tensor) -> torch.Tensor:
        wanted = [which == 0, which == 1, False]
        gradients: list[torch.Tensor] = torch.ops.aten.convolution_backward(
            *operands, None, *options, wanted
        )
        return gradients[which]

    functions: dict[str, Callable[..., torch.Tensor]] = {
        "convolution": forward,
        "input's gradient": functools.partial(gradient, 0),
        "weight's gradient": functools.partial(gradient, 1),
    }
    kinds = [kind for kind in functions if words in f"{name}, {kind}"]
    if not kinds:
        return
    shapes = [
        (images, case.outputs, side, side),
        (images, case.inputs, case.side, case.side),
        (case.outputs, case.inputs // case.groups, case.kernel, case.kernel),
    ]
    operands = [random(*shape).contiguous(memory_format=case.layout) for shape in shapes]
    operations = 2 * images * side * side * math.prod(shapes[2])
    for kind in kinds:
        own = operands[1:] if functions[kind] is forward else operands
        step_on = functools.partial(prepare, functions[kind], own)
        for dtype in (torch.float32, torch.float16):
            yield Trial(kind, name, dtype, step_on, TOLERANCE, operations)


def trials(small: bool, words: str) -> Iterator[Trial]:
    torch.manual_seed(0)
    for matmul in MATMULS:
        yield from matmul_trials(matmul, small, words)
    for convolution in CONVOLUTIONS:
        yield from convolution_trials(convolution, small, words)


def show(outcome: Outcome) -> None:
    trial = outcome.trial
    measures = {"tk": outcome.tk, "PyTorch": outcome.eager, contest.PEER: outcome.peer}
    rates = {name: m and trial.operations / m.microseconds / 1e6 for name, m in measures.items()}
    contest.report("TFLOP/s", trial.label, rates)


if __name__ == "__main__":
    contest.main(__doc__, trials, show, seconds=0.005)
