"""Runs each kernel family on CUDA, for `make sanitize` to watch with compute-sanitizer.

Its arguments, if any, are the dtypes.
"""

import itertools
import sys

import torch
from support import assert_same, strided, tk, whole

import tkops

SUMS = [
    ((300, 256), [1]),
    ((90, 1001), [1]),
    ((400_003,), [0]),
    ((9, 30, 169), [0, 2]),
    ((3001, 21), [1]),
    ((20_001, 3), [1]),
    ((2001, 7, 5), [1]),
    ((901, 67, 3), [1]),
    ((6001, 67, 3), [0, 2]),
    ((901, 64), [0]),
    ((3, 141, 101), [1]),
    ((50, 3, 301), [1]),
    ((200_001, 3), [0]),
]
PAIRS = [
    ((40_001,), (40_001,), {"offset": 3}),
    ((400, 101), (101,), {}),
    ((20, 41, 49), (41, 1), {}),
    ((20_001, 3), (3,), {}),
    ((400, 101), (400, 101), {"step": 2}),
    ((256, 160), (256, 160), {"order": (1, 0)}),
    ((7, 101, 59), (7, 101, 59), {"order": (0, 2, 1)}),
]


def on_cuda(tensor):
    """With storage up to a whole 16 bytes, which is as far as a kernel may read."""
    values = whole(tensor)
    padded = torch.cat([values, values.new_zeros(-values.nbytes % 16 // values.itemsize)])
    return padded.cuda().as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def standardise(x):
    centred = x - x.mean(-1, keepdim=True)
    return centred * centred.pow(2).mean(-1, keepdim=True).rsqrt()


def distances(a, b):
    return (a - b).abs().sum(-1)


def main():
    dtypes = [getattr(torch, name) for name in sys.argv[1:] or ("uint8", "float16", "float32")]
    for dtype, (first, second, layout) in itertools.product(dtypes, PAIRS):
        x, y = strided(first, dtype), strided(second, dtype, **layout)
        assert_same(tk.add(on_cuda(x), on_cuda(y)), x + y)
        cropped = strided(first, dtype, pad=5, offset=3)
        assert_same(tk.add_(on_cuda(cropped), on_cuda(y)), cropped.add_(y))
    for dtype, (shape, dims) in itertools.product(dtypes, SUMS):
        x = strided(shape, dtype)
        got = tk.mean(on_cuda(x), dims, dtype=torch.float32)
        assert_same(got, x.mean(dims, dtype=torch.float32), exact=False)
    for length in (512, 1001):
        x = strided((200, length))
        assert_same(tkops.fuse(standardise)(on_cuda(x)), standardise(x), exact=False)
    a, b = strided((150, 1, 37)), strided((131, 37))
    assert_same(tkops.fuse(distances)(on_cuda(a), on_cuda(b)), distances(a, b), exact=False)
    print("every family ran")


if __name__ == "__main__":
    main()
