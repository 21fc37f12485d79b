"""Captures an amplifier in PyTorch, for so many CPU-minutes on one thread, to set beside `effect`.

    python bench/peers/effect.py wavenet_a1_standard.nam clean.wav processed.wav [MINUTES]

It first writes processed.wav: clean.wav, played through the model. A new network of that shape then
learns the first four fifths, with the defaults of Neural Amp Modeler's trainer: Adam at 0.004, times
0.993 after each epoch, on the squared error of 16 windows of 8,192 samples. That trainer's spectral
term is left out, since it costs time and does not aim at the ESR. The result is the best epoch's ESR
on the last fifth. Only the training steps count towards the time.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import soundfile
import torch
from torch import Tensor, nn

BATCH, WINDOW, RATE, DECAY = 16, 8192, 0.004, 0.993


class Layer(nn.Module):
    def __init__(self, channels: int, width: int, dilation: int) -> None:
        super().__init__()
        self.taps = nn.Conv1d(channels, channels, width, dilation=dilation)
        self.condition = nn.Conv1d(1, channels, 1, bias=False)
        self.mix = nn.Conv1d(channels, channels, 1)


class Array(nn.Module):
    """Its parameters come in the order of the file's weights."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        channels, width = config["channels"], config["kernel_size"]
        self.first = nn.Conv1d(config["input_size"], channels, 1, bias=False)
        self.layers = nn.ModuleList(Layer(channels, width, d) for d in config["dilations"])
        self.head = nn.Conv1d(channels, config["head_size"], 1, bias=config["head_bias"])
        self.reach = (width - 1) * sum(config["dilations"])

    def forward(
        self, x: Tensor, sound: Tensor, skips: Tensor, length: int
    ) -> tuple[Tensor, Tensor]:
        x = self.first(x)
        for layer in self.layers:
            z = layer.taps(x)
            z = torch.tanh(z + layer.condition(sound[..., -z.shape[-1] :]))
            skips = skips + z[..., -length:]
            x = x[..., -z.shape[-1] :] + layer.mix(z)
        return x, self.head(skips)


class WaveNet(nn.Module):
    """From [batch, reach + n] samples to [batch, n]."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self.arrays = nn.ModuleList(Array(each) for each in config["layers"])
        self.reach: int = sum(each.reach for each in self.arrays)
        self.scale: float = config["head_scale"]

    def forward(self, samples: Tensor) -> Tensor:
        x = sound = samples[:, None]
        skips = torch.zeros(())
        for array in self.arrays:
            x, skips = array(x, sound, skips, samples.shape[1] - self.reach)
        return self.scale * skips[:, 0]


@torch.no_grad()
def play(network: WaveNet, samples: Tensor) -> Tensor:
    starts = range(0, len(samples) - network.reach, 1 << 15)
    return torch.cat([network(samples[None, n : n + (1 << 15) + network.reach])[0] for n in starts])


def capture(network: WaveNet, x: Tensor, y: Tensor, seconds: float) -> float:
    """x has `network.reach` samples of silence before those that y has."""
    split = len(y) - len(y) // 5
    inputs = x[: split + network.reach].unfold(0, WINDOW + network.reach, WINDOW)
    targets = y[:split].unfold(0, WINDOW, WINDOW)
    optimizer = torch.optim.Adam(network.parameters(), RATE)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, DECAY)
    spent, steps, best = 0.0, 0, float("inf")
    while spent < seconds:
        start = time.process_time()
        for chosen in torch.randperm(len(targets)).unfold(0, BATCH, BATCH):
            optimizer.zero_grad()
            nn.functional.mse_loss(network(inputs[chosen]), targets[chosen]).backward()
            optimizer.step()
            steps += 1
        schedule.step()
        spent += time.process_time() - start
        error = play(network, x[split:]) - y[split:]
        esr = float(error.square().sum() / y[split:].square().sum())
        best = min(best, esr)
        print(f"{spent:6.1f} s  {steps:5} steps  ESR {esr:.5f}  best {best:.5f}", flush=True)
    return best


def main() -> None:
    model, clean, processed, *minutes = sys.argv[1:]
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    file = json.loads(Path(model).read_text())
    amplifier = WaveNet(file["config"])
    nn.utils.vector_to_parameters(torch.tensor(file["weights"][:-1]), amplifier.parameters())
    samples, rate = soundfile.read(clean, dtype="float32")
    x = nn.functional.pad(torch.from_numpy(samples), (amplifier.reach, 0))
    y = play(amplifier, x)
    soundfile.write(processed, y.numpy(), rate, "FLOAT")
    best = capture(WaveNet(file["config"]), x, y, 60 * float(minutes[0] if minutes else 10))
    print(f"held-out ESR {best:.5f}")


if __name__ == "__main__":
    main()
