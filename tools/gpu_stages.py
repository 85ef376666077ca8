"""The stages of gpu_check.py. Each is a process of its own, so a crash loses only that one."""

import dataclasses
import math
import shlex
import sys
from collections.abc import Iterator, Sequence

from cases import read_cases

import tkops

# The suite is about half an hour of one core's time.
SUITE_SHARDS = 32
# torch.compile takes several seconds over each case.
CASES_PER_SHARD = 12
# The seed is fixed so that shards, and runs, draw the same 200 cases. Some are of 1 GB.
SWEEP_SEED = 720820
SWEEP_SHARDS = 8
INTERFACE_SHARDS = 3

PYTHON = shlex.quote(sys.executable)


@dataclasses.dataclass(frozen=True)
class Stage:
    script: str
    device: str | None  # None if it uses every device that it finds
    command: str  # for bash, in the checkout; $SCRATCH is an empty directory
    number: int = 1
    count: int = 1
    modules: Sequence[str] = ()
    programs: Sequence[str] = ()
    timed: bool = True  # then nothing else runs beside it

    @property
    def name(self) -> str:
        number = str(self.number) if self.count > 1 else None
        return "-".join(filter(None, [self.script, self.device, number]))

    def each(self, endings: Sequence[str]) -> Iterator["Stage"]:
        """A stage for each ending of the command."""
        for number, ending in enumerate(endings, 1):
            command = f"{self.command} {ending}"
            yield dataclasses.replace(self, command=command, number=number, count=len(endings))

    def shards(self, count: int) -> Iterator["Stage"]:
        return self.each([f"--shard {number + 1}/{count}" for number in range(count)])


def build(project: str) -> str:
    prefix = shlex.quote(tkops.cmake_prefix_path)
    return (
        f'cmake -S {project} -B "$SCRATCH" -DCMAKE_PREFIX_PATH={prefix}; cmake --build "$SCRATCH"'
    )


def checks(devices: Sequence[str]) -> Iterator[Stage]:
    yield Stage("devices", None, f"{PYTHON} -m tkops", timed=False)
    # test_install.py spends minutes on building a wheel. Its use of a GPU is the next stage.
    suite = f"{PYTHON} tools/run_test_shard.py --ignore=test/test_install.py"
    yield from Stage("suite", None, suite, modules=["pytest"], timed=False).shards(SUITE_SHARDS)
    scripts = ["test/torchscript.py", "examples/libtorch/save_model.py"]
    both = f"import runpy; [runpy.run_path(path, run_name='__main__') for path in {scripts}]"
    save = f'{PYTHON} -c {shlex.quote(both)} "$SCRATCH/model.pt"'
    run = '"$SCRATCH/run_model" "$SCRATCH/model.pt"'
    example = f"{build('examples/libtorch')}; {save}; {run}"
    yield Stage("example", None, example, programs=["cmake"], timed=False)
    for tool in ("memcheck", "racecheck") if "cuda" in devices else ():
        # Without PyTorch's cache each tensor has an allocation of its own.
        watch = f"PYTORCH_NO_CUDA_MEMORY_CACHING=1 compute-sanitizer --tool {tool}"
        command = f"{watch} --error-exitcode 1 {PYTHON} test/sanitize.py"
        stage = Stage(
            tool, "cuda", command, modules=["pytest"], programs=["compute-sanitizer"], timed=False
        )
        yield from stage.each(["uint8", "float16", "float32"])


def benchmarks(device: str) -> Iterator[Stage]:
    def script(name: str, options: str = "") -> Stage:
        return Stage(name, device, f"{PYTHON} benchmarks/{name}.py {device} {options}")

    kernels = script("kernels", '--out "$SCRATCH"')
    yield from kernels.shards(math.ceil(len(read_cases()) / CASES_PER_SHARD))
    yield from script("sweep", f"--seed {SWEEP_SEED}").shards(SWEEP_SHARDS)
    yield script("calls")
    yield script("fusion")
    if device != "cpu":
        yield script("transfers")
    if device != "vulkan":  # these compare with kernels of PyTorch's own
        yield script("overloads")
        yield from script("interfaces").shards(INTERFACE_SHARDS)
        command = f'{build("benchmarks/libtorch")}; "$SCRATCH/time_calls" {device}'
        yield Stage("libtorch", device, command, programs=["cmake"])
    if device == "vulkan":
        yield Stage("products", device, f"{PYTHON} benchmarks/products.py")
        command = f"{PYTHON} benchmarks/vulkan_models.py"
        yield Stage("vulkan_models", device, command, modules=["timm", "transformers"])
    if device == "cuda":
        command = f"{PYTHON} benchmarks/models.py"
        models = Stage("models", device, command, modules=["timm", "transformers"])
        yield from models.each(["llama", "efficientnet_b0", "convnext_tiny"])
        cold = 'TK_CACHE_DIR="$SCRATCH/tk" TORCHINDUCTOR_CACHE_DIR="$SCRATCH/inductor"'
        fused = dataclasses.replace(
            models, script="fused_models", command=f"{cold} {PYTHON} benchmarks/fused_models.py"
        )
        yield from fused.each(["llama", "gpt2", "convnextv2_tiny", "efficientnet_b0"])


def all_stages(devices: Sequence[str]) -> list[Stage]:
    return [*checks(devices), *(stage for device in devices for stage in benchmarks(device))]
