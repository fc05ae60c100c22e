"""SGD on a tape, in batches of steps. Between two batches Python is in charge: it hears Ctrl-C and reports progress."""

from collections.abc import Generator, Sequence
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine import NumericalError, Value
from ..network import _size, _stream
from ..training import LearningRate, _checked, _diverged, _move, _rates, _zero_gradients
from . import _kernel as kernel
from ._compile import compile_graph
from ._predict import evaluate
from ._trace import Floats, inherits, is_plain, trace_each, trace_once, without_chance
from ._watch import Loan


def batches(
    model: Any,
    examples: Sequence[tuple[Any, Any]],
    steps: int,
    learning_rate: LearningRate,
    seed: int | None,
    singly: bool,
) -> Generator[Floats, None, None]:
    """Train, and yield the losses of each batch. `singly` makes every step a batch."""
    rates, examples = _rate_array(learning_rate, steps), list(examples)
    parameters, softmax, plain = list(dict.fromkeys(model.parameters())), inherits(model, "loss"), is_plain(model)
    draws, losses = _draws(seed, len(rates), len(examples)), np.empty(len(rates))
    _zero_gradients(parameters)

    def plain_step(t: int) -> float:
        eta = float(rates[t])
        try:
            loss: Value = model.loss(*examples[draws[t]])
            loss.backward()
            _move(parameters, eta)
        except NumericalError as error:
            raise _diverged(t + 1, eta, error) from error
        finally:
            _zero_gradients(parameters)
        return loss.data

    def run(x: Any) -> list[Value]:
        return list(model.scores(x).values()) if softmax else [model.loss(*x)]

    traced, labels, xs = None, np.zeros(len(examples), np.uint64), examples
    with nullcontext() if plain else without_chance():
        if softmax:
            try:
                index = {y: k for k, y in enumerate(model.labels)}
                labels[:], xs = [index[y] for _, y in examples], [x for x, _ in examples]
            except (KeyError, TypeError, ValueError):
                _checked(examples, model)
                labels[:], xs = [model._index(y) for _, y in examples], [x for x, _ in examples]
            traced = trace_once(run, parameters, xs, plain)
        if traced is None or not np.isfinite(traced[1] if plain else evaluate(*traced, parameters)).all():
            _checked(examples, model)
        try:
            graph, inputs = traced or trace_each(run, parameters, xs)
        except NumericalError:
            plain_step(0)
            raise
    tape = compile_graph(graph, softmax)
    values, loan = tape.memory[0], Loan(parameters, tape.memory[0], tape.parameters)
    t, full = 0, 1 if singly else max(1, 50_000_000 // (tape.work + 500))
    size = full
    try:
        while t < len(rates):
            loan.take()
            batch, saved = slice(t, t + size), values.copy()
            arguments = tape.code, tape.sources, tape.memory, tape.inputs, tape.outputs, inputs, labels
            if kernel.train(*arguments, draws[batch], rates[batch], losses[batch]):
                size = min(2 * size, full)
            else:
                values[:] = saved
                if size > 1:
                    size //= 2
                    continue
                losses[t] = plain_step(t)
            t = batch.stop
            yield losses[batch]
    finally:
        loan.give_back()


def _draws(seed: int | None, steps: int, count: int) -> NDArray[np.intp]:
    """The examples that `sgd` draws. NumPy has the same Mersenne Twister, and makes its floats in the same way."""
    *key, position = _stream("sgd", seed).getstate()[1]
    rng = np.random.RandomState()
    rng.set_state(("MT19937", np.array(key, np.uint32), position))
    return (rng.random_sample(steps) * count).astype(np.intp)


def _rate_array(learning_rate: Any, steps: int) -> Floats:
    """`_rates`, which is asked itself only about what NumPy cannot vouch for."""
    steps = _size(steps, "steps")
    if isinstance(learning_rate, float | int):
        return np.full(steps, _rates(learning_rate, 1)[0])
    if callable(learning_rate):
        learning_rate = list(map(learning_rate, range(1, steps + 1)))
    with suppress(TypeError, ValueError, IndexError):
        rates = np.asarray(learning_rate[:steps])
        if rates.dtype.kind in "iuf" and rates.shape == (steps,) and (np.isfinite(rates) & (rates > 0)).all():
            return rates.astype(float)
    return np.array(_rates(learning_rate, steps))
