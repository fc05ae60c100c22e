"""Graphviz inside this process, so that no `dot` need be installed."""

import re
from pathlib import Path
from typing import Any

import graphviz
import pygraphviz

from ._files import write
from ._fonts import load_fonts
from ._layout import Layout, arrange

_DPI, _MOST_PIXELS = 192, 8000  # sharp on a projector, but no side of a bitmap grows without bound
_BITMAPS = ("png", "jpg", "jpeg", "jpe", "gif")


class Digraph(graphviz.Digraph):  # type: ignore[misc]
    """A `graphviz.Digraph` whose `pipe`, `render` and notebook display call the library in place of the program."""

    def _pipe_lines(self, engine: str, format: str, lines: Any, **options: Any) -> bytes:
        source = "".join(lines)
        variant = ":".join(filter(None, [format, options["renderer"], options["formatter"]]))
        return paint(source, variant, arrange(source) if engine == "dot" else None, engine)

    def _pipe_lines_string(self, *args: Any, encoding: str, **options: Any) -> str:
        return self._pipe_lines(*args, **options).decode(encoding)

    def _render(self, engine: str, format: str, source: str, **options: Any) -> str:
        suffixes = filter(None, [options["formatter"], options["renderer"], format])
        path = Path(options["outfile"] or ".".join([source, *suffixes]))
        if options["raise_if_result_exists"] and path.exists():
            raise graphviz.FileExistsError(f"output file exists: {str(path)!r}")
        write(path, self._pipe_lines(engine, format, iter(self), **options))
        return str(path)


def paint(source: str, format: str, layout: Layout | None, engine: str = "dot") -> bytes:
    """The file for some DOT. Without a layout, Graphviz makes its own."""
    load_fonts()
    graph = pygraphviz.AGraph(string=source)
    if layout:
        layout.pin(graph)
        if format in _BITMAPS and not graph.graph_attr.get("dpi"):
            graph.graph_attr["dpi"] = min(_DPI, 72 * _MOST_PIXELS // max(layout.width, layout.height))
    try:
        data: bytes = graph.draw(format=format, prog="nop2" if layout else engine)
    except TypeError as error:  # how pygraphviz says that it painted nothing
        raise ValueError(f"the built-in Graphviz cannot write {format!r}: try svg, png or pdf") from error
    return _undated(data) if format == "pdf" else data


def _undated(pdf: bytes) -> bytes:
    """Spaces take the place of the date, so the bytes are the same on every run and no offset in the file moves."""
    return re.sub(rb"/CreationDate \([^)]*\)", lambda match: b" " * len(match[0]), pdf)
