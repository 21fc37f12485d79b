"""Networks of many kinds, through both of PyTorch's ONNX exporters, give PyTorch's outputs.

    python tests/oracles/onnx_exports.py FOLDER

It needs torch, onnx, onnxscript and safetensors. Files that FOLDER already has are not exported
again. They are laid out as bench/peers/onnx_models.py takes them.
"""

import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F


class Net(nn.Module):
    """A forward function, and the modules that it uses."""

    def __init__(self, function: Any, **modules: nn.Module) -> None:
        super().__init__()
        self.function = function
        for name, module in modules.items():
            self.add_module(name, module)

    def forward(self, x: Tensor) -> Any:
        return self.function(self, x)


def residual(*layers: nn.Module) -> Net:
    return Net(lambda m, x: x + m.f(x), f=nn.Sequential(*layers))


def block(a: int, b: int, **options: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(a, b, 3, padding=1, **options), nn.BatchNorm2d(b), nn.ReLU())


def gated(channels: int, dilation: int) -> Net:
    def forward(m: Net, x: Tensor) -> Tensor:
        a, b = m.conv(F.pad(x, (2 * dilation, 0))).chunk(2, 1)
        return x + m.mix(torch.tanh(a) * torch.sigmoid(b))

    conv = nn.Conv1d(channels, 2 * channels, 3, dilation=dilation)
    return Net(forward, conv=conv, mix=nn.Conv1d(channels, channels, 1))


def separable(a: int, b: int, stride: int) -> nn.Module:
    depthwise = nn.Conv2d(a, a, 3, stride, 1, groups=a)
    return nn.Sequential(
        depthwise, nn.BatchNorm2d(a), nn.ReLU6(), nn.Conv2d(a, b, 1), nn.Hardswish()
    )


def u_shaped(m: Net, x: Tensor) -> Tensor:
    a = m.first(x)
    b = m.second(F.max_pool2d(a, 2))
    c = m.third(F.avg_pool2d(b, 2))
    b = m.fourth(torch.cat([m.up(c), b], 1))
    b = F.interpolate(b, scale_factor=2.0, mode="bilinear")
    return x * torch.sigmoid(m.last(torch.cat([b, a], 1)))


def recurrent(m: Net, x: Tensor) -> tuple[Tensor, ...]:
    y, (h, c) = m.lstm(x)
    y, _ = m.gru(y)
    return m.out(y).log_softmax(-1), h, c


def spectral(m: Net, x: Tensor) -> Tensor:
    window = torch.hann_window(400)
    z = torch.stft(x, 400, 160, window=window, return_complex=False)
    power = z[..., 0] ** 2 + z[..., 1] ** 2
    return m.net(torch.log(m.mel.weight.abs() @ power + 1e-3)).mean(-1).softmax(1)


def causal_attention(m: Net, tokens: Tensor) -> Tensor:
    x = m.embedding(tokens)
    q, k, v = m.qkv(m.norm(x)).view(2, 24, 3, 4, 8).permute(2, 0, 3, 1, 4)
    y = F.scaled_dot_product_attention(q, k, v, is_causal=True)
    return m.out(F.gelu(x + y.transpose(1, 2).flatten(2), approximate="tanh"))


def networks() -> dict[str, tuple[nn.Module, Tensor]]:
    snake = Net(lambda m, x: x + torch.sin(1.5 * x) ** 2 / 1.5)
    excite = Net(
        lambda m, x: x * m.f(x.mean((2, 3), keepdim=True)).sigmoid(), f=nn.Conv2d(64, 64, 1)
    )
    encoder = nn.TransformerEncoderLayer(128, 4, 512, activation="gelu", batch_first=True)
    return {
        "residual": (
            nn.Sequential(
                block(1, 32, stride=2),
                nn.MaxPool2d(3, 2, 1),
                residual(block(32, 32), block(32, 32)),
                block(32, 64, stride=2),
                residual(block(64, 64), block(64, 64, groups=4)),
                nn.AdaptiveAvgPool2d(1),
                nn.Flatten(),
                nn.Linear(64, 10),
            ),
            torch.randn(1, 1, 96, 173),
        ),
        "gated": (
            nn.Sequential(
                nn.Conv1d(1, 12, 1), *(gated(12, 2**n) for n in range(8)), nn.Conv1d(12, 1, 1)
            ),
            torch.randn(1, 1, 4096),
        ),
        "separable": (
            nn.Sequential(
                block(1, 32, stride=2),
                separable(32, 64, 1),
                excite,
                separable(64, 128, 2),
                separable(128, 128, 1),
                nn.AdaptiveAvgPool2d(1),
                nn.Flatten(),
                nn.Linear(128, 12),
            ),
            torch.randn(1, 1, 64, 96),
        ),
        "u_shaped": (
            Net(
                u_shaped,
                first=block(2, 16),
                second=block(16, 32),
                third=block(32, 64),
                up=nn.ConvTranspose2d(64, 32, 5, 2, 2, output_padding=1),
                fourth=block(64, 16),
                last=nn.Conv2d(32, 2, 3, padding=1),
            ),
            torch.randn(1, 2, 128, 64),
        ),
        "recurrent": (
            Net(
                recurrent,
                lstm=nn.LSTM(40, 64, 2, batch_first=True, bidirectional=True),
                gru=nn.GRU(128, 50, batch_first=True),
                out=nn.Linear(50, 7),
            ),
            torch.randn(2, 30, 40),
        ),
        "transformer": (nn.TransformerEncoder(encoder, 2), torch.randn(1, 100, 128)),
        "codec": (
            nn.Sequential(
                nn.Conv1d(1, 32, 7, padding=3, padding_mode="reflect"),
                snake,
                nn.Conv1d(32, 64, 8, 4, 2),
                nn.GroupNorm(4, 64),
                nn.GLU(1),
                nn.InstanceNorm1d(32, affine=True),
                nn.PReLU(32),
                nn.ConvTranspose1d(32, 16, 8, 4, 2),
                nn.ELU(),
                nn.Upsample(scale_factor=2),
                nn.SiLU(),
                nn.Conv1d(16, 1, 7, padding=3),
            ),
            torch.randn(1, 1, 4000),
        ),
        "spectral": (
            Net(spectral, mel=nn.Linear(201, 40), net=nn.Conv1d(40, 9, 3)),
            torch.randn(1, 16000),
        ),
        "tokens": (
            Net(
                causal_attention,
                embedding=nn.Embedding(90, 32),
                norm=nn.LayerNorm(32),
                qkv=nn.Linear(32, 96),
                out=nn.Linear(32, 90),
            ),
            torch.randint(90, (2, 24)),
        ),
    }


def export(network: nn.Module, x: Tensor, path: Path, dynamo: bool) -> None:
    with torch.no_grad():
        network.train()(x)  # So that batch norms have statistics of their own.
    outputs = network.eval()(x)
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    named = {f"y{n}": y.detach().contiguous().numpy() for n, y in enumerate(outputs)}
    save_file({"x": x.numpy()}, path.with_suffix(".input.safetensors"))
    save_file(named, path.with_suffix(".output.safetensors"))
    options = {"verbose": False} if dynamo else {"opset_version": 17, "dynamic_axes": {"x": [0]}}
    torch.onnx.export(
        network, (x,), path, input_names=["x"], output_names=list(named), dynamo=dynamo, **options
    )


def main() -> bool:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.manual_seed(1)
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    failed = False
    for name, (network, x) in networks().items():
        for exporter in ("script", "dynamo"):
            path = folder / f"{name}_{exporter}.onnx"
            if not path.exists():
                export(network, x, path, exporter == "dynamo")
            ours = folder / "ours.safetensors"
            command = ["./neuma", "run", path, path.with_suffix(".input.safetensors"), "-o", ours]
            error = np.inf
            if subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode == 0:
                found = load_file(ours)
                expected = load_file(path.with_suffix(".output.safetensors"))
                error = np.max(
                    [np.abs(found[k] - y).max() / np.ptp(y) for k, y in expected.items()]
                )
            print(f"{path.stem}: within {error:.1e} of each output's range", flush=True)
            failed |= not error <= 1e-4
    return failed


if __name__ == "__main__":
    sys.exit(main())
