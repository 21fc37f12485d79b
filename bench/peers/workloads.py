"""The sizes of the workloads, and their FLOPs. bench/networks_bench.cpp has our side.

FLOPs count only the matrix products that a model needs: none for one-hot inputs, for the gradients of
inputs or for masked attention.
"""

from collections.abc import Callable

Step = Callable[[], object]
LR = 1e-4
MLPS = {"genre_mlp": (32, 300, 1), "genre_mlp_b1": (1, 300, 1), "genre_mlp5": (32, 350, 5)}
CONVS = [(1, 64, 26), (64, 64, 26), (64, 128, 13), (128, 128, 13), (128, 256, 6), (256, 256, 6)]
CNN_MACS = sum(3 * i * o * n for i, o, n in CONVS) + 256 * 128 + 128 * 64 + 64 * 4
TRAIN = {name: b * h * (4 * 768 + 6 * o) for name, (b, h, o) in MLPS.items()} | {
    "elman": 900 * 50 * 50 * (4 * 70 + 6 * 52),
    "composer_lstm": 32 * 6 * (5 * (41 * 60 + 20 * 20) + 20),
    "composer_cnn": 32 * 6 * CNN_MACS,
    "deepbach": 128 * 6 * (2 * 16 * 600 * 800 + 200 * (200 + 600 + 55)),
    "pianist_gru": 4096 * 6 * 256 * (4 * 768 + 388),
    "pianist_transformer": 4096 * 6 * 256 * (4 * (12 * 256 + 257) + 388),
}
# The recipes' default graphs and batches, and a 2-D CNN on mel frames.
MORE = {
    "recipe_deepbach": 128 * (32 * 6 * 800 * 800 + 6 * 200 * (200 + 600 + 55)),
    "recipe_chorale": 512 * 6 * 192 * (4 * 384 + 130),
    "recipe_pianist": 2048 * 6 * 192 * (4 * 576 + 4 * 384 + 388 + 584),
    "mel_cnn": 16 * 9 * (4 * 8192 * 32 + 6 * 2048 * 32 * 64 + 6 * 512 * 64 * 128),
}
INFER = {
    "genre_mlp": 2 * 769 * 300,
    "composer_cnn": 2 * CNN_MACS,
    "lstm50": 2 * (120 * 200 + 100),
    "lstm2x200": 2 * (420 + 400) * 800,
}
GEMMS = [
    (32, 300, 768),
    (768, 300, 32),
    (50, 50, 50),
    (45000, 50, 70),
    (192, 256, 768),
    (128, 800, 200),
    (16, 768, 256),
    (4096, 1024, 256),
    (1024, 1024, 1024),
]  # m, n, k
