"""The two places where the tape listens in on Values, by changing their class for a short while.

The engine has no hooks for this, so that it stays easy to read and pays nothing for the tape.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ..engine import Op, Value, _apply
from ..network import Network

_DATA = vars(Value)["data"]  # the slot that holds the number
_HARMLESS = {f.__code__ for f in (_apply, Op.__call__, Network._check)}  # they read numbers, but no graph depends on it
_ONE_AT_A_TIME = threading.RLock()


@dataclass
class Seen:
    made: list[Value] = field(default_factory=list)  # every new Value, each after its inputs
    looks: list[tuple[Value, str]] = field(default_factory=list)  # whose number Python read or wrote, and where
    compared: bool = False  # by == or a hash, which treat a Value and a float differently


@contextmanager
def watching() -> Iterator[Seen]:
    """Note what this thread does with Values. `<`, `>` and `if` read `.data`, so no branch on a Value goes unseen."""
    seen, thread = Seen(), threading.get_ident()

    def look(node: Value) -> None:
        frame = sys._getframe(2)
        while frame.f_globals is _apply.__globals__ and frame.f_back:
            frame = frame.f_back
        if threading.get_ident() == thread:
            seen.looks.append((node, f"{frame.f_code.co_filename}, line {frame.f_lineno}"))

    def read(node: Value) -> Any:
        if sys._getframe(1).f_code not in _HARMLESS:
            look(node)
        return _DATA.__get__(node)

    def write(node: Value, number: float) -> None:
        if sys._getframe(1).f_code is not Value.__init__.__code__:
            look(node)
        elif threading.get_ident() == thread:
            seen.made.append(node)
        _DATA.__set__(node, number)

    def noted(method: Callable[..., Any]) -> Callable[..., Any]:
        def hook(*nodes: object) -> Any:
            seen.compared |= threading.get_ident() == thread
            return method(*nodes)

        return hook

    cls: Any = Value
    with _ONE_AT_A_TIME:
        try:
            cls.data, cls.__eq__, cls.__hash__ = property(read, write), noted(object.__eq__), noted(object.__hash__)
            yield seen
        finally:
            cls.data = _DATA
            del cls.__eq__, cls.__hash__


class Loan:
    """The parameters' numbers, lent to an array. The first touch of any parameter brings all of them back.

    To copy them back after each step would take a hundred times as long as the step, and most callbacks never look.
    """

    def __init__(self, parameters: list[Value], array: Any, slots: Any) -> None:
        self._parameters, self._array, self._slots, self._out = parameters, array, slots, False
        self._classes = [type(p) for p in parameters]
        self._away = {cls: self._tripwire(cls) for cls in set(self._classes)}

    def take(self) -> None:
        """Make the array current."""
        if not self._out:
            self._array[self._slots] = [p.data for p in self._parameters]
            self._out = True
            for p in self._parameters:
                p.__class__ = self._away[type(p)]

    def give_back(self) -> None:
        """Make the model current."""
        if self._out:
            for p, cls, number in zip(self._parameters, self._classes, self._array[self._slots].tolist()):
                _set_class(p, cls)
                p.data = number
            self._out = False

    def _tripwire(self, cls: type[Value]) -> type[Value]:
        def get(p: Value, name: str) -> Any:
            self.give_back()
            return getattr(p, name)

        def put(p: Value, name: str, value: object) -> None:
            self.give_back()
            setattr(p, name, value)

        return type(cls.__name__, (cls,), {"__slots__": (), "__getattribute__": get, "__setattr__": put})


_set_class = vars(object)["__class__"].__set__
