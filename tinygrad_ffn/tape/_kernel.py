"""The machine that replays a tape. All compiled code is in this file, since Numba's cache sees no edits elsewhere.

An instruction (opcode, m, n, out, a, b) makes m nodes, of n operands each for a sum or a dot. `out`, `a` and `b` are
the first slots of runs in v, the values, and in g, their gradients. Indices are unsigned: then Numba does not test each
for a negative one, and loops vectorise.

The kernel raises nothing. It adds up the squares of all values and gradients, and gives up if that alarm is not below
1e200, which a NaN never is. Below it no product can have overflowed, even in a gradient that the tape leaves out.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Array = Any
_F = TypeVar("_F", bound=Callable[..., Any])

ADD, SUBTRACT, MULTIPLY, DIVIDE, NEGATE, EXP, LOG, TANH, RELU, POWER, VARIABLE_POWER, SUM, MAX = range(13)
GATHER, SOFTMAX_LOSS = 13, 14
DOT = 15  # m dots that share their second operand: out = Ab
LAYER = 16  # a DOT whose weights are used nowhere else, so that they can move in the backward sweep
FIRST_LAYER = 17  # a LAYER that reads only data, which needs no gradient

_ALARM = 1e200
# Sums may be reordered and fused with products. The other fastmath flags would assume that there is no NaN.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "_nrt": False}


def _compiled(function: _F) -> _F:
    """Numba caches beside this file, or else in the user's cache folder. With neither, it must compile each time."""
    try:
        return cast(_F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(_F, numba.njit(**_OPTIONS)(function))


@_compiled
def forward(code: Array, sources: Array, v: Array, label: int) -> None:
    for i in range(len(code)):
        op, m, n, out, a, b = code[i, 0], code[i, 1], code[i, 2], code[i, 3], code[i, 4], code[i, 5]
        if op >= DOT:
            for k in range(m):
                total = 0.0
                for j in range(n):
                    total += v[a + k * n + j] * v[b + j]
                v[out + k] = total
        elif op == ADD:
            for k in range(m):
                v[out + k] = v[a + k] + v[b + k]
        elif op == RELU:
            for k in range(m):
                v[out + k] = 0.0 if v[a + k] <= 0 else v[a + k]
        elif op == GATHER:
            for k in range(m):
                v[out + k] = v[sources[a + k]]
        elif op == SUM or op == MAX:
            for k in range(m):
                total = 0.0 if op == SUM else -math.inf
                for j in range(n):
                    total = total + v[a + k * n + j] if op == SUM else max(total, v[a + k * n + j])
                v[out + k] = total
        elif op == SOFTMAX_LOSS:
            largest, norm = v[a], 0.0
            for j in range(n):
                largest = max(largest, v[a + j])
            for j in range(n):
                v[b + j] = math.exp(v[a + j] - largest)
                norm += v[b + j]
            v[b + n], v[out] = norm, math.log(norm) - (v[a + label] - largest)
        else:
            for k in range(m):
                v[out + k] = _value(op, v[a + k], v[b + k])


@_compiled
def backward(code: Array, sources: Array, v: Array, g: Array, label: int, eta: float) -> None:
    for i in range(len(code) - 1, -1, -1):
        op, m, n, out, a, b = code[i, 0], code[i, 1], code[i, 2], code[i, 3], code[i, 4], code[i, 5]
        if op >= DOT:
            for k in range(m):
                w, upstream = a + k * n, g[out + k]
                if upstream == 0:
                    continue
                if op != FIRST_LAYER:
                    for j in range(n):
                        g[b + j] += v[w + j] * upstream
                if op == DOT:
                    for j in range(n):
                        g[w + j] += v[b + j] * upstream
                else:
                    for j in range(n):
                        v[w + j] -= eta * upstream * v[b + j]
        elif op == ADD:
            for k in range(m):
                g[a + k] += g[out + k]
                g[b + k] += g[out + k]
        elif op == RELU:
            for k in range(m):
                g[a + k] += 0.0 if v[a + k] <= 0 else g[out + k]
        elif op == GATHER:
            for k in range(m):
                g[sources[a + k]] += g[out + k]
        elif op == SUM:
            for k in range(m):
                for j in range(n):
                    g[a + k * n + j] += g[out + k]
        elif op == SOFTMAX_LOSS:
            for j in range(n):
                g[a + j] += v[b + j] / v[b + n]
            g[a + label] -= 1
        elif op != MAX:
            for k in range(m):
                by_a, by_b = _derivatives(op, v[out + k], v[a + k], v[b + k])
                g[a + k] += by_a * g[out + k]
                g[b + k] += by_b * g[out + k]


@_compiled
def _value(op: int, a: float, b: float) -> float:
    if op == TANH:
        return math.tanh(a)
    if op == SUBTRACT:
        return a - b
    if op == MULTIPLY:
        return a * b
    if op == DIVIDE:
        return a / b
    if op == NEGATE:
        return -a
    if op == EXP:
        return math.exp(a)
    if op == LOG:
        return math.log(a)
    return math.pow(a, b) if op == POWER or a > 0 else math.nan


@_compiled
def _derivatives(op: int, out: float, a: float, b: float) -> tuple[float, float]:
    if op == TANH:
        return 1 - out * out, 0.0
    if op == SUBTRACT:
        return 1.0, -1.0
    if op == MULTIPLY:
        return b, a
    if op == DIVIDE:
        return 1 / b, -out / b
    if op == NEGATE:
        return -1.0, 0.0
    if op == EXP:
        return out, 0.0
    if op == LOG:
        return 1 / a, 0.0
    if op == POWER:
        return b * math.pow(a, b - 1) if b else 0.0, 0.0
    return b * math.pow(a, b - 1), out * math.log(a)


@_compiled
def train(code, sources, memory, first, loss, inputs, labels, draws, rates, losses):
    v, g, moves = memory[0], memory[1], memory[2]
    first, size = numba.uint64(first), numba.uint64(len(v))
    for t in range(len(draws)):
        i, eta = draws[t], rates[t]
        for j in range(numba.uint64(inputs.shape[1])):
            v[first + j] = inputs[i, j]
        forward(code, sources, v, labels[i])
        losses[t], g[loss] = v[loss], 1.0
        backward(code, sources, v, g, labels[i], eta)
        alarm = 0.0
        for j in range(first, size):
            alarm += v[j] * v[j] + g[j] * g[j]
            v[j] -= eta * g[j] * moves[j]
            g[j] = 0.0
        if not alarm < _ALARM:
            return False
    alarm = 0.0
    for j in range(size):
        alarm += v[j] * v[j]
    return alarm < _ALARM


@_compiled
def evaluate(code, sources, memory, first, output, inputs, outputs):
    v = memory[0]
    first, size = numba.uint64(first), numba.uint64(len(v))
    for i in range(len(inputs)):
        for j in range(numba.uint64(inputs.shape[1])):
            v[first + j] = inputs[i, j]
        forward(code, sources, v, numba.uint64(0))
        alarm = 0.0
        for j in range(first, size):
            alarm += v[j] * v[j]
        for k in range(outputs.shape[1]):
            outputs[i, k] = v[output + k] if alarm < _ALARM else math.nan
