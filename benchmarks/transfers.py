"""Copies between pageable host memory and each device, in GB/s, beside memcpy."""

import argparse
import ctypes
import functools

import clock
import timing
import torch
from results import record


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", default=[d for d in timing.devices() if d != "cpu"])
    for device in parser.parse_args().devices:
        print(f"\n{device}: GB/s {'upload':>12} {'download':>9} {'memcpy':>9}")
        for mebibytes in (1, 16, 64, 256):
            host = torch.rand(mebibytes << 18)
            there = host.to(device)
            beside = host.clone()
            copies = (
                functools.partial(there.copy_, host),
                functools.partial(host.copy_, there),
                functools.partial(ctypes.memmove, beside.data_ptr(), host.data_ptr(), host.nbytes),
            )
            up, down, plain = (
                host.nbytes / clock.wall_time(copy, device, seconds=0.1) / 1e3 for copy in copies
            )
            print(f"{mebibytes:10} MiB {up:9.1f} {down:9.1f} {plain:9.1f}")
            record("GB/s", f"{mebibytes} MiB", {"up": up, "down": down})


if __name__ == "__main__":
    main()
