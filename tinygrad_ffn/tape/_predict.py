"""The forward pass alone, over many inputs."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import numpy as np

from ..engine import Value, _as_value
from . import _kernel as kernel
from ._compile import compile_graph
from ._trace import Floats, Graph, inherits, is_plain, refusal, trace_each, trace_once, without_chance


def scores(model: Any, inputs: Iterable[Any], method: str) -> Floats:
    """A row of scores for each input, to stand in for `model.method`."""
    if not inherits(model, method):
        raise refusal(f"it has its own `{method}`, or none")
    xs: Any = inputs if isinstance(inputs, np.ndarray) else list(inputs)
    if not len(xs):
        return np.empty((0, len(model.labels)))

    def run(x: Any) -> list[Value]:
        by_label = model.scores(x)
        return [_as_value(by_label[y]) for y in model.labels]

    parameters, plain = list(dict.fromkeys(model.parameters())), is_plain(model)
    with nullcontext() if plain else without_chance():
        traced = trace_once(run, parameters, xs, plain)
        if traced is None:
            for x in xs if plain else ():
                model.phi._check(x)
            traced = trace_each(run, parameters, xs)
    result = evaluate(*traced, parameters)
    for i in np.flatnonzero(np.isnan(result[:, 0])):  # the engine has the last word, and the error message
        result[i] = [score.data for score in run(xs[i])]
    return result


def evaluate(graph: Graph, inputs: Floats, parameters: list[Value]) -> Floats:
    """The graph's outputs for each row of `inputs`, or NaNs where the kernel gave up."""
    tape, outputs = compile_graph(graph), np.empty((len(inputs), len(graph.outputs)))
    tape.memory[0, tape.parameters] = [p.data for p in parameters]
    size = max(1, 50_000_000 // (tape.work + 500))
    for i in range(0, len(inputs), size):
        batch = slice(i, i + size)
        kernel.evaluate(tape.code, tape.sources, tape.memory, tape.inputs, tape.outputs, inputs[batch], outputs[batch])
    return outputs


def softmax(scores: Floats) -> Floats:
    exps: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
    exps /= exps.sum(axis=1, keepdims=True)
    return exps
