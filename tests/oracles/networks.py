#!/usr/bin/env python3
"""Write tests/fixtures/networks.safetensors: what PyTorch computes for small random networks.

Each case holds weights, a synthetic batch with unequal lengths, the outputs in inference, the
gradients in training, and the weights after ten optimizer steps.
"""

from __future__ import annotations

import json
from collections.abc import Callable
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
    if isinstance(module, nn.BatchNorm2d):
        y = torch.zeros_like(x)
        rows = x[mask_of(x, lengths)].movedim(-1, 1)[:, :, None].contiguous()
        y[mask_of(x, lengths)] = module(rows)[:, :, 0].movedim(1, -1)
        return y, lengths
    if isinstance(module, (nn.BatchNorm1d, nn.PReLU)) and x.dim() == 3:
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


def each(function: Callable[..., Tensor], *back: int, module: Any = None) -> Any:
    """A function of single samples without padding. `back` counts from the newest value, 0."""
    return module or nn.Identity(), {"each": function, "back": back or (0,)}


def turned(module: Any, before: tuple[int, ...] = (), steps: int = 0) -> Any:
    """A module that takes its channels first; `steps` keeps so many outputs for each input."""

    def run(x: Tensor) -> Tensor:
        y = module(functional.pad(x.movedim(-1, 0), before or (0, 0))).movedim(0, -1)
        return y[: steps * len(x)] if steps else y

    return each(run, module=module)


def for_samples(function: Any, values: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    outputs = [
        function(*(x[b] if x.dim() == 2 else x[b, : lengths[b]] for x, lengths in values))
        for b in range(BATCH)
    ]
    return nn.utils.rnn.pad_sequence(outputs, True), torch.tensor([len(y) for y in outputs])


def scatter(x: Tensor, triples: Tensor) -> Tensor:
    y = torch.zeros(len(x), 12)
    for t, row in enumerate(triples.long()):
        for to, start, count in row.view(-1, 3):
            if count < 1 or to + count > 12 or start + count > x.shape[1]:
                break
            y[t, to : to + count] += x[t, start : start + count]
    return y


class Projected(nn.Embedding):
    def __init__(self) -> None:
        super().__init__(SYMBOLS, 3)
        self.projection = nn.Linear(3, 4)

    def forward(self, x: Tensor) -> Tensor:
        return self.projection(super().forward(x))


def operation_cases() -> dict[str, list[tuple[str, Any]]]:
    """Our text for each node, in order, and PyTorch's form of it."""
    c, pad = CHANNELS, functional.pad

    def dense(inputs: int, units: int, back: int = 0, text: str = "dense {},") -> tuple[str, Any]:
        module = nn.Linear(inputs, units)
        return text.format(units), each(module, back, module=module)

    return {
        "functions": [
            dense(c, 7),
            ("leakyrelu 0.2,", nn.LeakyReLU(0.2)),
            ("elu 0.7,", nn.ELU(0.7)),
            ("negate,", each(torch.neg)),
            ("silu,", nn.SiLU()),
            ("prelu,", nn.PReLU()),
            dense(7, 5),
            ("prelu 5,", nn.PReLU(5)),
            ("exp,", each(torch.exp)),
            ("sqrt,", each(torch.sqrt)),
            ("log,", each(torch.log)),
            ("abs,", each(torch.abs)),
            ("dropout 0", nn.Identity()),
        ],
        "broadcast": [
            dense(c, 4),
            ("gate(globalavg,", each(lambda x: x.mean(0))),
            dense(4, 4, text="dense {}),"),
            ("", each(torch.mul, 0, 2)),
            dense(4, 1, text="subtract(dense {} |),"),
            ("", each(torch.sub, 0, 1)),
            dense(4, 1, text="divide(| dense {},"),
            ("exp),", each(torch.exp)),
            ("", each(torch.div, 2, 0)),
            ("maximum(mean 0 keep |),", each(lambda x: x.mean(0, True))),
            ("", each(torch.maximum, 0, 1)),
            dense(4, 4, text="minimum(dense {} |),"),
            ("", each(torch.minimum, 0, 1)),
            dense(4, 4, text="residual(dense {}),"),
            ("", each(torch.add, 0, 1)),
            ("concatenate(sum keep |", each(lambda x: x.sum(-1, True))),
            ("max keep |", each(lambda x: x.amax(-1, True), 1)),
            ("min keep)", each(lambda x: x.amin(-1, True), 2)),
            ("", each(lambda *x: torch.cat(x, -1), 2, 1, 0)),
        ],
        "groups": [
            ("conv 18 3 groups=3,", turned(nn.Conv1d(c, 18, 3, padding=1, groups=3))),
            ("conv 18 2 causal groups=18,", turned(nn.Conv1d(18, 18, 2, groups=18), (1, 0))),
            ("convtranspose 4 4 2 groups=2,", turned(nn.ConvTranspose1d(18, 4, 4, 2, 1, groups=2))),
            ("convtranspose 3 3 2,", turned(nn.ConvTranspose1d(4, 3, 3, 2, 1, 1))),
            ("convtranspose 3 2 1 2 valid,", turned(nn.ConvTranspose1d(3, 3, 2, dilation=2))),
            (
                "convtranspose 3 3 2 causal groups=3",
                turned(nn.ConvTranspose1d(3, 3, 3, 2, groups=3), steps=2),
            ),
        ],
        "images": [
            ("reshape 0 0 1,", each(lambda x: x[..., None])),
            ("conv2d 4 3x2 causal,", turned(nn.Conv2d(1, 4, (3, 2)), (0, 1, 2, 0))),
            ("batchnorm,", nn.BatchNorm2d(4)),
            ("maxpool2d 1x2,", turned(nn.MaxPool2d((1, 2)))),
            ("conv2d 4 3 2x1 groups=4,", turned(nn.Conv2d(4, 4, 3, (2, 1), 1, groups=4))),
            ("convtranspose2d 2 2x3 2 valid,", turned(nn.ConvTranspose2d(4, 2, (2, 3), 2))),
            ("avgpool2d 2 1x2,", turned(nn.AvgPool2d(2, (1, 2)))),
            ("gate(sum 1 keep),", each(lambda x: x.sum(1, True))),
            ("", each(torch.mul, 0, 1)),
            ("globalavg", each(lambda x: x.mean((0, 1)))),
        ],
        "axes": [
            dense(c, 8),
            ("slice 1 -1,", each(lambda x: x[:, 1:-1])),
            ("slice 1 0 2 axis=0,", each(lambda x: x[1::2])),
            ("pad 1 2 0 edge,", each(lambda x: pad(x.T, (1, 2), "replicate").T)),
            ("pad 2 1 reflect,", each(lambda x: pad(x, (2, 1), "reflect"))),
            ("reshape 0 3 -1,", each(lambda x: x.reshape(-1, 3, 3))),
            ("pad 1 0 axis=1,", each(lambda x: pad(x, (0, 0, 1, 0)))),
            ("transpose 0 2 1,", each(lambda x: x.transpose(1, 2))),
            ("reshape 0 -1,", each(lambda x: x.flatten(1))),
            ("unflatten 2,", each(lambda x: x.reshape(-1, 6))),
            ("concatenate(last_step |", each(lambda x: x[-1])),
            ("max 0)", each(lambda x: x.amax(0), 1)),
            ("", each(lambda *x: torch.cat(x), 1, 0)),
        ],
        "fixed": [
            dense(c, 2),
            ("transpose 1 0,", each(lambda x: pad(x.T, (0, TIME - len(x))))),
            ("flatten,", each(torch.flatten)),
            ("reshape 11 2", each(lambda x: x.view(11, 2))),
        ],
        "symbols_moved": [
            (f"scatter 12(embedding {SYMBOLS} 14 |)", nn.Embedding(SYMBOLS, 14)),
            ("", each(scatter, 0, 1)),
        ],
        "symbols_projected": [
            ("slice 0 1,", each(lambda x: x[:, :1])),
            (f"projected_embedding {SYMBOLS} 3 4", Projected()),
        ],
    }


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
    } | {
        name: (" ".join(text for text, _ in nodes), "mse", "clipped", [node for _, node in nodes])
        for name, nodes in operation_cases().items()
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
    if name.startswith("symbols"):
        x = torch.randint(SYMBOLS, x.shape).float()

    def forward() -> Tensor:
        values = [(x, torch.tensor(LENGTHS))]
        for module, options in steps:
            values.append(
                for_samples(options["each"], [values[-1 - n] for n in options["back"]])
                if "each" in options
                else apply(module, options, *values[-1])
            )
        y, lengths = values[-1]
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
