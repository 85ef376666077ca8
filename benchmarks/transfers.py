"""Copies between pageable host memory and each device, in GB/s."""

import functools

import timing
import torch


def main() -> None:
    for device in (device for device in timing.devices() if device != "cpu"):
        print(f"\n{device}: GB/s {'upload':>12} {'download':>9}")
        for mebibytes in (1, 16, 256):
            host = torch.rand(mebibytes << 18)
            there = host.to(device)
            copies = (functools.partial(there.copy_, host), functools.partial(host.copy_, there))
            rates = (
                host.nbytes / timing.wall_time(copy, device, seconds=0.1) / 1e3 for copy in copies
            )
            print(f"{mebibytes:10} MiB", *(f"{rate:9.1f}" for rate in rates))


if __name__ == "__main__":
    main()
