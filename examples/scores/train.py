"""Trains moons.safetensors, a denoiser for two interlocking half circles, in about a minute.

It needs numpy and safetensors. It also writes moons.check.json: the scores that this forward pass
gives at some points, which the tests hold langevin to.
"""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

Array = NDArray[np.floating]

WIDTHS = [3, 64, 64, 64, 2]
SIGMA_DATA, SIGMA_MIN, SIGMA_MAX = 0.7, 0.01, 20.0
STEPS, BATCH = 40_000, 512


def moons(rng: np.random.Generator, count: int) -> Array:
    angle, side = rng.uniform(0, np.pi, count), rng.choice([-1, 1], (count, 1))
    arc = np.stack([np.cos(angle) - 0.5, np.sin(angle) - 0.25], axis=1)
    return side * arc + 0.07 * rng.standard_normal((count, 2))


def levels(rng: np.random.Generator, count: int) -> Array:
    return np.exp(rng.uniform(np.log(SIGMA_MIN), np.log(SIGMA_MAX), (count, 1)))


def forward(weights: list[Array], x: Array, sigma: Array) -> tuple[Array, list[Array], list[Array]]:
    """The network's output, each layer's input, and the slope of each activation."""
    value = np.hstack([x / np.hypot(sigma, SIGMA_DATA), np.log(sigma) / 4]).astype(weights[0].dtype)
    inputs: list[Array] = []
    slopes: list[Array] = []
    for weight, bias in zip(weights[::2], weights[1::2], strict=True):
        inputs.append(value)
        linear = value @ weight.T + bias
        gate = 0.5 + 0.5 * np.tanh(linear / 2)
        value = linear * gate
        slopes.append(gate + value * (1 - gate))
    return linear, inputs, slopes


def mixing(sigma: Array) -> tuple[Array, Array]:
    """The denoised point is the first times x, plus the second times the output."""
    width = np.hypot(sigma, SIGMA_DATA)
    return (SIGMA_DATA / width) ** 2, sigma * SIGMA_DATA / width


def gradients(weights: list[Array], rng: np.random.Generator) -> list[Array]:
    clean, sigma = moons(rng, BATCH), levels(rng, BATCH)
    noisy = clean + sigma * rng.standard_normal(clean.shape)
    (output, inputs, slopes), (skip, out) = forward(weights, noisy, sigma), mixing(sigma)
    back: Array = ((output - (clean - skip * noisy) / out) / BATCH).astype(np.float32)
    found: list[Array] = []
    for layer in reversed(range(len(inputs))):
        found = [back.T @ inputs[layer], back.sum(axis=0), *found]
        if layer:
            back = back @ weights[2 * layer] * slopes[layer - 1]
    return found


def train(rng: np.random.Generator) -> list[Array]:
    """Adam, with a rate that falls to nothing."""
    weights: list[Array] = []
    for inputs, outputs in pairwise(WIDTHS):
        weights.append(rng.normal(0, np.sqrt(2 / inputs), (outputs, inputs)).astype(np.float32))
        weights.append(np.zeros(outputs, np.float32))
    means, squares = [0 * each for each in weights], [0 * each for each in weights]
    for step in range(1, STEPS + 1):
        rate = 5e-3 * min(step / 200, 1 - step / STEPS)
        for i, gradient in enumerate(gradients(weights, rng)):
            means[i] += 0.1 * (gradient - means[i])
            squares[i] += 0.01 * (gradient**2 - squares[i])
            weights[i] -= rate * means[i] / (np.sqrt(squares[i]) + 1e-8)
    return weights


def main() -> None:
    rng, folder = np.random.default_rng(1), Path(__file__).parent
    weights = train(rng)
    tensors = {f"{i // 2}.{('weight', 'bias')[i % 2]}": each for i, each in enumerate(weights)}
    numbers = {"sigma_data": SIGMA_DATA, "sigma_min": SIGMA_MIN, "sigma_max": SIGMA_MAX}
    metadata = {"activation": "silu", "output": "denoiser"} | {
        k: str(v) for k, v in numbers.items()
    }
    save_file(tensors, folder / "moons.safetensors", metadata)

    sigma = levels(rng, 24)
    x = moons(rng, 24) + sigma * rng.standard_normal((24, 2))
    output = forward([each.astype(np.float64) for each in weights], x, sigma)[0]
    skip, out = mixing(sigma)
    score = (skip * x + out * output - x) / sigma**2
    check = {"x": x.tolist(), "sigma": sigma[:, 0].tolist(), "score": score.tolist()}
    (folder / "moons.check.json").write_text(json.dumps(check) + "\n")


if __name__ == "__main__":
    main()
