"""The workloads in PyTorch, and through its export in ONNX Runtime."""

import tempfile
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import nn
from workloads import CONVS, LR, MLPS, MORE, Step

torch.set_flush_denormal(True)
use_onednn = torch._C._set_mkldnn_enabled


def more_models(name: str) -> tuple[Any, Callable[[], Any], Any]:
    def mlp(*sizes: int) -> Any:
        layers = [f for i, o in pairwise(sizes) for f in (nn.Linear(i, o), nn.ReLU())]
        return nn.Sequential(*layers[:-1])

    m: Any
    if name == "recipe_deepbach":
        sides, now = (torch.rand(2, 16, 128, 170) < 7 / 170).float(), torch.rand(128, 170) < 7 / 170
        stacks = [nn.Sequential(nn.Linear(170, 200), nn.LSTM(200, 200, 2)) for _ in sides]
        m = nn.ModuleList([*stacks, mlp(170, 200, 200), mlp(600, 200, 55)])

        def deepbach() -> Any:
            parts = [stack(side)[0][-1] for stack, side in zip(stacks, sides)]
            return m[3](torch.cat([*parts, m[2](now.float()).relu()], 1))

        return m, deepbach, torch.randint(55, (128,))
    if name == "mel_cnn":
        m = nn.Sequential()
        for i, o in pairwise([1, 32, 64, 128]):
            pool = nn.MaxPool2d(2) if o < 128 else nn.AdaptiveAvgPool2d(1)
            m.extend([nn.Conv2d(i, o, 3, padding=1), nn.BatchNorm2d(o), nn.ReLU(True), pool])
        m.extend([nn.Flatten(), nn.Linear(128, 10)]).to(memory_format=torch.channels_last)
        x = torch.rand(16, 1, 128, 64).to(memory_format=torch.channels_last)
        return m, partial(m, x), torch.randint(10, (16,))

    chorale = name == "recipe_chorale"
    symbols, facts = (5458, (512, 158)) if chorale else (1469, (2048, 48))
    embed, ids = nn.EmbeddingBag(symbols, 192, mode="sum"), torch.randint(symbols, facts)
    blocks = [nn.Sequential(nn.LayerNorm(192), *mlp(192, 384, 192)) for _ in range(2)]
    norm = nn.LayerNorm(192)
    if chorale:
        for block in blocks:
            block.insert(3, nn.Dropout(0.1))
        head = nn.Sequential(norm, nn.Linear(192, 130))

        def residual() -> Any:
            x = embed(ids)
            for block in blocks:
                x = x + block(x)
            return head(x)

        return nn.ModuleList([embed, *blocks, head]), residual, torch.randint(130, (512,))
    cells = [nn.Sequential(nn.LayerNorm(192), nn.GRU(192, 192)) for _ in blocks]
    numbers, roles = nn.Linear(192, 388), nn.Linear(192, 584)
    to, source = torch.randint(388, (2048, 128)), torch.randint(584, (2048, 128))

    def pianist() -> Any:
        x = embed(ids).view(128, 16, 192)
        for cell, block in zip(cells, blocks):
            x = x + cell(x)[0]
            x = x + block(x)
        x = norm(x).flatten(0, 1)
        return numbers(x).scatter_add(1, to, roles(x).gather(1, source))

    m = nn.ModuleList([embed, *cells, *blocks, norm, numbers, roles])
    return m, pianist, torch.randint(388, (2048,))


def torch_model(name: str, batch: int = 32) -> tuple[Any, Callable[[], Any], Any]:
    """Return the module that owns the weights, a forward pass on fixed data, and its target."""

    def normed(layer: Any, n: int) -> list[Any]:
        return [layer, nn.ReLU(), nn.BatchNorm1d(n)]

    if name in MLPS:
        batch, h, o = MLPS[name]
        m: Any = nn.Sequential(nn.Linear(768, h), nn.Sigmoid(), nn.Linear(h, o), nn.Sigmoid())
        return m, partial(m, torch.randn(batch, 768)), torch.rand(batch, o)
    if name == "elman":
        m, x = nn.ModuleList([nn.RNN(70, 50), nn.Linear(50, 2)]), torch.randn(900, 50, 70)
        return m, lambda: m[1](m[0](x)[0]).sigmoid(), torch.rand(900, 50, 2)
    if name == "composer_lstm":
        head = nn.Sequential(nn.BatchNorm1d(5), nn.Dropout(0.3), nn.Linear(5, 4))
        m, x = (
            nn.ModuleList([nn.LSTM(26, 15), nn.BatchNorm1d(15), nn.LSTM(15, 5), head]),
            torch.randn(5, 32, 26),
        )
        return (
            m,
            lambda: head(m[2](m[1](m[0](x)[0].flatten(0, 1)).view(5, 32, 15))[0][-1]),
            torch.randint(4, (32,)),
        )
    if name == "composer_cnn":
        m = nn.Sequential()
        for j, (i, o, _) in enumerate(CONVS):
            m.extend(normed(nn.Conv1d(i, o, 3, padding=1), o))
            if j % 2:
                m.extend([nn.MaxPool1d(2) if j < 5 else nn.AdaptiveAvgPool1d(1), nn.Dropout(0.3)])
        m.extend(
            [
                nn.Flatten(),
                *normed(nn.Linear(256, 128), 128),
                nn.Dropout(0.3),
                *normed(nn.Linear(128, 64), 64),
                nn.Dropout(0.3),
                nn.Linear(64, 4),
            ]
        )
        return m, partial(m, torch.randn(batch, 1, 26)), torch.randint(4, (batch,))
    if name == "deepbach":  # Dense one-hot input: the only form oneDNN's fused LSTM takes.
        left, right = (
            nn.functional.one_hot(torch.randint(55, (2, 16, 128, 4)), 55).flatten(3).float()
        )
        x = nn.functional.one_hot(torch.randint(55, (128, 3)), 55).flatten(1).float()
        centre = nn.Sequential(nn.Linear(165, 200), nn.ReLU(), nn.Linear(200, 200), nn.ReLU())
        head = nn.Sequential(nn.Linear(600, 200), nn.ReLU(), nn.Linear(200, 55))
        m = nn.ModuleList([nn.LSTM(220, 200, 2), nn.LSTM(220, 200, 2), centre, head])
        y = torch.randint(55, (128,))
        return m, lambda: head(torch.cat([m[0](left)[0][-1], centre(x), m[1](right)[0][-1]], 1)), y
    if name in MORE:
        return more_models(name)
    y, embed, out = torch.randint(388, (4096,)), nn.Embedding(388, 256), nn.Linear(256, 388)
    if name == "pianist_gru":
        m, x = nn.ModuleList([embed, nn.GRU(256, 256, 2), out]), torch.randint(388, (256, 16))
        return m, lambda: out(m[1](embed(x))[0]).flatten(0, 1), y
    layer = nn.TransformerEncoderLayer(256, 4, 1024, 0.0, batch_first=True, norm_first=True)
    body = nn.TransformerEncoder(layer, 4, nn.LayerNorm(256), enable_nested_tensor=False)
    m, x = nn.ModuleList([embed, nn.Embedding(256, 256), body, out]), torch.randint(388, (16, 256))
    mask = nn.Transformer.generate_square_subsequent_mask(256)
    return m, lambda: out(body(embed(x) + m[1].weight, mask, is_causal=True)).flatten(0, 1), y


def train(name: str, peer: str) -> Step:
    """The words of `peer` pick the form: `native` is without oneDNN, `compile` and `bf16`."""
    torch.manual_seed(0)
    model, forward, y = torch_model(name)
    regress = y.is_floating_point()
    criterion = nn.MSELoss() if regress else nn.CrossEntropyLoss()
    optimiser = (partial(torch.optim.SGD, momentum=0.9) if regress else torch.optim.Adam)(
        model.parameters(), LR, fused=True
    )

    def loss() -> Any:
        with torch.autocast("cpu", torch.bfloat16, enabled="bf16" in peer):
            return criterion(forward(), y)

    torch.compiler.config.recompile_limit = 64  # Past it, `loss` would run as it is.
    run = torch.compile(loss, dynamic=False) if "compile" in peer else loss

    def step() -> None:
        use_onednn("native" not in peer)
        optimiser.zero_grad()
        run().backward()
        optimiser.step()

    return step


def infer(name: str, peer: str) -> Step:
    """One sample, or one streaming step with the state passed in and out."""
    if name.startswith("lstm"):

        class Stream(torch.nn.ModuleList):
            def forward(self, x: Any, h: Any, c: Any) -> Any:
                y, (h, c) = self[0](x, (h, c))
                return self[1](y), h, c

        n, h, depth = (70, 50, 1) if name == "lstm50" else (220, 200, 2)
        model: Any = Stream(
            [
                torch.nn.LSTM(n, h, depth),
                torch.nn.Linear(h, 2) if depth == 1 else torch.nn.Identity(),
            ]
        )
        inputs: Any = (torch.randn(1, 1, n), torch.rand(depth, 1, h), torch.rand(depth, 1, h))
    else:
        model = torch_model(name)[0]
        inputs = (torch.randn((1, 768) if name in MLPS else (1, 1, 26)),)
    model.eval().requires_grad_(False)
    if peer == "torch-bf16":
        model, inputs = model.bfloat16(), [x.bfloat16() for x in inputs]
    if peer.startswith("torch"):
        # oneDNN would pack an LSTM's weights again on every call.
        return lambda: (use_onednn(not name.startswith("lstm")), model(*inputs))
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.log_severity_level = 3
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/model.onnx"
        torch.onnx.export(model, inputs, path, dynamo=False)
        if peer == "onnxruntime-int8":
            from onnxruntime import quantization

            # Its integer convolution is slower than the float one.
            quantization.quantize_dynamic(path, path, ["MatMul", "Gemm", "LSTM"])
        session = ort.InferenceSession(path, options, ["CPUExecutionProvider"])
    binding = session.io_binding()
    for arg, value in zip(session.get_inputs(), inputs):
        binding.bind_cpu_input(arg.name, value.numpy())
    for arg in session.get_outputs():
        binding.bind_output(arg.name)
    return lambda: (inputs, session.run_with_iobinding(binding))  # The binding borrows `inputs`.
