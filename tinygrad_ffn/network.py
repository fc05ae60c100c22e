"""The representation φ(x; θ): neurons, a layer of neurons, a stack of layers.

Nodes are labelled with the letters of the formulas, so that a picture of the graph reads like the mathematics.
"""

from collections.abc import Callable, Sequence
from numbers import Integral
from random import Random

from .engine import Value, _as_value, _finite, dot

__all__ = ["Network"]

Transfer = Callable[[Value], Value]


class Neuron:
    """d weights w, a bias b and a transfer function g."""

    def __init__(self, d: int, transfer: Transfer, rng: Random, name: str) -> None:
        self.w = [_parameter(rng, d, f"W{name},{_sub(j)}") for j in range(1, d + 1)]
        self.b = _parameter(rng, d, f"b{name}")
        self.transfer, self._name = transfer, name

    def __call__(self, x: Sequence[Value | float]) -> Value:
        """h = g(w·x + b)"""
        z = _named(f"z{self._name}", dot(self.w, x) + self.b)
        return _named(f"h{self._name}", self.transfer(z))

    def parameters(self) -> list[Value]:
        return [*self.w, self.b]


class Layer:
    """m neurons that all read the same d inputs: m(d + 1) parameters."""

    def __init__(self, d: int, m: int, transfer: Transfer, rng: Random, name: str) -> None:
        self.neurons = [Neuron(d, transfer, rng, name + _sub(k)) for k in range(1, m + 1)]

    def __call__(self, x: Sequence[Value | float]) -> list[Value]:
        """h = g(Wx + b), where row k of W is the w of neuron k."""
        return [neuron(x) for neuron in self.neurons]

    def parameters(self) -> list[Value]:
        return [p for neuron in self.neurons for p in neuron.parameters()]


class Network:
    """A stack of layers, one for each size in `hidden`. With `hidden=[]` it is φ(x) = x."""

    def __init__(
        self, inputs: int, hidden: Sequence[int], transfer: str | Transfer = "tanh", seed: int | None = 0
    ) -> None:
        if not hasattr(hidden, "__len__"):
            raise TypeError(f"hidden must be a list of layer sizes, such as [4] or [], not {hidden!r}")
        sizes = [_size(inputs, "the number of inputs"), *(_size(m, "the size of a hidden layer") for m in hidden)]
        g, rng = _transfer_function(transfer), _stream("network", seed)
        self.inputs, self.size = sizes[0], sizes[-1]  # the lengths of x and of φ(x)
        names = [f"({i})".translate(_SUPERSCRIPTS) if len(hidden) > 1 else "" for i in range(1, len(sizes))]
        self.layers = [Layer(d, m, g, rng, name) for d, m, name in zip(sizes, sizes[1:], names)]

    def __call__(self, x: Sequence[Value | float]) -> list[Value]:
        """φ(x; θ): the output of each layer is the input of the next."""
        self._check(x)
        h = [xj if isinstance(xj, Value) else Value(xj, f"x{_sub(j)}") for j, xj in enumerate(x, 1)]
        for layer in self.layers:
            h = layer(h)
        return h

    def parameters(self) -> list[Value]:
        """θ: every W and b."""
        return [p for layer in self.layers for p in layer.parameters()]

    def _check(self, x: Sequence[Value | float]) -> None:
        if not hasattr(x, "__getitem__") or isinstance(x, dict):
            raise TypeError(f"an input must be a sequence of {self.inputs} numbers, not {x!r}")
        if len(x) != self.inputs:
            raise ValueError(f"this network takes an input of length {self.inputs}, but got one of length {len(x)}")
        for xj in x:
            _finite(xj.data if isinstance(xj, Value) else xj, "each part of an input")


def _parameter(rng: Random, d: int, label: str) -> Value:
    """A random start with variance 1/d, so that a sum of d terms is about as large as one input."""
    return Value(rng.gauss(0.0, d**-0.5), label)


def _stream(purpose: str, seed: int | None) -> Random:
    """Each purpose has a generator of its own, so one seed can serve them all."""
    return Random(None if seed is None else f"{purpose} {seed}")


# The rest is labels, checks and error messages.

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SUPERSCRIPTS = str.maketrans("(0123456789)", "⁽⁰¹²³⁴⁵⁶⁷⁸⁹⁾")


def _sub(k: int) -> str:
    return str(k).translate(_SUBSCRIPTS)


def _named(label: str, node: Value | float) -> Value:
    node = _as_value(node)
    node.label = label
    return node


def _size(n: int, what: str) -> int:
    if not isinstance(n, Integral) or n < 1:
        raise ValueError(f"{what} must be a whole number of at least 1, not {n!r}")
    return int(n)


def _transfer_function(transfer: str | Transfer) -> Transfer:
    if callable(transfer):
        return transfer
    if transfer not in ("relu", "tanh"):
        raise ValueError(f'transfer must be "relu", "tanh" or a function, not {transfer!r}')
    return Value.relu if transfer == "relu" else Value.tanh
