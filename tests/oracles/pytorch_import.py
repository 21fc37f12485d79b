#!/usr/bin/env python3
"""Write tests/fixtures/state_dicts.safetensors: small random networks, as PyTorch saves them.

Under each case's name are its `state_dict`, a synthetic batch `x` and PyTorch's output `y`. The
metadata has the flags of `neuma import`.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

BATCH, TIME, CHANNELS = 3, 12, 4


class Named(nn.Module):
    def __init__(self, run: Callable[[Any, Tensor], Tensor], **modules: nn.Module) -> None:
        super().__init__()
        self.run = run
        for name, module in modules.items():
            self.add_module(name, module)

    def forward(self, x: Tensor) -> Tensor:
        return self.run(self, x)


def convolved(m: Any, x: Tensor) -> Tensor:
    return m.head(m.features(x.transpose(1, 2)).flatten(1))  # type: ignore[no-any-return]


def gated(m: Any, x: Tensor) -> Tensor:
    x = x.transpose(1, 2)
    x = x + m.conv1(x).tanh() * nn.functional.silu(m.conv2(x))
    return nn.functional.elu(m.up(x)).mean(-1)


def cases() -> dict[str, tuple[nn.Module, list[str]]]:
    c = CHANNELS
    deep = [m for _ in range(6) for m in (nn.Linear(c, c), nn.Tanh())]
    return {
        "mlp": (
            nn.Sequential(
                nn.Linear(c, 6), nn.BatchNorm1d(6), nn.ReLU(), nn.Dropout(), nn.Linear(6, 3)
            ),
            ["dense 6, batchnorm, relu, dense 3"],
        ),
        # "10" sorts before "2".
        "mlp_deep": (nn.Sequential(*deep), [", ".join(["dense 4, tanh"] * 6)]),
        "mlp_named": (
            Named(
                lambda m, x: m.classifier(m.norm(m.fc2(m.fc1(m.stem(x)).relu()).sigmoid())),
                stem=nn.Linear(c, 5),
                fc1=nn.Linear(5, 5),
                fc2=nn.Linear(5, 5),
                norm=nn.LayerNorm(5),
                classifier=nn.Linear(5, 2),
            ),
            ["dense 5, dense 5, relu, dense 5, sigmoid, layernorm, dense 2"],
        ),
        "mlp_alike": (
            Named(
                lambda m, x: m.decoder(m.encoder(x).tanh()),
                encoder=nn.Linear(c, c),
                decoder=nn.Linear(c, c),
            ),
            ["dense 4, tanh, dense 4", "--modules", "encoder,decoder"],
        ),
        "conv": (
            Named(
                convolved,
                features=nn.Sequential(
                    nn.Conv1d(c, 5, 3, padding=1, bias=False),
                    nn.BatchNorm1d(5),
                    nn.GELU(),
                    nn.Conv1d(5, 3, 3, stride=2, padding=2, dilation=2),
                    nn.AdaptiveAvgPool1d(1),
                ),
                head=nn.Linear(3, 2),
            ),
            [
                "conv 5 3 same, batchnorm, gelu, conv 3 3 same stride=2 dilation=2, globalavg, dense 2",
                "--no-bias",
            ],
        ),
        "conv_flattened": (
            Named(
                convolved,
                features=nn.Sequential(nn.Conv1d(c, 3, 3), nn.ReLU(), nn.MaxPool1d(2)),
                head=nn.Sequential(nn.BatchNorm1d(15), nn.Linear(15, 2)),
            ),
            ["conv 3 3 valid, relu, maxpool 2, flatten, batchnorm, dense 2", "--steps", "12"],
        ),
        "flattened": (
            nn.Sequential(nn.Flatten(), nn.Linear(TIME * c, 2)),
            ["flatten, dense 2", "--steps", "12"],
        ),
        "lstm": (
            Named(
                lambda m, x: m.fc(m.lstm(x)[0][:, -1]),
                lstm=nn.LSTM(c, c, 3, batch_first=True),
                fc=nn.Linear(c, 3),
            ),
            ["lstm 4, lstm 4, lstm 4 last, dense 3"],
        ),
        "gru": (
            Named(
                lambda m, x: m.out(torch.cat(list(m.rnn(x)[1][-2:]), 1)),
                rnn=nn.GRU(c, 3, 2, batch_first=True, bidirectional=True),
                out=nn.Linear(6, 2),
            ),
            ["gru 3 both, gru 3 both last, dense 2"],
        ),
        "symbols": (
            Named(
                lambda m, x: m.rnn(m.embed(x[..., 0].long()))[0][:, -1],
                embed=nn.Embedding(7, 3),
                rnn=nn.RNN(3, 2, batch_first=True),
            ),
            ["embedding 7 3, elman 2 last"],
        ),
        "image": (
            Named(
                lambda m, x: m.net(x[:, None]),
                net=nn.Sequential(
                    nn.Conv2d(1, 4, 3, padding=1),
                    nn.BatchNorm2d(4),
                    nn.PReLU(4),
                    nn.Conv2d(4, 4, (3, 2), groups=4),
                    nn.MaxPool2d((2, 1)),
                    nn.Flatten(),
                    nn.Linear(60, 2),
                ),
            ),
            [
                "reshape 0 0 1, conv2d 4 3 same, batchnorm, prelu 4, conv2d 4 3x2 valid groups=4, "
                "maxpool2d 2x1, flatten, dense 2",
                *("--steps", "12", "--inputs", "4"),
            ],
        ),
        "gated": (
            Named(
                gated,
                conv1=nn.Conv1d(c, c, 3, padding=1, groups=2),
                conv2=nn.Conv1d(c, c, 3, padding=1, groups=2),
                up=nn.ConvTranspose1d(c, 2, 4, 2, 1),
            ),
            [
                "residual(multiply(conv 4 3 same groups=2, tanh | conv 4 3 same groups=2, silu)), "
                "convtranspose 2 4 2 same, elu, globalavg"
            ],
        ),
    }


def main() -> None:
    torch.manual_seed(0)
    arrays, metadata = {}, {}
    for name, (model, flags) in cases().items():
        x = torch.randn((BATCH, CHANNELS) if name.startswith("mlp") else (BATCH, TIME, CHANNELS))
        if name == "symbols":
            x = torch.randint(7, (BATCH, TIME, 1)).float()
        for parameter in model.parameters():
            nn.init.uniform_(parameter, -1, 1)
        model(x)  # Gives batch norm running averages.
        arrays |= {f"{name}.weights.{key}": value for key, value in model.state_dict().items()}
        arrays |= {f"{name}.x": x, f"{name}.y": model.eval()(x).detach().contiguous()}
        metadata[name] = json.dumps(["--layers", *flags])
    save_file(arrays, Path(__file__).parents[1] / "fixtures/state_dicts.safetensors", metadata)


if __name__ == "__main__":
    main()
