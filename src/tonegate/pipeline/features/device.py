"""Where torch computes, and at what precision."""

import torch

from tonegate.runtime.cores import usable_cores

BATCH_TOKENS = 1024

torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def precision() -> str:
    return str(fast_dtype(best_device()))


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32
