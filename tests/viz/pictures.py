"""Graphs to draw, and a reader of the SVG that comes out."""

import random
import xml.etree.ElementTree as ET
from dataclasses import dataclass

import viz
from tinygrad_ffn import Feedforward, Network, Value, xor

_SVG = "{http://www.w3.org/2000/svg}"

AWKWARD_LABELS = [
    "a:b",
    "<b>",
    "{x|y}",
    "end\\",
    '"',
    "&",
    "</script>",
    "θ₁",
    "twin",
    "twin",
    "\\N",
    "&amp;",
    "]]>",
    "$svg",
]


def after_backward(root):
    root.backward()
    return root


def xor_loss(x=(1, 0), y=+1):
    return after_backward(xor.hand_built().loss(x, y))


def network_loss(inputs, hidden, labels, transfer="tanh"):
    rng = random.Random(0)
    model = Feedforward(Network(inputs, hidden, transfer), range(labels))
    return after_backward(model.loss([rng.gauss(0, 1) for _ in range(inputs)], 1))


def awkward():
    total = sum((Value(k, label) for k, label in enumerate(AWKWARD_LABELS[1:])), Value(0.5, AWKWARD_LABELS[0]))
    total.label = "</title><i>"
    return after_backward(total)


def nodes_of(root):
    found = [root]
    for node in found:
        found += [source for source in dict.fromkeys(node.inputs) if source not in found]
    return found


@dataclass
class Seen:
    boxes: list  # the lines of each, the result last
    edges: list  # (the first line of its tail, that of its head, its label)
    dashed: list  # (tail, head)
    groups: list
    caption: str
    pixels: float  # the smallest type, fitted to 1600×900

    def box(self, first_line):
        (lines,) = [lines for lines in self.boxes if lines[0] == first_line]
        return lines


def seen(root, detail="auto", **options):
    return read(viz.draw(root, detail, **options).pipe(format="svg"))


def read(svg):
    tree = ET.fromstring(svg)

    def parts(kind):
        return [g for g in tree.iter(f"{_SVG}g") if g.get("class") == kind]

    def lines(element):
        return [text.text.strip() for text in element.findall(f"{_SVG}text") if text.text.strip()]

    def ends(edge):
        return tuple(boxes[name][0] for name in edge.find(f"{_SVG}title").text.split("->"))

    boxes = {g.find(f"{_SVG}title").text: lines(g) or [""] for g in parts("node")}
    scale = min(1600 / float(tree.get("width")[:-2]), 900 / float(tree.get("height")[:-2]))
    return Seen(
        boxes=[boxes[name] for name in sorted(boxes, key=lambda name: (len(name), name))],
        edges=[(*ends(g), "".join(lines(g))) for g in parts("edge")],
        dashed=[ends(g) for g in parts("edge") if g.find(f"{_SVG}path").get("stroke-dasharray")],
        groups=["".join(lines(g)) for g in parts("cluster")],
        caption=" ".join(lines(parts("graph")[0])),
        pixels=scale * min(float(text.get("font-size")) for text in tree.iter(f"{_SVG}text")),
    )


def parsed(text):
    """The number at the end of "∂ −0.378" or "×2"."""
    return float(text.replace("×", " ").split()[-1].replace("−", "-"))
