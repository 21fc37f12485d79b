"""Times training steps at awkward sizes beside PyTorch, on one thread.

Each network is one layer as wide as its input, then a dense layer to three classes at every step.
"""

from collections.abc import Callable
from typing import Any

import ours
import peers
import torch
from torch import nn
from workloads import LR

# Batch, time, width.
SIZES = [
    (1, 3, 37),
    (7, 3, 129),
    (500, 3, 37),
    (500, 3, 333),
    (7, 61, 333),
    (1, 5000, 37),
    (7, 5000, 51),
]


def layers(kind: str, width: int) -> tuple[str, Any, Callable[[Any], Any]]:
    """Our text for the layer, PyTorch's module, and how to apply that to [batch, time, width]."""
    if kind == "dense":
        dense = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        return f"dense {width}, relu", dense, dense
    if kind == "conv":
        conv = nn.Sequential(nn.Conv1d(width, width, 3, padding=1), nn.BatchNorm1d(width))
        return f"conv {width} 3, batchnorm", conv, lambda x: conv(x.mT).mT
    if kind == "attention":
        module = nn.ModuleList([nn.Linear(width, 3 * width), nn.Linear(width, width)])

        def attend(x: Any) -> Any:
            q, k, v = module[0](x)[:, None].chunk(3, -1)
            return module[1](
                nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)[:, 0]
            )

        return "attention 1 TIME", module, attend
    cell = {"elman": nn.RNN, "lstm": nn.LSTM, "gru": nn.GRU}[kind](width, width, batch_first=True)
    return f"{kind} {width}", cell, lambda x: cell(x)[0]


def compare(kind: str, batch: int, steps: int, width: int) -> float:
    text, module, forward = layers(kind, width)
    head = nn.Linear(width, 3)
    x, y = torch.rand(batch, steps, width), torch.randint(3, (batch * steps,))
    optimizer = torch.optim.Adam([*module.parameters(), *head.parameters()], LR, fused=True)

    def step() -> None:
        optimizer.zero_grad()
        nn.functional.cross_entropy(head(forward(x)).flatten(0, 1), y).backward()
        optimizer.step()

    theirs = min(peers.microseconds(step, 0.01) for _ in range(3))
    case = f"{batch}:{steps}:{width}:{text.replace('TIME', str(steps))}, dense 3"
    return theirs / ours.microseconds("^sweep", 1, 0.01, 3, NEUMA_SWEEP=case)


def main() -> None:
    torch.set_flush_denormal(True)
    torch.set_num_threads(1)
    kinds = ["dense", "conv", "elman", "lstm", "gru", "attention"]
    print(f"\n| Batch x time x width | {' | '.join(kinds)} |\n|---|{'--:|' * len(kinds)}")
    for size in SIZES:
        ratios = " | ".join(f"{compare(kind, *size):.1f}x" for kind in kinds)
        print(f"| {' x '.join(map(str, size))} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
