#!/usr/bin/env python3
"""Write tests/fixtures/networks.safetensors: what PyTorch computes for small random networks.

Each case holds weights, a synthetic batch with unequal lengths, the outputs in inference, the
gradients in training, and the weights after ten optimizer steps.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

BATCH, TIME, CHANNELS = 4, 11, 6
LENGTHS = [11, 7, 9, 5]
SYMBOLS = 9


def mask_of(x: Tensor, lengths: Tensor) -> Tensor:
    return torch.arange(x.shape[1]) < lengths[:, None]


class Attention(nn.MultiheadAttention):
    def __init__(self, channels: int, heads: int, window: int) -> None:
        super().__init__(channels, heads, batch_first=True)
        self.position = nn.Parameter(torch.zeros(heads, window))

    def attend(self, x: Tensor) -> Tensor:
        window = self.position.shape[1]
        distance = torch.arange(x.shape[1])[:, None] - torch.arange(x.shape[1])
        bias = self.position[:, (window - 1 - distance).clamp(0, window - 1)]
        bias = bias.masked_fill((distance < 0) | (distance >= window), -torch.inf)
        return self(x, x, x, attn_mask=bias.repeat(x.shape[0], 1, 1))[0]


def recur(module: Any, options: dict[str, Any], x: Tensor, lengths: Tensor) -> Tensor:
    def flipped(z: Tensor) -> Tensor:
        return torch.stack([torch.cat([s[:n].flip(0), s[n:]]) for s, n in zip(z, lengths)])

    if cut := options.get("truncate"):
        state, pieces = None, []
        for piece in x.split(cut, 1):
            y, state = module(piece, state)
            state = tuple(s.detach() for s in state) if isinstance(state, tuple) else state.detach()
            pieces.append(y)
        return torch.cat(pieces, 1)
    turn = flipped if options.get("reverse") else lambda z: z
    y, state = module(pack_padded_sequence(turn(x), lengths, True, False))
    if options.get("last"):
        return torch.cat(list(state[0] if isinstance(state, tuple) else state), 1)
    return turn(pad_packed_sequence(y, True, total_length=x.shape[1])[0])


def apply(
    module: Any, options: dict[str, Any], x: Tensor, lengths: Tensor
) -> tuple[Tensor, Tensor]:
    if isinstance(module, nn.RNNBase):
        return recur(module, options, x, lengths), lengths
    if isinstance(module, Attention):
        return module.attend(x), lengths
    if isinstance(module, nn.Embedding):
        return module(x.long()).sum(-2), lengths
    if isinstance(module, nn.BatchNorm1d) and x.dim() == 3:
        y = torch.zeros_like(x)
        y[mask_of(x, lengths)] = module(x[mask_of(x, lengths)])
        return y, lengths
    if isinstance(module, (nn.AdaptiveAvgPool1d, nn.AdaptiveMaxPool1d)):
        return torch.stack([module(s[:n].T)[:, 0] for s, n in zip(x, lengths)]), lengths
    if isinstance(module, (nn.Conv1d, nn.MaxPool1d, nn.AvgPool1d)):

        def slide(s: Tensor) -> Tensor:
            return module(functional.pad(s.T, (options.get("lead", 0), 0))).T

        outputs = [slide(s[:n]) for s, n in zip(x, lengths)]
        return nn.utils.rnn.pad_sequence(outputs, True), torch.tensor([len(s) for s in outputs])
    return module(x), lengths


def cases() -> dict[str, tuple[str, str, str, list[Any]]]:
    """Name: our layers, the loss, the optimizer, and PyTorch's modules with their options."""
    c, first = CHANNELS, {"batch_first": True}
    both = {"bidirectional": True, **first}
    return {
        "mlp": (
            "dense 19, sigmoid, dense 7, tanh, dense 3, sigmoid",
            "mse",
            "sgd",
            [
                nn.Linear(c, 19),
                nn.Sigmoid(),
                nn.Linear(19, 7),
                nn.Tanh(),
                nn.Linear(7, 3),
                nn.Sigmoid(),
            ],
        ),
        # SGD: a bias before batch norm has no gradient but rounding, which Adam would magnify.
        "normed": (
            "dense 18, relu, batchnorm 0.001 0.2, dense 5, gelu, layernorm, dense 3",
            "classes",
            "sgd",
            [
                nn.Linear(c, 18),
                nn.ReLU(),
                nn.BatchNorm1d(18, 0.001, 0.2),
                nn.Linear(18, 5),
                nn.GELU(),
                nn.LayerNorm(5),
                nn.Linear(5, 3),
            ],
        ),
        "softmax": ("dense 4, softmax", "mse", "adamw", [nn.Linear(c, 4), nn.Softmax(-1)]),
        "elman": (
            "elman 5, elman 4 reverse, dense 2",
            "binary",
            "clipped",
            [nn.RNN(c, 5, **first), (nn.RNN(5, 4, **first), {"reverse": True}), nn.Linear(4, 2)],
        ),
        "lstm": (
            "lstm 5 both, batchnorm, lstm 3 both last, dense 4",
            "classes",
            "sgd",
            [
                nn.LSTM(c, 5, **both),
                nn.BatchNorm1d(10),
                (nn.LSTM(10, 3, **both), {"last": True}),
                nn.Linear(6, 4),
            ],
        ),
        "gru": (
            "gru 17, gru 3 reverse last, dense 2",
            "mse",
            "adam",
            [
                nn.GRU(c, 17, **first),
                (nn.GRU(17, 3, **first), {"reverse": True, "last": True}),
                nn.Linear(3, 2),
            ],
        ),
        "truncated": (
            "lstm 4 truncate=3, gru 5 truncate=4",
            "classes",
            "sgd",
            [(nn.LSTM(c, 4, **first), {"truncate": 3}), (nn.GRU(4, 5, **first), {"truncate": 4})],
        ),
        "conv": (
            "conv 7 3 dilation=2, maxpool 2, conv 4 2 valid, globalavg, dense 3",
            "classes",
            "adam",
            [
                nn.Conv1d(c, 7, 3, padding="same", dilation=2),
                nn.MaxPool1d(2),
                nn.Conv1d(7, 4, 2),
                nn.AdaptiveAvgPool1d(1),
                nn.Linear(4, 3),
            ],
        ),
        "causal": (
            "conv 5 4, conv 3 3 causal stride=2 dilation=2, avgpool 2 1, globalmax",
            "binary",
            "sgd",
            [
                nn.Conv1d(c, 5, 4, padding="same"),
                (nn.Conv1d(5, 3, 3, 2, dilation=2), {"lead": 4}),
                nn.AvgPool1d(2, 1),
                nn.AdaptiveMaxPool1d(1),
            ],
        ),
        "symbols": (
            f"embedding {SYMBOLS} 10, attention 2 4, dense 5",
            "classes",
            "clipped",
            [nn.Embedding(SYMBOLS, 10), Attention(10, 2, 4), nn.Linear(10, 5)],
        ),
    }


def run_case(
    name: str, loss_name: str, optimizer_name: str, entries: list[Any]
) -> dict[str, Tensor]:
    steps = [entry if isinstance(entry, tuple) else (entry, {}) for entry in entries]
    model = nn.Sequential(*(module for module, _ in steps))
    for parameter in model.parameters():
        nn.init.uniform_(parameter, -0.6, 0.6)
    flat = name in ("mlp", "normed", "softmax")
    x = torch.randn(BATCH, CHANNELS) if flat else torch.randn(BATCH, TIME, CHANNELS)
    if name == "symbols":
        x = torch.randint(SYMBOLS, x.shape).float()

    def forward() -> Tensor:
        y, lengths = x, torch.tensor(LENGTHS)
        for module, options in steps:
            y, lengths = apply(module, options, y, lengths)
        return y[mask_of(y, lengths)] if y.dim() == 3 else y

    def weights(prefix: str) -> dict[str, Tensor]:
        return {
            f"{prefix}.{key}": value.clone()
            for key, value in model.state_dict().items()
            if "num_batches" not in key
        }

    model.eval()
    y = forward().detach()
    target = torch.randint(y.shape[1], (len(y),)) if loss_name == "classes" else torch.rand(y.shape)
    arrays = {"x": x, "y": y, "target": target.float(), **weights("before")}
    criterion: Any = {
        "mse": functional.mse_loss,
        "classes": functional.cross_entropy,
        "binary": functional.binary_cross_entropy_with_logits,
    }[loss_name]
    optimizer = (
        torch.optim.Adam(model.parameters(), 0.01)
        if optimizer_name == "adam"
        else torch.optim.AdamW(model.parameters(), 0.01, weight_decay=0.1)
        if optimizer_name == "adamw"
        else torch.optim.SGD(model.parameters(), 0.02, 0.9, weight_decay=0.01)
    )
    model.train()
    for step in range(10):
        optimizer.zero_grad()
        loss = criterion(forward(), target, reduction="sum") / len(y)
        loss.backward()
        if step == 0:
            arrays |= {f"gradient.{key}": p.grad.clone() for key, p in model.named_parameters()}
            arrays["loss"] = loss.detach()[None]
        if optimizer_name == "clipped":
            nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimizer.step()
    return {
        f"{name}.{key}": value.contiguous() for key, value in (arrays | weights("after")).items()
    }


def main() -> None:
    torch.manual_seed(0)
    arrays, metadata = {}, {}
    for name, (layers, loss, optimizer, modules) in cases().items():
        arrays |= run_case(name, loss, optimizer, modules)
        metadata[name] = json.dumps(
            {"layers": layers, "loss": loss, "optimizer": optimizer, "lengths": LENGTHS}
        )
    save_file(arrays, Path(__file__).parents[1] / "fixtures/networks.safetensors", metadata)


if __name__ == "__main__":
    main()
