"""A function seen along one of its arguments. Its graph tells how far each value can be trusted.

Nothing here reads a row's `derivatives`, which are what is under test.
"""

import math
from collections.abc import Callable, Sequence

from tinygrad_ffn.engine import Op, Value, _topological_order, inner_product, relu, total

from ._ladder import Estimate, Ladder, Obstacle, Sample

_MAGNIFY = 1024  # an error is magnified this much to see what the next operation makes of it


class Curve:
    """f as a function of `leaf.data`, around the run of f that gave `root`."""

    def __init__(self, f: Callable[[], Value], root: Value, leaf: Value) -> None:
        self._f, self._value, self.leaf = f, float(root.data), leaf
        self._order = _topological_order(root)

    def slope(self, expected: float, terms: float = 0.0) -> Estimate:
        return Ladder(self._sample, float(self.leaf.data), self._value).estimate(expected, terms)

    def run(self, x: float) -> tuple[float, list[tuple[Value, Value]]]:
        """f at x, and each of its inner nodes beside its twin at the point. The leaf is left as it was."""
        before, self.leaf.data = self.leaf.data, x
        try:
            root = self._f()
            value, order = float(root.data), _topological_order(root)
        except Exception as error:  # f ran at the point, so whatever it raises here marks the end of its domain
            raise Obstacle(f"at the edge of the domain: {error}") from error
        finally:
            self.leaf.data = before
        if _shape(order) != _shape(self._order):
            raise Obstacle("where f branches: a step changes its graph")
        return value, list(zip(order, self._order))

    def _sample(self, x: float) -> Sample:
        value, twins = self.run(x)
        for node, twin in twins:
            if node.op is relu and _sign(node._operands[0]) != _sign(twin._operands[0]):
                raise Obstacle("on the kink of a relu")
        if not twins:
            return value, 0.0 if value == self._value else math.ulp(value)
        return value, _rounding(twins)


def value_or_nan(op: Op, operands: Sequence[float]) -> float:
    try:
        return float(op.value(*operands))
    except Exception:  # a user's Op may guard its domain with any exception
        return math.nan


def _rounding(twins: Sequence[tuple[Value, Value]]) -> float:
    """Σ |∂f/∂node| × the node's own rounding, over the nodes that the step reaches. The others round as they did."""
    own: dict[Value, float] = {}
    blur: dict[Value, float] = {}  # the largest error that any one path brings to a node
    edges = []
    for node, twin in twins:
        if node._operands == twin._operands and blur.keys().isdisjoint(node.inputs):
            continue
        assert node.op is not None
        reached, inherited, bend = False, 0.0, 0.0
        for i, (source, a, before) in enumerate(zip(node.inputs, node._operands, twin._operands)):
            if a != before and source not in blur:
                own[source] = blur[source] = math.ulp(a)
            if source not in blur or (node.op is inner_product and _times_zero(node, twin, i)):
                continue
            reached, nudge = True, _MAGNIFY * blur[source]
            up, down = _response(node.op, node, i, nudge), _response(node.op, node, i, -nudge)
            edges.append((node, source, (up - down) / (2 * nudge)))
            inherited = max(inherited, abs(up) / _MAGNIFY, abs(down) / _MAGNIFY)
            bend += abs(up + down) / _MAGNIFY
        if reached and (inherited or node.data or twin.data):  # a zero that stays zero, as in a dead ReLU, is exact
            own[node] = max(_own_rounding(node), _own_rounding(twin)) + bend
            blur[node] = max(own[node], inherited)
    influence = {twins[-1][0]: 1.0}
    for node, source, slope in reversed(edges):
        influence[source] = influence.get(source, 0.0) + slope * influence.get(node, 0.0)
    return sum(abs(influence.get(node, 0.0)) * error for node, error in own.items())


def _own_rounding(node: Value) -> float:
    """One unit in the last place, or for a long sum, some units in the last place of its terms."""
    if node.op in (total, inner_product):
        return math.ulp(node.op.value(*map(abs, node._operands))) * math.sqrt(len(node.inputs))
    return math.ulp(node.data)


def _response(op: Op, node: Value, i: int, nudge: float) -> float:
    """How far a node moves when its i-th input does. Outside the domain it stays, and the other side must tell."""
    operands = list(node._operands)
    operands[i] += nudge
    change = value_or_nan(op, operands) - node.data
    return change if math.isfinite(change) else 0.0


def _times_zero(node: Value, twin: Value, i: int) -> bool:
    partner = i - len(node.inputs) // 2
    return node._operands[partner] == twin._operands[partner] == 0


def _shape(order: Sequence[Value]) -> list[tuple[str, int]]:
    return [(node.op.name, len(node.inputs)) for node in order if node.op]  # by name: f may make its Ops anew


def _sign(z: float) -> int:
    return (z > 0) - (z < 0)
