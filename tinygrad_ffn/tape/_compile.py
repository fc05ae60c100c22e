"""From a graph to a tape: a slot in one array for every node, and a short list of instructions.

Nodes of the same depth and operation become one instruction, which reads runs of neighbouring slots and writes one.
So a layer, whoever wrote it, is three instructions (dot, +, transfer), and each is a loop that the processor can do
several slots at a time. A leaf gets its slot when a run first needs it. Operands that lie apart are copied together.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from .. import engine
from ..model import shift
from . import _kernel as kernel
from ._trace import Floats, Graph, refusal

OPCODES = {
    engine.add: kernel.ADD,
    engine.subtract: kernel.SUBTRACT,
    engine.multiply: kernel.MULTIPLY,
    engine.divide: kernel.DIVIDE,
    engine.negate: kernel.NEGATE,
    engine.exp: kernel.EXP,
    engine.log: kernel.LOG,
    engine.tanh: kernel.TANH,
    engine.relu: kernel.RELU,
    engine.power: kernel.POWER,
    engine.variable_power: kernel.VARIABLE_POWER,
    engine.total: kernel.SUM,
    engine.inner_product: kernel.DOT,
    shift: kernel.MAX,
}
_LINE = 8  # slots in a cache line: a run that starts on one is quicker to read


@dataclass
class Tape:
    code: NDArray[np.uint64]  # a row (opcode, m, n, out, a, b) for each instruction
    sources: NDArray[np.uint64]  # the slots that GATHER copies from
    memory: Floats  # three rows: each slot's value, its gradient, and 1 if it is a parameter that moves after the sweep
    inputs: int  # the slot of the first input. Before it lie the weights that move during the backward sweep
    parameters: NDArray[np.intp]  # the slot of each
    outputs: int  # the slot of the first output
    work: int  # operands in the graph, as a measure of the time that a step takes


def compile_graph(graph: Graph, softmax_loss: bool = False) -> Tape:
    """With `softmax_loss`, the outputs are scores and the tape goes on to their loss."""
    first_constant = graph.parameters + graph.inputs
    first_inner = first_constant + len(graph.constants)
    groups = _groups(graph, first_inner)
    operands = np.fromiter(chain(graph.outputs, *(args for _, args in graph.inner)), np.intp)
    layout = _Layout(first_inner + len(graph.inner))

    # A weight that is used once has its whole gradient at that use, and can move there and then.
    used_once = np.bincount(operands, minlength=len(layout.slot)) == 1
    used_once[graph.parameters :] = False
    for group in groups:
        if group.opcode == kernel.DOT and used_once[group.a].all():
            from_data = all(graph.parameters <= node < first_inner for node in group.b)
            group.opcode = kernel.FIRST_LAYER if from_data else kernel.LAYER
            layout.place(group.a)

    inputs = layout.place(range(graph.parameters, first_constant))
    for group in groups:
        m, a, b = len(group.nodes), layout.run(group.a), layout.run(group.b)
        layout.code.append((group.opcode, m, len(group.a) // m, layout.place(group.nodes), a, b))
    outputs = layout.run(graph.outputs)
    if softmax_loss:
        n = len(graph.outputs)
        scores, exps, outputs = outputs, layout.reserve(n + 1), layout.reserve(1)
        layout.code.append((kernel.SOFTMAX_LOSS, 1, n, outputs, scores, exps))
    layout.place(np.flatnonzero(layout.slot < 0).tolist())  # parameters that nothing uses

    memory = _aligned_zeros(3, layout.reserve(0))
    memory[0, layout.slot[first_constant:first_inner]] = graph.constants
    memory[2, layout.slot[: graph.parameters]] = 1
    code, sources = np.array(layout.code, np.uint64).reshape(-1, 6), np.array(layout.sources, np.uint64)
    return Tape(code, sources, memory, inputs, layout.slot[: graph.parameters], outputs, len(operands))


@dataclass
class _Group:
    """The nodes of one instruction, with their first and second operands. Dots share the second, as in a layer."""

    opcode: int
    nodes: list[int]
    a: list[int]
    b: list[int]


def _groups(graph: Graph, first_inner: int) -> list[_Group]:
    """The inner nodes in groups, each after those that it depends on."""
    depth = [0] * first_inner
    levels: dict[int, dict[object, _Group]] = defaultdict(dict)
    for node, (op, args) in enumerate(graph.inner, first_inner):
        if op not in OPCODES:
            raise refusal(f"it has no machine code for {op}. Write that operation with the built-in ones")
        depth.append(1 + max(map(depth.__getitem__, args), default=0))
        opcode = OPCODES[op]
        half = len(args) // 2 if opcode == kernel.DOT else len(args) if opcode in (kernel.SUM, kernel.MAX) else 1
        a, b = args[:half], args[half:]
        if opcode == kernel.DOT and b[0] < graph.parameters <= a[0]:
            a, b = b, a  # x·w is w·x
        shared, own = (b, ()) if opcode == kernel.DOT else ((), b)
        group = levels[depth[node]].setdefault((opcode, half, shared), _Group(opcode, [], [], list(shared)))
        group.nodes.append(node)
        group.a += a
        group.b += own
    return [group for level in sorted(levels) for group in levels[level].values()]


class _Layout:
    """Hands out slots."""

    def __init__(self, nodes: int) -> None:
        self.slot = np.full(nodes, -1, np.intp)
        self.code: list[tuple[int, ...]] = []
        self.sources: list[int] = []
        self._size = 0

    def reserve(self, count: int) -> int:
        start = self._size + -self._size % _LINE
        self._size = start + count
        return start

    def place(self, nodes: Sequence[int]) -> int:
        start = self.reserve(len(nodes))
        self.slot[nodes] = np.arange(start, start + len(nodes))
        return start

    def run(self, nodes: list[int]) -> int:
        """The first of a run of slots that hold `nodes`, in order."""
        if not nodes:
            return 0
        index = np.array(nodes)
        self.place(list(dict.fromkeys(index[self.slot[index] < 0].tolist())))
        slots = self.slot[index]
        if (np.diff(slots) == 1).all():
            return int(slots[0])
        start = self.reserve(len(nodes))
        self.code.append((kernel.GATHER, len(nodes), 1, start, len(self.sources), 0))
        self.sources += slots.tolist()
        return start


def _aligned_zeros(rows: int, columns: int) -> Floats:
    spare = np.zeros(rows * columns + _LINE)
    start = -(spare.ctypes.data // spare.itemsize) % _LINE
    return spare[start : start + rows * columns].reshape(rows, columns)
