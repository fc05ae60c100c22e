"""A computation graph as a Graphviz picture."""

from pathlib import Path

import graphviz
import pygraphviz

from tinygrad_ffn.engine import Value, _topological_order


def draw(root: Value) -> graphviz.Digraph:
    """One box a node, with its name, operation, value and gradient."""
    inner = _topological_order(root)
    nodes = dict.fromkeys([*(source for node in inner for source in node.inputs), root])
    names = {node: f"n{i}" for i, node in enumerate(nodes)}
    graph = graphviz.Digraph(graph_attr={"rankdir": "LR"}, node_attr={"shape": "box"})
    for node, name in names.items():
        lines = [node.label, node.op.name if node.op else "", f"{node.data:.3g}", f"∂ {node.grad:.3g}"]
        graph.node(name, graphviz.nohtml("\\n".join(graphviz.escape(line) for line in lines if line)))
        graph.edges((names[source], name) for source in node.inputs)
    return graph


def render(root: Value, path: str | Path) -> None:
    """Write the picture in the format that the path's ending names. Graphviz runs inside this process."""
    pygraphviz.AGraph(string=draw(root).source).draw(str(path), prog="dot")
