"""Reverse-mode automatic differentiation on single numbers.

Arithmetic on `Value`s records a graph. `backward` walks it from the result to the leaves and applies the chain rule
on every edge. All the calculus is in one table, with a row for each operation.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

__all__ = ["NumericalError", "Op", "Value", "dot", "exp", "log", "relu", "tanh"]


class Op:
    """An operation: out = value(a, b, ...), and derivatives(out, a, b, ...) = (∂out/∂a, ∂out/∂b, ...)."""

    def __init__(self, name: str, value: Callable[..., float], derivatives: Callable[..., Sequence[Any]]) -> None:
        self.name, self.value, self.derivatives = name, value, derivatives

    def __call__(self, *args: Value | float) -> Any:
        """Give a node for Values and a float for floats, so that a row of the table can be read with either."""
        node = _apply(self, *args)
        return node if any(isinstance(arg, Value) for arg in args) else node.data

    def __repr__(self) -> str:
        return f"Op({self.name!r})"


# The table of operations.
add = Op("+", value=operator.add, derivatives=lambda out, a, b: (1.0, 1.0))
subtract = Op("-", value=operator.sub, derivatives=lambda out, a, b: (1.0, -1.0))
multiply = Op("*", value=operator.mul, derivatives=lambda out, a, b: (b, a))
divide = Op("/", value=operator.truediv, derivatives=lambda out, a, b: (1 / b, -out / b))  # b * b overflows sooner
negate = Op("neg", value=operator.neg, derivatives=lambda out, a: (-1.0,))
exp = Op("exp", value=math.exp, derivatives=lambda out, a: (out,))
log = Op("log", value=math.log, derivatives=lambda out, a: (1 / a,))
tanh = Op("tanh", value=math.tanh, derivatives=lambda out, z: (1 - out * out,))
relu = Op("relu", value=lambda z: 0.0 if z <= 0 else z, derivatives=lambda out, z: (0.0 if z <= 0 else 1.0,))
# a ** k for a fixed number k. The base may be negative or zero.
power: Op = Op("**", value=math.pow, derivatives=lambda out, a, k: (k * power(a, k - 1) if k else 0.0, 0.0))
# a ** b for a variable b. The derivative holds log(a), so the base must be positive.
variable_power = Op(
    "pow",
    value=lambda a, b: a**b if a > 0 else math.nan,
    derivatives=lambda out, a, b: (b * a ** (b - 1), out * log(a)),
)
total = Op("sum", value=lambda *terms: sum(terms), derivatives=lambda out, *terms: (1.0,) * len(terms))
# w·x takes the inputs w₁ … wₙ, x₁ … xₙ. The derivative by wⱼ is xⱼ and by xⱼ is wⱼ: the two halves change places.
inner_product = Op(
    "dot",
    value=lambda *wx: sum(map(operator.mul, wx, wx[len(wx) // 2 :])),
    derivatives=lambda out, *wx: wx[len(wx) // 2 :] + wx[: len(wx) // 2],
)


class Value:
    """A number that remembers where it came from. A leaf has no `op` and no `inputs`."""

    __slots__ = ("_operands", "_out", "data", "grad", "inputs", "label", "op")

    def __init__(self, data: float, label: str = "") -> None:
        self.data = self._out = _finite(data)
        self.grad = 0.0  # ∂y/∂self, after y.backward()
        self.label = label
        self.op: Op | None = None
        self.inputs: tuple[Value, ...] = ()
        self._operands: tuple[float, ...] = ()  # `_out` and `_operands` keep the forward pass, whatever `data` becomes

    def backward(self) -> None:
        """Add ∂self/∂leaf to the `grad` of every leaf, and set the `grad` of every node on the way."""
        order = _topological_order(self)
        for node in order:
            node.grad = 0.0  # inner nodes start afresh; only leaves add up over several calls
        self.grad += 1.0  # ∂self/∂self
        for node in reversed(order):
            # The chain rule: an input's gradient is the sum, over every use of it,
            # of local derivative × upstream gradient.
            for source, derivative in zip(node.inputs, node._local_derivatives()):
                source.grad += derivative * node.grad
                if not math.isfinite(source.grad):
                    _reject_gradient(source, node)

    def _local_derivatives(self) -> Sequence[float]:
        """∂self/∂input for each input, from this node's row of the table."""
        assert self.op is not None
        try:
            derivatives = self.op.derivatives(self._out, *self._operands)
        except (ArithmeticError, ValueError) as error:
            raise _no_result("derivative", self.op, self._operands) from error
        except TypeError as error:
            raise TypeError(f"{self.op} calls derivatives(out, a, ...) with floats, and got: {error}") from error
        if not isinstance(derivatives, (tuple, list)) or len(derivatives) != len(self.inputs):
            raise ValueError(f"{self.op} must return a tuple of {len(self.inputs)} derivative(s), not {derivatives!r}")
        return derivatives

    # fmt: off
    def __add__(self, other: Value | float) -> Value:     return _apply(add, self, other)
    def __radd__(self, other: float) -> Value:            return _apply(add, other, self)
    def __sub__(self, other: Value | float) -> Value:     return _apply(subtract, self, other)
    def __rsub__(self, other: float) -> Value:            return _apply(subtract, other, self)
    def __mul__(self, other: Value | float) -> Value:     return _apply(multiply, self, other)
    def __rmul__(self, other: float) -> Value:            return _apply(multiply, other, self)
    def __truediv__(self, other: Value | float) -> Value: return _apply(divide, self, other)
    def __rtruediv__(self, other: float) -> Value:        return _apply(divide, other, self)
    def __rpow__(self, base: float) -> Value:             return _apply(variable_power, base, self)
    def __neg__(self) -> Value:                           return _apply(negate, self)
    def exp(self) -> Value:                               return _apply(exp, self)
    def log(self) -> Value:                               return _apply(log, self)
    def tanh(self) -> Value:                              return _apply(tanh, self)
    def relu(self) -> Value:                              return _apply(relu, self)

    # Order and truth look at the data. `==` stays identity, since equal numbers can be different nodes.
    # There is no __float__: with one, math.exp(value) would cut the graph without a word.
    def __lt__(self, other: Value | float) -> bool:       return self.data < _as_value(other).data
    def __le__(self, other: Value | float) -> bool:       return self.data <= _as_value(other).data
    def __gt__(self, other: Value | float) -> bool:       return self.data > _as_value(other).data
    def __ge__(self, other: Value | float) -> bool:       return self.data >= _as_value(other).data
    def __bool__(self) -> bool:                           return self.data != 0
    # fmt: on

    def __pow__(self, exponent: Value | float) -> Value:
        return _apply(variable_power if isinstance(exponent, Value) else power, self, exponent)

    def __repr__(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        return f"Value(data={self.data!r}, grad={self.grad!r}{label})"


class _Constant(Value):
    """The leaf that stands for a bare number, such as the 3 in `a * 3`."""

    __slots__ = ()


def dot(weights: Sequence[Value | float], inputs: Sequence[Value | float]) -> Value:
    """w·x = Σⱼ wⱼxⱼ, as one node."""
    if len(weights) != len(inputs):
        raise ValueError(f"an input of length {len(inputs)} does not fit weights of length {len(weights)}")
    return _apply(inner_product, *weights, *inputs) if len(weights) else _Constant(0.0)


def _apply(op: Op, *args: Value | float) -> Value:
    """The forward step: compute op(*args), and record how."""
    inputs, operands = [], []
    for arg in args:
        source = arg if isinstance(arg, Value) else _Constant(arg)
        inputs.append(source)
        operands.append(float(source.data))
    try:
        node = Value(op.value(*operands))
    except (ArithmeticError, ValueError) as error:
        raise _no_result("value", op, operands) from error
    node.op, node.inputs, node._operands = op, tuple(inputs), tuple(operands)
    return node


def _topological_order(root: Value) -> list[Value]:
    """The inner nodes that `root` depends on, each after all of its inputs. A stack stands in for recursion."""
    order, seen = [], {root}
    stack = [(root, iter(root.inputs))] if root.inputs else []
    while stack:
        node, remaining = stack[-1]
        for source in remaining:
            if source.inputs and source not in seen:
                seen.add(source)
                stack.append((source, iter(source.inputs)))
                break
        else:  # every input is done
            order.append(node)
            stack.pop()
    return order


def _as_value(x: Value | float) -> Value:
    return x if isinstance(x, Value) else _Constant(x)


# The rest is checks and error messages.


class NumericalError(ArithmeticError, ValueError):
    """A value or a gradient would be infinite or undefined. It is raised at once: a NaN found later teaches nothing."""


def _finite(number: Any, what: str = "a Value") -> float:
    if type(number) is float and math.isfinite(number):  # the usual case
        return number
    if not isinstance(number, (int, Real)) and type(number).__name__ not in ("bool", "bool_"):  # NumPy's are not Real
        kind = NumericalError if isinstance(number, complex) else TypeError
        raise kind(f"{what} must be a real number, not {number!r} (of type {type(number).__name__})")
    try:
        if math.isfinite(number):
            return float(number)
    except OverflowError:
        number = "an integer beyond 1.8e308"
    raise NumericalError(f"{what} must be a finite number, not {number}")


def _no_result(what: str, op: Op, operands: Sequence[float]) -> NumericalError:
    shown = [repr(number) for number in operands[:6]] + ["..."] * (len(operands) > 6)
    infix = op in (add, subtract, multiply, divide, power)
    call = f"({shown[0]}) {op.name} ({shown[1]})" if infix else f"{op.name}({', '.join(shown)})"
    hint = ": a Value as exponent needs a positive base" if op is variable_power and operands[0] <= 0 else ""
    return NumericalError(f"{call} has no finite {what}{hint}")


def _reject_gradient(source: Value, node: Value) -> None:
    source.grad = 0.0
    if node.op and not isinstance(source, _Constant):  # nobody asked for a constant's gradient
        raise _no_result("gradient", node.op, node._operands)
