"""Work at the hardware's peak. Each returns how much it did."""

from pathlib import Path

from harness.clock import Timed, fastest

SIDE, FILE_BYTES, BUFFER_BYTES = 2048, 1 << 27, 1 << 18


def multiply(kind: str) -> Timed:
    """Multiply two large matrices through oneDNN."""
    import torch

    a, b = torch.randn(2, SIDE, SIDE)
    if kind == "int8":
        a, b = a.to(torch.int8), b.to(torch.int8)
        return fastest(lambda: torch._int_mm(a, b))[0], 2 * SIDE**3
    a, b = (x.to_mkldnn(torch.bfloat16 if kind == "bf16" else torch.float32) for x in (a, b))
    return fastest(lambda: torch.nn.functional.linear(a, b))[0], 2 * SIDE**3


def read() -> Timed:
    """Read a file that the kernel has cached, on one thread, into a buffer that stays in the processor's cache."""
    path, buffer = Path("cached"), bytearray(BUFFER_BYTES)
    path.write_bytes(bytes(FILE_BYTES))

    def work() -> int:
        with path.open("rb", buffering=0) as file:
            return sum(iter(lambda: file.readinto(buffer), 0))

    return fastest(work)
