"""Stochastic gradient descent."""

import math
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, Protocol

from .engine import NumericalError, Value, _finite
from .network import _size, _stream

__all__ = ["sgd"]

LearningRate = float | Sequence[float] | Callable[[int], float]


class _Trainable(Protocol):
    def loss(self, x: Any, y: Any, /) -> Value: ...
    def parameters(self) -> Sequence[Value]: ...


def sgd(
    model: _Trainable,
    examples: Sequence[tuple[Any, Any]],
    steps: int = 2000,
    learning_rate: LearningRate = 0.1,
    seed: int | None = 0,
    on_step: Callable[[int, float], object] | None = None,
) -> list[float]:
    """For t = 1 … T: draw one example (x, y), and move every parameter p to p − ηᵗ × ∂L/∂p, where L = −log p(y | x).

    `learning_rate` gives ηᵗ: a number, a sequence, or a function of t. `on_step(t, loss)` is called after each update.
    Returns the T losses, each measured before its update.
    """
    rates, examples = _rates(learning_rate, steps), _checked(examples, model)
    parameters, rng, losses = list(model.parameters()), _stream("sgd", seed), []
    _zero_gradients(parameters)
    for t, eta in enumerate(rates, 1):
        x, y = examples[int(rng.random() * len(examples))]
        losses.append(_update(model, parameters, x, y, eta, t))
        if on_step is not None:
            on_step(t, losses[-1])
    return losses


def _update(model: _Trainable, parameters: Sequence[Value], x: Any, y: Any, eta: float, t: int) -> float:
    """One step. It moves all of the parameters or, if a number overflows, none."""
    try:
        loss = model.loss(x, y)  # 1. Forward: build the graph.
        loss.backward()  # 2. Backward: every gradient is known before any parameter moves.
        moved = [p.data - eta * p.grad for p in parameters]  # 3. Step against the gradient.
        if not all(map(math.isfinite, moved)):
            raise NumericalError("a parameter would overflow")
    except NumericalError as error:
        advice = f"Try a learning rate smaller than {eta:g}. The parameters keep their last finite values."
        raise NumericalError(f"training diverged at step {t}: {error}. {advice}") from error
    finally:
        _zero_gradients(parameters)  # 4. Backward adds to a leaf's gradient, so the next step must find 0 there.
    for p, data in zip(parameters, moved):
        p.data = data
    return loss.data


def _zero_gradients(parameters: Sequence[Value]) -> None:
    for p in parameters:
        p.grad = 0.0


# The rest is checks and error messages. Bad input is found before the first update.


def _rates(learning_rate: LearningRate, steps: int) -> list[float]:
    steps = _size(steps, "steps")
    if callable(learning_rate):
        return [_rate(learning_rate(t), f"the learning rate of step {t}") for t in range(1, steps + 1)]
    if isinstance(learning_rate, float | str) or not hasattr(learning_rate, "__iter__"):
        return [_rate(learning_rate, "the learning rate")] * steps
    rates = [_rate(eta, f"the learning rate of step {t}") for t, eta in enumerate(islice(learning_rate, steps), 1)]
    if len(rates) < steps:
        raise ValueError(f"{steps} steps need {steps} learning rates, but the sequence has only {len(rates)}")
    return rates


def _rate(eta: object, what: str) -> float:
    if (rate := _finite(eta, what)) <= 0:
        raise ValueError(f"{what} must be positive, not {eta}")
    return rate


def _checked(examples: Sequence[tuple[Any, Any]], model: _Trainable) -> list[tuple[Any, Any]]:
    examples, check = list(examples), getattr(model, "_check", model.loss)
    if not examples:
        raise ValueError("there are no examples: sgd needs at least one pair (x, y)")
    for i, example in enumerate(examples):
        try:
            x, y = example
            check(x, y)
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"examples[{i}] is not a pair (x, y) that the model can use: {error}") from error
    return examples
