"""Derivatives that are Values themselves, so that they can be differentiated again."""

from collections.abc import Iterable

from .engine import Value, _as_value, _Constant, _topological_order

__all__ = ["grad"]


def grad(y: Value, wrt: Iterable[Value]) -> tuple[Value, ...]:
    """∂y/∂x for each x in `wrt`, as nodes of a graph that extends y's. No `.grad` is touched.

    This is the loop of `Value.backward`, but it reads the table of operations with Values in place of floats.
    """
    wrt = _checked(y, wrt)
    order = _topological_order(y)
    on_a_path = set(wrt)  # the nodes that depend on some x: the others need no gradient
    for node in order:
        if not on_a_path.isdisjoint(node.inputs):
            on_a_path.add(node)

    gradients: dict[Value, Value] = {y: _Constant(1.0)}
    for node in reversed(order):
        if on_a_path.isdisjoint(node.inputs):
            continue
        for source, derivative in zip(node.inputs, _local_derivatives(node), strict=True):
            if source in on_a_path:
                term = gradients[node] * derivative
                gradients[source] = gradients[source] + term if source in gradients else term
    return tuple(gradients[x] if x in gradients else _Constant(0.0) for x in wrt)


def _local_derivatives(node: Value) -> list[Value]:
    assert node.op is not None
    node._local_derivatives()  # if the row fails, let it fail with the same words as in backward
    inputs = [_as_it_was(source, then) for source, then in zip(node.inputs, node._operands)]
    try:
        derivatives = node.op.derivatives(_as_it_was(node, node._out), *inputs)
    except TypeError as error:
        raise TypeError(
            f"grad calls the derivatives of {node.op} with Values, and they failed: {error}. "
            "Write them with operators and Ops, not with functions from math."
        ) from error
    return [_as_value(d) for d in derivatives]


def _as_it_was(source: Value, then: float) -> Value:
    """`source` with the data that it had in the forward pass, in case it has been assigned to since."""
    if source.data == then:
        return source
    stand_in = source + 0.0  # gradients flow through this to the source
    stand_in.data = then
    return stand_in


def _checked(y: Value, wrt: Iterable[Value]) -> list[Value]:
    if isinstance(wrt, Value):
        raise TypeError("grad takes a list of Values to differentiate by: write grad(y, [x])")
    wrt = list(wrt)
    for node in (y, *wrt):
        if not isinstance(node, Value):
            raise TypeError(f"grad works on Values, not on {node!r}")
    return wrt
