"""From a representation to probabilities: softmax, its loss, and the feedforward model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Protocol

from .engine import Op, Value, _as_value, dot, total
from .network import Network, _named, _parameter, _size, _stream, _sub

__all__ = ["Feedforward", "log_softmax", "softmax", "softmax_loss"]

# Softmax is the same whatever number is taken off every score, so no gradient needs to flow through that number.
shift = Op("max", value=lambda *scores: max(scores), derivatives=lambda out, *scores: (0.0,) * len(scores))


def softmax(scores: Sequence[Value | float]) -> list[Value]:
    """pₖ = exp(sₖ) / Σⱼ exp(sⱼ)"""
    exps = [s.exp() for s in _shifted(scores)]
    norm = total(*exps)
    return [e / norm for e in exps]


def log_softmax(scores: Sequence[Value | float]) -> list[Value]:
    """log pₖ = sₖ − log Σⱼ exp(sⱼ), which stays finite where pₖ itself rounds to 0."""
    shifted = _shifted(scores)
    log_norm = total(*[s.exp() for s in shifted]).log()
    return [s - log_norm for s in shifted]


def softmax_loss(scores: Sequence[Value | float], index: int) -> Value:
    """L = −log pᵢ = log Σⱼ exp(sⱼ) − sᵢ, where i is the index of the right label."""
    s = _shifted(scores)
    if not isinstance(index, Integral) or index not in range(len(s)):
        raise ValueError(f"the index of the right score must be one of 0 to {len(s) - 1}, not {index!r}")
    norm: Value = total(*[sj.exp() for sj in s])
    return norm.log() - s[index]


def _shifted(scores: Sequence[Value | float]) -> list[Value]:
    """The scores less the largest of them, so that exp cannot overflow."""
    if len(scores) == 0:
        raise ValueError("softmax needs at least one score")
    nodes = [_as_value(s) for s in scores]
    largest = shift(*nodes)
    return [s - largest for s in nodes]


class _SoftmaxModel(ABC):
    """A model gives each label a score. Softmax does the rest."""

    def __init__(self, labels: Iterable[Any]) -> None:
        self.labels = list(labels)
        _size(len(self.labels), "the number of labels")
        if len(set(self.labels)) < len(self.labels):
            repeated = next(y for y in self.labels if self.labels.count(y) > 1)
            raise ValueError(f"the label {repeated!r} is repeated: give each label once")

    @abstractmethod
    def scores(self, x: Any) -> dict[Any, Value]: ...

    def probabilities(self, x: Any) -> dict[Any, float]:
        """p(y | x) for each label y."""
        return {y: p.data for y, p in zip(self.labels, softmax(list(self.scores(x).values())))}

    def predict(self, x: Any) -> Any:
        """The most probable label. In a tie, the first."""
        scores = self.scores(x)
        return max(scores, key=lambda y: scores[y].data)

    def loss(self, x: Any, y: Any) -> Value:
        """L = −log p(y | x)"""
        return _named("L", softmax_loss(list(self.scores(x).values()), self._index(y)))

    def _index(self, y: Any) -> int:
        if y not in self.labels:
            raise ValueError(f"unknown label {y!r}: the labels of this model are {self.labels}")
        return self.labels.index(y)


class _Representation(Protocol):
    """Anything that maps an input to `size` numbers can be φ."""

    size: int

    def __call__(self, x: Any, /) -> Sequence[Value | float]: ...
    def parameters(self) -> Sequence[Value]: ...


class Feedforward(_SoftmaxModel):
    """p(y | x) = exp(v(y)·φ(x) + γ(y)) / Σ exp(v(y′)·φ(x) + γ(y′)), with the sum over all labels y′."""

    def __init__(self, phi: _Representation, labels: Iterable[Any], seed: int | None = 0) -> None:
        super().__init__(labels)
        d, rng = _size(phi.size, "phi.size"), _stream("model", seed)
        self.phi = phi
        self.v = {y: [_parameter(rng, d, f"v({y}){_sub(k)}") for k in range(1, d + 1)] for y in self.labels}
        self.gamma = {y: _parameter(rng, d, f"γ({y})") for y in self.labels}

    def scores(self, x: Any) -> dict[Any, Value]:
        """v(y)·φ(x) + γ(y) for each label y."""
        h = self.phi(x)  # once, for all labels
        return {y: _named(f"score({y})", dot(self.v[y], h) + self.gamma[y]) for y in self.labels}

    def parameters(self) -> list[Value]:
        """θ, then v(y) and γ(y) for each label."""
        return [*self.phi.parameters(), *(p for y in self.labels for p in (*self.v[y], self.gamma[y]))]

    def _check(self, x: Any, y: Any) -> None:
        """Raise if (x, y) is no example for this model. A plain Network can tell without running."""
        self._index(y)
        (self.phi._check if type(self.phi) is Network else self.scores)(x)
