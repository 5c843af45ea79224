"""Record ArviZ's summaries of the test cases in arviz.json, beside this script.

The draws come from a recurrence that chains.rs repeats bit for bit, so only the recipes and the
expected numbers are stored. Run with NumPy and ArviZ 0.23 installed.
"""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# ArviZ has no type annotations.
arviz = import_module("arviz")

SHAPES: dict[str, Callable[[float, int], float]] = {
    "plain": lambda x, _: x,
    "integer": lambda x, _: float(math.floor(3 * x)),
    "binary": lambda x, _: float(x > 0),
    "rare": lambda x, _: float(x > 0.9),
    "narrow": lambda x, _: 1e9 + x,
    "heavy": lambda x, _: 1 / (x * x * x),
    "clustered": lambda x, _: math.floor(2 * x) + 1e-10 * x,
    "shifted": lambda x, chain: x + chain,
    "scaled": lambda x, chain: x * (1 + chain),
    "infinite": lambda x, _: math.inf if x > 1.2 else x,
    "unbounded": lambda x, _: x * math.inf if abs(x) > 1.2 else x,
    "nan": lambda x, _: math.nan if x > 1.2 else x,
}


@dataclass
class Recipe:
    """Autoregressive chains that sometimes stay put, seen through one of SHAPES."""

    chains: int
    draws: int
    correlation: float = 0.5
    acceptance: float = 0.6
    shape: str = "plain"

    def generate(self) -> NDArray[np.float64]:
        """Return the draws, laid out [chain][draw]."""
        state = 1

        def uniform() -> float:
            nonlocal state
            state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
            return (state >> 11) / 2**53

        def noise() -> float:
            return uniform() + uniform() + uniform() - 1.5

        values = np.empty((self.chains, self.draws))
        for chain in range(self.chains):
            x = noise()
            for draw in range(self.draws):
                if uniform() < self.acceptance:
                    x = self.correlation * x + noise()
                values[chain, draw] = SHAPES[self.shape](x, chain)
        return values


RECIPES = [
    *(Recipe(4, draws, shape=shape) for shape in SHAPES for draws in (200, 301)),
    *(Recipe(3, draws, acceptance=1) for draws in range(1, 14)),
    *(Recipe(1, draws) for draws in (1, 3, 4, 500, 501)),
    Recipe(64, 1000),
    Recipe(1000, 9),
    Recipe(4, 500, correlation=0, acceptance=1),
    Recipe(4, 500, correlation=-0.9, acceptance=1),
    Recipe(5, 400, acceptance=0.05),
    Recipe(4, 150, correlation=0.99),
    Recipe(2, 5001, correlation=0.99),
    Recipe(3, 2000, correlation=1),
]


def summarise(recipe: Recipe) -> dict[str, str]:
    """Return the statistics as text, since JSON has no NaN or infinity."""
    values = recipe.generate()
    # Removing the offset is exact, and spares ArviZ's own sums a loss of nine digits.
    centred = values - 1e9 if recipe.shape == "narrow" else values
    q5, q50, q95 = np.quantile(values, [0.05, 0.5, 0.95])
    statistics = {
        "mean": values.mean(),
        "sd": centred.std(ddof=1),
        "mcse_mean": arviz.mcse(centred, method="mean"),
        "q5": q5,
        "q50": q50,
        "q95": q95,
        "ess_bulk": arviz.ess(values, method="bulk"),
        "ess_tail": arviz.ess(values, method="tail"),
        "rhat": arviz.rhat(values, method="rank"),
    }
    return {name: repr(np.asarray(value).item()) for name, value in statistics.items()}


if __name__ == "__main__":
    cases = (json.dumps([asdict(recipe), summarise(recipe)]) for recipe in RECIPES)
    Path(__file__).with_name("arviz.json").write_text("[\n" + ",\n".join(cases) + "\n]\n")
