"""Which device runs the work, and in what precision."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import torch

from noisecli import ranks
from noisecli.errors import InputError

# Rows may take this share of the memory: laying them out takes as much again, and the model needs room too.
RESIDENT_SHARE = 0.25
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
# From mallopt(3).
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, KEPT_BYTES = -1, -3, 2**30


def pick_device(name: str) -> torch.device:
    """`name` is auto, cpu, cuda or cuda:N."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and ranks.count > 1:
        name = f"cuda:{os.environ['LOCAL_RANK']}"
    device = torch.device(name)
    if device.type == "cuda":
        found = torch.cuda.device_count() if torch.cuda.is_available() else 0
        if (device.index or 0) >= found:
            raise InputError(f"--device {name} needs a GPU, and PyTorch finds {found}. Use --device cpu.")
        torch.cuda.set_device(device.index or 0)
    return device


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        features = torch.cpu.get_capabilities()
        native = bool(features.get("avx512_bf16") or features.get("amx_bf16"))
    return torch.bfloat16 if native else torch.float32


@contextmanager
def rough_products() -> Iterator[None]:
    """A processor with bfloat16 multiplies in it, and still adds up in float32. That takes half the time or less."""
    setting = torch.backends.mkldnn.matmul  # type: ignore[attr-defined, unused-ignore]
    before = setting.fp32_precision
    if fast_dtype(torch.device("cpu")) == torch.bfloat16:
        setting.fp32_precision = "bf16"
    try:
        yield
    finally:
        setting.fp32_precision = before


def keep_freed_memory() -> None:
    """glibc would hand each step's buffers back to the system, and paging them in again takes a third of the time."""
    if platform.libc_ver()[0] == "glibc":
        for setting in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, KEPT_BYTES)


def fits(size: int, device: torch.device, most_gib: float | None) -> bool:
    """Whether so many bytes of rows may live on the device."""
    if most_gib is not None:
        return size <= most_gib * 2**30
    if device.type == "cuda":
        return size <= RESIDENT_SHARE * torch.cuda.get_device_properties(device).total_memory
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        total = min(total, int(CONTAINER_LIMIT.read_text()))
    return size <= RESIDENT_SHARE * total / (int(os.environ["LOCAL_WORLD_SIZE"]) if ranks.count > 1 else 1)
