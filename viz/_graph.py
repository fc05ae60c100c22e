"""From a Value to a picture or a file: the choice of detail, the limits and the formats."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Literal, get_args

import graphviz

from tinygrad_ffn import Value

from ._anatomy import Anatomy
from ._dot import digraph, legend
from ._files import write
from ._frames import frames
from ._layers import layer
from ._layout import arrange
from ._nodes import neuron, scalar
from ._page import page
from ._picture import Picture
from ._trace import Trace

_Detail = Literal["auto", "scalar", "neuron", "layer"]

_IMAGES = (".svg", ".png", ".pdf", ".dot")
_MOST_BOXES, _MOST_EDGES, _MOST_LAYERS = 500, 1000, 100
_READABLE, _LARGE = 12, 20.5  # pixels of type on a slide of 1600×900
_ROOM_TO_WRITE = " " * 13
_HOPELESS = 200  # so many boxes or edges are never readable there, so `auto` does not lay them out to see


def draw(root: Value, detail: _Detail = "auto", *, values: bool = True, gradients: bool = True) -> graphviz.Digraph:
    """The graph that computed `root`, with each node's value and gradient and each edge's local derivative.

    `detail` is "scalar" (every node), "neuron" (named nodes), "layer", or "auto": the finest that a slide can hold.
    For a worksheet, `values=False` hides the computed values, and `gradients=False` all derivatives.
    """
    picture = _picture(root, detail, values, gradients)
    if gradients and not root.grad:
        picture = picture.without_gradients(leaving="")  # backward() has not run
    return digraph(picture, legend(picture))


def render(
    root: Value, path: str | PathLike[str], detail: _Detail = "auto", *, values: bool = True, gradients: bool = True
) -> Path:
    """Write what `draw` draws as .svg, .png, .pdf or .dot, or write the step-by-step page as .html."""
    path = Path(path)
    format = _format(path, (*_IMAGES, ".html"))
    if format == "html":
        data = page(_picture(root, detail, values, gradients)).encode()
    else:
        graph = draw(root, detail, values=values, gradients=gradients)
        data = graph.source.encode() if format == "dot" else graph.pipe(format=format)
    write(path, data)
    return path


def render_frames(
    root: Value, path: str | PathLike[str], detail: _Detail = "auto", *, values: bool = True, gradients: bool = True
) -> list[Path]:
    """Write each step of the page as a picture for a slide: "step.png" gives step-01.png, step-02.png and so on."""
    path = Path(path)
    format = _format(path, _IMAGES)
    images = frames(_picture(root, detail, values, gradients), format)
    digits = max(2, len(str(len(images))))
    paths = [path.with_stem(f"{path.stem}-{k:0{digits}}") for k in range(1, len(images) + 1)]
    for numbered, image in zip(paths, images):
        write(numbered, image)
    return paths


def _format(path: Path, endings: tuple[str, ...]) -> str:
    if path.suffix.lower() not in endings:
        raise ValueError(f"cannot write {str(path)!r}: the name must end in {', '.join(endings[:-1])} or {endings[-1]}")
    return path.suffix.lower()[1:]


def _picture(root: Value, detail: str, values: bool, gradients: bool) -> Picture:
    if not isinstance(root, Value):
        raise TypeError(f"a picture is drawn from one Value, such as a loss, not from a {type(root).__name__}")
    if detail not in get_args(_Detail):
        raise ValueError(f'detail must be "auto", "scalar", "neuron" or "layer", not {detail!r}')
    if detail == "scalar" and _exceeds(root, _MOST_BOXES, _MOST_EDGES):
        raise _too_large(detail, '"auto", "neuron" or "layer"')
    trace = Trace(root)
    anatomy = Anatomy(trace)
    if detail == "auto":
        readable = (picture for picture in _candidates(trace, anatomy) if _type_size(picture) >= _READABLE)
        picture = next(readable, None) or layer(trace, anatomy, most=7)
    elif detail == "scalar":
        picture = scalar(trace, anatomy)
    elif detail == "layer":
        picture = layer(trace, anatomy, _MOST_LAYERS)
    elif _named_nodes(anatomy) > _MOST_BOXES or len((picture := _neuron(trace, anatomy)).edges) > _MOST_EDGES:
        raise _too_large(detail, '"auto" or "layer"')
    picture = picture if values else picture.without_values(_ROOM_TO_WRITE)
    return picture if gradients else picture.without_gradients(_ROOM_TO_WRITE).without_derivatives(_ROOM_TO_WRITE)


def _candidates(trace: Trace, anatomy: Anatomy) -> Iterator[Picture]:
    if not _exceeds(trace.root, _HOPELESS, _HOPELESS):
        yield scalar(trace, anatomy)
    if _named_nodes(anatomy) <= _HOPELESS:
        yield _neuron(trace, anatomy)
    yield layer(trace, anatomy, most=24)


def _neuron(trace: Trace, anatomy: Anatomy) -> Picture:
    """Parameters are listed in the boxes only if the type stays large."""
    picture = neuron(trace, anatomy, listing=True)
    crowded = any(box.parameters for box in picture.boxes) and _type_size(picture) < _LARGE
    return neuron(trace, anatomy, listing=False) if crowded else picture


def _type_size(picture: Picture) -> float:
    """Judged with everything shown, so that a worksheet gets the same detail as its answer key."""
    layout = arrange(digraph(picture, legend(picture)).source) if len(picture.edges) <= _HOPELESS else None
    return layout.type_size if layout else 0.0


def _named_nodes(anatomy: Anatomy) -> int:
    return len(anatomy.inputs) + len(anatomy.named)


def _exceeds(root: Value, most_nodes: int, most_edges: int) -> bool:
    """Stops counting at the limit, so that a huge graph is refused at once."""
    seen, waiting, edges = {root}, [root], 0
    while waiting and len(seen) <= most_nodes and edges <= most_edges:
        inputs = waiting.pop().inputs
        edges += len(inputs)
        waiting += [source for source in dict.fromkeys(inputs) if source not in seen]
        seen.update(inputs)
    return len(seen) > most_nodes or edges > most_edges


def _too_large(detail: str, others: str) -> ValueError:
    return ValueError(
        f'at detail "{detail}" this graph passes the limit of {_MOST_BOXES} boxes and {_MOST_EDGES:,} edges: '
        f"set detail to {others}, or draw a node nearer the inputs"
    )
