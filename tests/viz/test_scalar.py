import math

import pygraphviz
import pytest

import viz
from tinygrad_ffn import NumericalError, Op, Value, dot, grad

from .pictures import AWKWARD_LABELS, after_backward, awkward, nodes_of, parsed, seen, xor_loss


def neuron():
    w, x, b = Value(0.5, "w"), Value(2, "x"), Value(-0.3, "b")
    return (w * x + b).tanh(), w


def test_a_node_used_twice_has_two_edges():
    x = Value(3, "x")
    picture = seen(after_backward(x * x))
    assert picture.edges == [("x", "x·x", "×3")] * 2
    assert picture.box("x") == ["x", "3", "∂ 6"]


def test_every_node_of_the_xor_loss_is_shown_with_the_engines_numbers():
    loss = xor_loss()
    shown = sorted((parsed(lines[-2]), parsed(lines[-1])) for lines in seen(loss, "scalar").boxes)
    assert shown == sorted((float(f"{node.data:.3g}"), float(f"{node.grad:.3g}")) for node in nodes_of(loss))


def test_nodes_are_grouped_by_neuron():
    graph = pygraphviz.AGraph(string=viz.draw(xor_loss(), "scalar").source)
    assert [len(group) for group in graph.subgraphs()] == [6, 6, 5, 5, 8]
    assert "h₂ = ReLU(W₂·x + b₂)" in seen(xor_loss(), "scalar").groups


@pytest.mark.parametrize(
    ("sign", "apply", "first", "second"),
    [("−", Value.__sub__, "1", "−1"), ("/", Value.__truediv__, "0.5", "−0.75"), ("**", Value.__pow__, "6", "9.89")],
)
def test_operand_order_shows_by_name_or_else_by_number(sign, apply, first, second):
    assert seen(apply(Value(3, "q"), Value(2, "p"))).boxes[-1][0] == f"q {sign} p"
    for detail in ("scalar", "neuron"):
        head = f"① {sign} ②"
        assert seen(apply(Value(3), Value(2)), detail).edges == [
            ("3", head, f"① ×{first}"),
            ("2", head, f"② ×{second}"),
        ]
    assert seen(apply(Value(3, "twin"), Value(2, "twin"))).boxes[-1][0] == f"① {sign} ②"


def test_the_five_kinds_of_node_differ_even_in_grey():
    def grey(colour):
        return round(sum(w * int(colour[i : i + 2], 16) for w, i in [(0.299, 1), (0.587, 3), (0.114, 5)]) / 32)

    graph = pygraphviz.AGraph(string=viz.draw((Value(1, "w") * Value(2, "x")) + 3).source)
    looks = {(grey(n.attr["fillcolor"]), n.attr["style"], round(float(n.attr["penwidth"]))) for n in graph}
    assert len(looks) == len(graph) == 5


@pytest.mark.parametrize(
    ("build", "parameters"),
    [
        (lambda v: v("w") * v("x") + v("b"), {"w", "b"}),
        (lambda v: v("a") * v("b") + v("c"), set()),
        (lambda v: v("x") * v("y") + v("z"), set()),
        (lambda v: v("pixel") * v("weight") + v("offset"), {"weight", "offset"}),
        (lambda v: dot([v("p"), v("q")], [v("r"), v("s")]), {"p", "q"}),
        (lambda v: dot([v("x1"), v("x2")], [v("p"), v("q")]), {"p", "q"}),
    ],
)
def test_parameters_are_told_from_inputs_by_name_or_by_partner(build, parameters):
    graph = pygraphviz.AGraph(string=viz.draw(build(lambda label: Value(1, label))).source)
    square = [node.attr["label"] for node in graph if node.attr["style"] == "filled"]
    assert {label.split("<B>")[1].split("</B>")[0] for label in square} == parameters


def test_only_the_paths_that_a_relu_blocks_are_grey():
    a, b = Value(2, "a"), Value(-3, "b")
    picture = seen(after_backward((a * b).relu() + a * 0))
    assert sorted(picture.dashed) == [("a", "a·b"), ("a·b", "ReLU"), ("b", "a·b")]
    assert "blocked by ReLU" in picture.caption


@pytest.mark.parametrize(
    ("number", "text"), [(1e-7, "1e-07"), (-0.0, "0"), (-0.37754, "−0.378"), (123456, "1.23e+05"), (2.0, "2")]
)
def test_numbers_have_three_significant_digits(number, text):
    assert seen(Value(number, "a")).box("a") == ["a", text]


def test_before_backward_no_gradient_is_shown_even_if_the_leaves_hold_old_ones():
    y, w = neuron()
    w.grad = 5.0
    source = viz.draw(y).source
    assert "∂" not in source
    assert ".grad" not in source
    assert ("w", "w·x", "×2") in seen(y).edges


def test_a_constant_has_no_gradient_and_its_edge_no_derivative():
    picture = seen(after_backward(Value(3, "x") ** 2))
    assert picture.box("2") == ["2"]
    assert picture.edges == [("x", "x ** 2", "×6"), ("2", "x ** 2", "")]


def test_after_two_backward_passes_a_leaf_shows_this_graphs_gradient_and_its_grad():
    y, _ = neuron()
    assert seen(after_backward(after_backward(y))).box("w") == ["w", "0.5", "∂ 1.27", ".grad 2.54"]


def test_reassigned_data_shows_beside_the_value_that_the_forward_pass_read():
    y, w = neuron()
    w.data = 9.0
    picture = seen(after_backward(y))
    assert picture.box("w") == ["w", "0.5", "now 9", "∂ 1.27"]
    assert ("x", "w·x", "×0.5") in picture.edges


def test_a_graph_with_no_derivative_is_drawn_and_says_so():
    y = Value(0, "x") ** 0.5
    with pytest.raises(NumericalError):
        y.backward()
    picture = seen(y)
    assert picture.edges[0] == ("x", "x ** 0.5", "×undefined")
    assert picture.box("x") == ["x", "0", "∂ undefined"]


def test_a_users_op_and_a_graph_from_grad_are_drawn():
    hypot = Op("<hypot>", math.hypot, lambda out, a, b: (a / out, b / out))
    a = Value(3, "a")
    y = hypot(a, Value(4, "b"))
    assert seen(y).edges == [("a", "<hypot>(①, ②)", "① ×0.6"), ("b", "<hypot>(①, ②)", "② ×0.8")]
    assert seen(after_backward(grad(y, [a])[0])).box("a")[-1] == "∂ 0.128"  # b² / hypot³


def test_a_worksheet_gives_the_leaves_and_gives_nothing_else_away():
    y = after_backward(neuron()[0])
    assert sorted(seen(y, values=False, gradients=False).boxes) == [
        ["+"], ["b", "−0.3"], ["tanh"], ["w", "0.5"], ["w·x"], ["x", "2"]
    ]  # fmt: skip
    assert seen(y, values=False).box("tanh") == ["tanh", "∂ 1"]
    assert seen(y, gradients=False).box("tanh") == ["tanh", "0.604"]
    worksheet = seen(xor_loss(), "neuron", gradients=False)
    assert not worksheet.dashed
    assert {label for *_, label in worksheet.edges} == {""}


def test_labels_come_out_as_typed():
    names = [lines[0] for lines in seen(awkward(), "scalar").boxes]
    assert sorted(name for name in names if name in AWKWARD_LABELS) == sorted(AWKWARD_LABELS)
    assert seen(Value(1, "bell\a\ud800")).boxes[0][0] == "bell\\x07\\ud800"
