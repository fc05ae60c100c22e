"""Sees what a model does that its graph does not show, such as a branch on a Value's number.

The engine has no hooks for this, so that it stays easy to read and pays nothing for the tape. For the length of one
call of the model, three attributes of the class Value are replaced by ones that take notes.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ..engine import Op, Value, _apply
from ..network import Network

_SLOT = vars(Value)["data"]
_HARMLESS = {f.__code__ for f in (_apply, Op.__call__, Network._check)}  # they read numbers, but choose nothing by them
_ONE_AT_A_TIME = threading.RLock()


@dataclass
class Seen:
    made: list[Value] = field(default_factory=list)  # every new Value, each after its inputs
    looks: list[tuple[Value, str]] = field(default_factory=list)  # whose number Python read or set, and where
    compared: bool = False  # by == or by hash, which go by identity for a Value and by the number for a float


@contextmanager
def watching() -> Iterator[Seen]:
    """Note what this thread does with Values. `<`, `>` and `if` read `.data`, so no branch on a Value goes unseen."""
    seen, thread = Seen(), threading.get_ident()

    def look(node: Value) -> None:
        frame = sys._getframe(2)
        while frame.f_globals is _apply.__globals__ and frame.f_back:  # from Value.__lt__ to the line with the <
            frame = frame.f_back
        if threading.get_ident() == thread:
            seen.looks.append((node, f"{frame.f_code.co_filename}, line {frame.f_lineno}"))

    def read(node: Value) -> Any:
        if sys._getframe(1).f_code not in _HARMLESS:
            look(node)
        return _SLOT.__get__(node)

    def write(node: Value, number: float) -> None:
        if sys._getframe(1).f_code is not Value.__init__.__code__:
            look(node)
        elif threading.get_ident() == thread:
            seen.made.append(node)
        _SLOT.__set__(node, number)

    def noting(comparison: Callable[..., Any]) -> Callable[..., Any]:
        def compare(*nodes: object) -> Any:
            seen.compared |= threading.get_ident() == thread
            return comparison(*nodes)

        return compare

    cls: Any = Value
    with _ONE_AT_A_TIME:
        before = cls.data, cls.__eq__, cls.__hash__
        try:
            cls.data, cls.__eq__, cls.__hash__ = property(read, write), noting(cls.__eq__), noting(cls.__hash__)
            yield seen
        finally:
            cls.data, cls.__eq__, cls.__hash__ = before
