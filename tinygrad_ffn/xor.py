"""XOR: four examples that no linear model gets right, and a network of two neurons that does."""

from .model import Feedforward
from .network import Network

__all__ = ["EXAMPLES", "LABELS", "boundary", "hand_built"]

LABELS = (-1, +1)
EXAMPLES = (((0, 0), -1), ((0, 1), +1), ((1, 0), +1), ((1, 1), -1))


def boundary(model: Feedforward) -> tuple[list[float], float]:
    """u = v(+1) − v(−1) and γ = γ(+1) − γ(−1), for which p(+1 | x) = 1 / (1 + exp(−(u·φ(x) + γ))).

    So a model prefers +1 exactly where the margin u·φ(x) + γ is positive. With φ(x) = x, the margins of (0, 1) and
    (1, 0) have the same sum as those of (0, 0) and (1, 1), namely u₁ + u₂ + 2γ. XOR needs the first sum positive and
    the second negative, so no linear model gets all four right.
    """
    if set(model.labels) != set(LABELS):
        raise ValueError(f"a boundary needs a model with the labels -1 and +1, not {model.labels}")
    u = [plus.data - minus.data for plus, minus in zip(model.v[+1], model.v[-1], strict=True)]
    return u, model.gamma[+1].data - model.gamma[-1].data


def hand_built() -> Feedforward:
    """h₁ = ReLU(x₁ + x₂) and h₂ = ReLU(x₁ + x₂ − 1), with the margin h₁ − 2h₂ − 0.5, which is ±0.5 on every example."""
    model = Feedforward(Network(2, hidden=[2], transfer="relu"), LABELS)
    rows = [
        [1.0, 1.0, 0.0],  # W₁, b₁
        [1.0, 1.0, -1.0],  # W₂, b₂
        [0.0, 0.0, 0.0],  # v(−1), γ(−1)
        [1.0, -2.0, -0.5],  # v(+1), γ(+1)
    ]
    for p, data in zip(model.parameters(), [number for row in rows for number in row], strict=True):
        p.data = data
    return model
