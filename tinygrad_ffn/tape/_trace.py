"""From a model to one graph that holds for every example and all values of the parameters, or to the reason why not.

The quick way calls the model with Values in place of x, and so sees all that is done to x. If the model needs real
numbers (for math.sin, say, or because x is a word), the slow way calls it on every example and compares the graphs.
"""

import gc
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine import NumericalError, Op, Value, _as_value
from ..model import Feedforward, _SoftmaxModel
from ..network import Layer, Network, Neuron
from ._watch import watching

Floats = NDArray[np.float64]
Run = Callable[[Any], Sequence[Value]]  # from an input to the outputs of the graph

_PROBES = 8  # examples on which a model of the user's own is tried


@dataclass
class Graph:
    """Nodes are numbered: first the parameters, then the inputs, then the constants, and then the inner nodes."""

    parameters: int
    inputs: int
    constants: list[float]
    inner: list[tuple[Op, tuple[int, ...]]]  # each with the numbers of its operands
    outputs: list[int]
    results: list[float] = field(compare=False)  # the outputs' data


def refusal(reason: str) -> ValueError:
    return ValueError(f"the tape cannot replay this model: {reason}. The plain engine (tinygrad_ffn.sgd) can run it.")


def inherits(model: object, method: str) -> bool:
    """Whether `method` is still the one that all softmax models share."""
    return getattr(getattr(model, method, None), "__func__", None) is getattr(_SoftmaxModel, method)


def is_plain(model: Any) -> bool:
    """Whether the model runs none but the library's code, which is known to build one graph."""
    if type(model) is not Feedforward or "scores" in vars(model) or type(model.phi) is not Network:
        return False
    return all(
        type(layer) is Layer
        and all(type(n) is Neuron and n.transfer in (Value.relu, Value.tanh) for n in layer.neurons)
        for layer in model.phi.layers
    )


def trace_once(run: Run, parameters: list[Value], xs: Sequence[Any], plain: bool) -> tuple[Graph, Floats] | None:
    """The quick way: the graph, and the inputs as the rows of an array. None if this way is not safe."""
    try:
        numbers = np.asarray(xs)
        if numbers.dtype.kind not in "biuf":
            return None
        graphs = []
        for i in np.linspace(0, len(xs) - 1, 1 if plain else _PROBES).astype(int):
            with suppress(NumericalError):  # an example without a result: its turn will come
                inputs = [Value(number) for number in numbers[i].flat]
                x = np.array(inputs).reshape(numbers.shape[1:])
                graphs.append(record(run, x if isinstance(xs[i], np.ndarray) else x.tolist(), parameters, inputs))
                if not plain and graphs[-1].results != [_as_value(output).data for output in run(xs[i])]:
                    return None
    except Exception:  # whatever a model does when it is given Values for floats; a true fault comes again
        return None
    if not graphs or any(graph != graphs[0] for graph in graphs):
        return None
    return graphs[0], np.ascontiguousarray(numbers.reshape(len(xs), -1), dtype=float)


def trace_each(run: Run, parameters: list[Value], xs: Sequence[Any]) -> tuple[Graph, Floats]:
    """The slow way: every leaf that is no parameter counts as an input. An example without a result gets NaNs."""
    first, rows = None, {}
    for i, x in enumerate(xs):
        try:
            graph = record(run, x, parameters)
        except NumericalError:
            if first is None and i == len(xs) - 1:
                raise
            continue
        if len(rows) < _PROBES and record(run, x, parameters) != graph:
            raise refusal("two calls on the same example gave different graphs, so it is random or keeps a state")
        rows[i] = np.array(graph.constants)
        graph = replace(graph, inputs=len(graph.constants), constants=[])
        if graph != (first := first or graph):
            raise refusal(
                f"examples {min(rows)} and {i} give different graphs, so it branches on its data. "
                "Choose with arithmetic, such as relu, and not with `if`, `max` or an index"
            )
    assert first is not None
    return first, np.array([rows.get(i, np.full(first.inputs, np.nan)) for i in range(len(xs))])


def record(run: Run, x: Any, parameters: list[Value], inputs: Sequence[Value] = ()) -> Graph:
    """The graph of one call. `inputs` are the Values in x, if any."""
    with watching() as seen:
        outputs = [_as_value(output) for output in run(x)]
    inner = [node for node in seen.made if node.op]

    varying = {*parameters, *inputs}
    for node in inner:
        if not varying.isdisjoint(node.inputs):
            varying.add(node)
    for node, place in seen.looks:
        if node in varying:
            raise refusal(
                f"it branches on, reads or sets the data of a Value that changes with the parameters ({place}), "
                "and a graph does not record that. Use arithmetic, such as relu, and not `if`, `max` or `.data`"
            )
    if inputs and seen.compared:
        raise refusal("it compares its input")

    nodes = dict.fromkeys(chain(parameters, inputs, *(node.inputs for node in inner), outputs))
    for node in inner:
        nodes.pop(node, None)
    if any(leaf.op for leaf in nodes):
        raise refusal("it keeps a computed Value from one call to the next. Compute it anew in each call")
    number = {node: k for k, node in enumerate(chain(nodes, inner))}.__getitem__
    return Graph(
        parameters=len(parameters),
        inputs=len(inputs),
        constants=[leaf.data for leaf in list(nodes)[len(parameters) + len(inputs) :]],
        inner=[(node.op, tuple(map(number, node.inputs))) for node in inner if node.op],
        outputs=list(map(number, outputs)),
        results=[output.data for output in outputs],
    )


@contextmanager
def without_chance() -> Iterator[None]:
    """Refuse a model that draws random numbers. Comparing graphs is not enough: dropout may spare a few calls."""
    generators = [thing for thing in gc.get_objects() if issubclass(type(thing), (Random, np.random.BitGenerator))]

    def states() -> list[object]:
        return [Random.getstate(g) if isinstance(g, Random) else pickle.dumps(g.state) for g in generators]

    before = states()
    yield
    if states() != before:
        raise refusal("it draws random numbers, as dropout does, and the tape would repeat one draw for ever")
