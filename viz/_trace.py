"""The numbers of a graph, read without changing it."""

import math
from collections.abc import Container, Sequence

from tinygrad_ffn.engine import NumericalError, Value, _Constant, _topological_order, relu


class Trace:
    """The loop of `Value.backward`, with its sums kept here and not in `.grad`.

    A `.grad` may hold several backward passes, or none. These gradients are always ∂root/∂node, so the chain rule
    holds on the page. They are added in the engine's order, so they have its bits. NaN stands for "undefined".
    """

    def __init__(self, root: Value) -> None:
        self.root, self.inner = root, _topological_order(root)
        self.leaves = list(dict.fromkeys(s for node in self.inner for s in node.inputs if not s.inputs)) or [root]
        self.local = {node: _local_derivatives(node) for node in self.inner}
        self.gradient = {root: 1.0}
        self.reached = {root}  # the nodes with a path to the root that no ReLU blocks
        self.earlier: dict[Value, float] = {}  # what the forward pass read, where `.data` has been assigned since
        for node in reversed(self.inner):
            upstream = self.gradient[node]
            for source, derivative, operand in zip(node.inputs, self.local[node], node._operands):
                self.gradient[source] = self.gradient.get(source, 0.0) + derivative * upstream
                if source.data != operand:
                    self.earlier[source] = operand
            if node in self.reached and not is_shut(node):
                self.reached.update(node.inputs)

    def value(self, node: Value) -> float:
        return self.earlier.get(node, node.data)


class Fold:
    """The arithmetic between `head` and the nearest nodes among `stops`, seen as one operation."""

    def __init__(self, trace: Trace, head: Value, stops: Container[Value]) -> None:
        self.inside: list[Value] = []  # each node after all of its inputs, so `head` is last
        self.sources: list[Value] = []  # the stops and the variable leaves that it reads
        seen, stack = {head}, [(head, iter(head.inputs))]
        while stack:
            source = next(stack[-1][1], None)
            if source is None:
                self.inside.append(stack.pop()[0])
            elif source not in seen and not isinstance(source, _Constant):
                seen.add(source)
                if source.inputs and source not in stops:
                    stack.append((source, iter(source.inputs)))
                else:
                    self.sources.append(source)

        self.derivative = {head: 1.0}  # ∂head/∂node, summed over the paths inside
        self.reached = {head}
        for node in reversed(self.inside):
            for source, derivative in zip(node.inputs, trace.local.get(node, ())):
                self.derivative[source] = self.derivative.get(source, 0.0) + derivative * self.derivative[node]
            if node in self.reached and not is_shut(node):
                self.reached.update(node.inputs)


def is_shut(node: Value) -> bool:
    """Is this a ReLU that lets no gradient through?"""
    return node.op is relu and node._operands[0] <= 0


def _local_derivatives(node: Value) -> Sequence[float]:
    try:
        return node._local_derivatives()
    except NumericalError:
        return [math.nan] * len(node.inputs)
