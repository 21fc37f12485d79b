"""The training workloads in JAX."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, nn
from workloads import CONVS, LR, MLPS, Step

jax.config.update("jax_cpu_enable_async_dispatch", False)


def jax_model(name: str, peer: str, w: Callable[..., Any], key: Any) -> Callable[..., Any]:
    """Return forward(x) for the same models as PyTorch's; w(*shape) yields the next weight."""
    keys = (jax.random.fold_in(key, i) for i in range(5))

    def dot(a: Any, b: Any) -> Any:
        if "bf16" not in peer:
            return a @ b
        return jnp.matmul(jnp.bfloat16(a), jnp.bfloat16(b), preferred_element_type=jnp.float32)

    def dense(x: Any, n: int) -> Any:
        return (dot(x.reshape(-1, x.shape[-1]), w(x.shape[-1], n)) + w(n)).reshape(*x.shape[:-1], n)

    def norm(x: Any, axis: Any) -> Any:
        return nn.standardize(x, axis) * (1 + w(x.shape[-1])) + w(x.shape[-1])

    def drop(x: Any, keep: float = 0.7) -> Any:
        return x * jax.random.bernoulli(next(keys), keep, x.shape) / keep

    def symbols(ids: Any, n: int) -> Any:
        if "gather" in peer:
            return w(55 * ids.shape[-1], n)[ids + 55 * jnp.arange(ids.shape[-1])].sum(-2) + w(n)
        return dense(nn.one_hot(ids, 55).reshape(*ids.shape[:-1], -1), n)

    def recur(projected: Any, gates: int) -> Any:  # 1 gate: Elman, 3: GRU, 4: LSTM
        n = projected.shape[-1] // gates
        u, zero = w(n, gates * n), jnp.zeros((projected.shape[1], n))

        def cell(state: Any, x: Any) -> Any:
            h, c = state
            if gates == 1:
                h = jnp.tanh(x + dot(h, u))
            elif gates == 3:
                (xr, xz, xn), (hr, hz, hn) = jnp.split(x, 3, 1), jnp.split(dot(h, u), 3, 1)
                h += nn.sigmoid(xz + hz) * (jnp.tanh(xn + nn.sigmoid(xr + hr) * hn) - h)
            else:
                i, f, g, o = jnp.split(x + dot(h, u), 4, 1)
                c = nn.sigmoid(f) * c + nn.sigmoid(i) * jnp.tanh(g)
                h = nn.sigmoid(o) * jnp.tanh(c)
            return (h, c), h

        return lax.scan(cell, (zero, zero), projected)[1]

    def forward(x: Any) -> Any:
        if name in MLPS:
            return nn.sigmoid(dense(nn.sigmoid(dense(x, MLPS[name][1])), MLPS[name][2]))
        if name == "elman":
            return nn.sigmoid(dense(recur(dense(x, 50), 1), 2))
        if name == "composer_lstm":
            return dense(
                drop(norm(recur(dense(norm(recur(dense(x, 60), 4), (0, 1)), 20), 4)[-1], 0)), 4
            )
        if name == "composer_cnn":
            for j, (_, o, n) in enumerate(CONVS):  # im2col: XLA's CPU matmul beats its convolution.
                x = jnp.pad(x, ((0, 0), (1, 1), (0, 0)))
                x = norm(
                    nn.relu(dense(jnp.concatenate([x[:, t : t + n] for t in range(3)], 2), o)),
                    (0, 1),
                )
                if j % 2:
                    x = drop(jnp.maximum(x[:, : n - 1 : 2], x[:, 1::2]) if j < 5 else x.mean(1))
            return dense(
                drop(norm(nn.relu(dense(drop(norm(nn.relu(dense(x, 128)), 0)), 64)), 0)), 4
            )
        if name == "deepbach":
            sides = [
                recur(dense(recur(symbols(ids, 800), 4), 800), 4)[-1] for ids in (x[:16], x[17:])
            ]
            centre = nn.relu(dense(nn.relu(symbols(x[16, :, :3], 200)), 200))
            return dense(nn.relu(dense(jnp.concatenate([*sides, centre], 1), 200)), 55)
        if name == "recipe_deepbach":
            x = jnp.float32(x < 7)
            sides = [
                recur(dense(recur(dense(dense(side, 200), 800), 4), 800), 4)[-1]
                for side in (x[:16], x[17:])
            ]
            centre = nn.relu(dense(nn.relu(dense(x[16], 200)), 200))
            return dense(nn.relu(dense(jnp.concatenate([*sides, centre], 1), 200)), 55)
        if name == "recipe_chorale":
            x = w(5458, 192)[x].sum(-2)
            for _ in range(2):
                x += dense(drop(nn.relu(dense(norm(x, -1), 384)), 0.9), 192)
            return dense(norm(x, -1), 130)
        if name == "recipe_pianist":
            to, source = x[..., 48:176] % 388, x[..., 176:] % 584
            x = w(1469, 192)[x[..., :48]].sum(-2)
            for _ in range(2):
                x += recur(dense(norm(x, -1), 576), 3)
                x += dense(nn.relu(dense(norm(x, -1), 384)), 192)
            x = norm(x, -1)
            scatter = jax.vmap(jax.vmap(lambda y, roles, i, k: y.at[i].add(roles[k])))
            return scatter(dense(x, 388), dense(x, 584), to, source)
        if name == "mel_cnn":
            for n in 32, 64, 128:
                taps, bias = w(9 * x.shape[-1], n).reshape(3, 3, -1, n), w(n)
                if "bf16" in peer:
                    x, taps = jnp.bfloat16(x), jnp.bfloat16(taps)
                layouts = ("NHWC", "HWIO", "NHWC")
                x = lax.conv_general_dilated(x, taps, (1, 1), "SAME", dimension_numbers=layouts)
                x = nn.relu(norm(x + bias, (0, 1, 2)))
                if n < 128:
                    x = x.reshape(16, x.shape[1] // 2, 2, -1, 2, n).max((2, 4))
            return dense(x.mean((1, 2)), 10)
        if name == "pianist_gru":
            return dense(recur(dense(recur(dense(w(388, 256)[x], 768), 3), 768), 3), 388)
        x = w(388, 256)[x] + w(256, 256)
        for _ in range(4):
            q, k, v = dense(norm(x, -1), 768).reshape(16, 256, 3, 4, 64).transpose(2, 0, 3, 1, 4)
            scores = nn.softmax(dot(q, k.mT) / 8 + jnp.triu(jnp.full((256, 256), -1e9), 1))
            x += dense(dot(scores, v).swapaxes(1, 2).reshape(x.shape), 256)
            x += dense(nn.relu(dense(norm(x, -1), 1024)), 256)
        return dense(norm(x, -1), 388)

    return forward


def train(name: str, peer: str) -> Step:
    """The words of `peer` pick the form: `gather` for one-hot inputs, and `bf16`."""
    rng, key, params = np.random.default_rng(0), jax.random.key(0), []
    shape = (
        (MLPS[name][0], 768)
        if name in MLPS
        else {
            "elman": (900, 50, 70),
            "composer_lstm": (5, 32, 26),
            "composer_cnn": (32, 26, 1),
            "deepbach": (33, 128, 4),
            "pianist_gru": (256, 16),
            "pianist_transformer": (16, 256),
            "recipe_deepbach": (33, 128, 170),
            "recipe_chorale": (512, 158),
            "recipe_pianist": (128, 16, 48 + 2 * 128),
            "mel_cnn": (16, 128, 64, 1),
        }[name]
    )
    vocabulary = {
        "deepbach": 55,
        "pianist_gru": 388,
        "pianist_transformer": 388,
        "recipe_deepbach": 170,
        "recipe_chorale": 5458,
        "recipe_pianist": 1469,
    }.get(name)
    x = jnp.array(rng.integers(vocabulary, size=shape) if vocabulary else rng.normal(size=shape))
    regress, model = name in MLPS or name == "elman", partial(jax_model, name, peer)

    def create(*shape: int) -> Any:
        params.append(np.float32(rng.uniform(-1, 1, shape) / math.sqrt(shape[0])))
        return jnp.array(params[-1])

    out = jax.eval_shape(model(create, key), x).shape
    y = jnp.array(rng.random(out) if regress else rng.integers(out[-1], size=(*out[:-1], 1)))

    def loss(p: list[Any], t: Any, x: Any, y: Any) -> Any:
        weights = iter(p)
        z = model(lambda *_: next(weights), jax.random.fold_in(key, t))(x)
        return (
            ((z - y) ** 2).mean()
            if regress
            else -jnp.take_along_axis(jax.nn.log_softmax(z), y, -1).mean()
        )

    @partial(jax.jit, donate_argnums=(0, 1, 2, 3))
    def update(p: Any, m: Any, v: Any, t: Any, x: Any, y: Any) -> Any:
        g, each = jax.grad(loss)(p, t, x, y), jax.tree.map
        if regress:
            m = each(lambda m, g: 0.9 * m + g, m, g)
            return each(lambda p, m: p - LR * m, p, m), m, v, t
        m, v = (
            each(lambda m, g: 0.9 * m + 0.1 * g, m, g),
            each(lambda v, g: 0.999 * v + 0.001 * g * g, v, g),
        )
        rate = LR * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
        return each(lambda p, m, v: p - rate * m / (jnp.sqrt(v) + 1e-8), p, m, v), m, v, t + 1

    state = [
        [jnp.array(p) for p in params],
        [jnp.zeros_like(p) for p in params],
        [] if regress else [jnp.zeros_like(p) for p in params],
        jnp.int32(1),
    ]

    def step() -> None:
        state[:] = update(*state, x, y)
        state[0][0].block_until_ready()

    return step
