import math
import subprocess
import sys
from io import BytesIO

import numpy as np
import pytest

import viz
from tinygrad_ffn import Feedforward, Network, Value, xor
from tinygrad_ffn.loglinear import per_label

from .pictures import network_loss, nodes_of, xor_loss


def colour_at(figure, axes, point):
    image = BytesIO()
    figure.savefig(image, format="rgba")
    width, height = figure.canvas.get_width_height()
    x, y = axes.transData.transform(point)
    return np.frombuffer(image.getvalue(), np.uint8).reshape(height, width, 4)[height - int(y), int(x)].astype(int)


def test_a_short_loss_curve_shows_every_loss():
    (line,) = viz.loss_curve([3.0, 1.0, 2.0]).axes[0].lines
    assert line.get_xydata().tolist() == [[1, 3], [2, 1], [3, 2]]


def test_half_a_million_noisy_losses_become_their_trend():
    trend = np.linspace(2, 1, 500_000)
    (line,) = viz.loss_curve(list(trend * np.random.default_rng(0).exponential(size=trend.size))).axes[0].lines
    steps, means = line.get_xydata().T
    assert len(steps) == 100
    assert means == pytest.approx(trend[steps.astype(int)], rel=0.06)  # four standard errors of 5,000 losses


def test_the_names_of_runs_stay_text():
    figure = viz.loss_curve({"_first": [1.0], r"$\broken$": [2.0]})
    figure.savefig(BytesIO())
    assert len(figure.axes[0].get_legend().get_texts()) == 2


def test_decision_regions_are_coloured_as_the_model_predicts():
    figure = viz.decision_regions(xor.hand_built(), xor.EXAMPLES)
    (axes,) = figure.axes
    assert axes.get_title() == "4 of 4 right"
    for point, is_blue in [((-0.2, -0.2), True), ((0.5, 0.5), False), ((1.2, 1.2), True)]:
        red, _, blue, _ = colour_at(figure, axes, point)
        assert (blue > red) == is_blue


def test_each_named_model_gets_a_panel_with_any_number_of_labels():
    examples = [((0, 5), "a"), ((100, 5), "b"), ((50, 5), "c")]
    models = {"log-linear": per_label(list, 2, "abc"), "network": Feedforward(Network(2, [1]), "abc")}
    figure = viz.decision_regions(models, examples)
    assert [axes.get_title().split(":")[0] for axes in figure.axes] == list(models)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["y = a", "y = b", "y = c"]


def test_in_hidden_space_two_of_xors_examples_fall_on_one_point():
    notes = viz.hidden_space(xor.hand_built(), xor.EXAMPLES).axes[1].texts
    assert {note.xy: note.get_text() for note in notes} == {
        (0, 0): "(0, 0)",
        (1, 0): "(0, 1)\n(1, 0)",
        (2, 1): "(1, 1)",
    }


def test_gradient_sizes_are_those_of_the_activations():
    loss = network_loss(3, [4, 4], 2)
    (line,) = viz.gradient_sizes(loss).axes[0].lines
    layers = [[n.grad for n in nodes_of(loss) if n.label.startswith(name)] for name in ("x", "h⁽¹⁾", "h⁽²⁾", "score")]
    assert line.get_ydata() == pytest.approx([math.sqrt(np.mean(np.square(layer))) for layer in layers])


def test_a_gradient_of_zero_is_marked_on_the_logarithmic_axis():
    (axes,) = viz.gradient_sizes(xor_loss((0, 0), -1)).axes
    assert [(text.get_position()[0], text.get_text()) for text in axes.texts] == [(0, "0")]


def test_plots_never_load_pyplot():
    script = "import io, sys, viz; viz.loss_curve([1]).savefig(io.BytesIO()); print('matplotlib.pyplot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        (lambda: viz.loss_curve([]), "one or more finite numbers"),
        (lambda: viz.loss_curve([1.0, math.nan]), "one or more finite numbers"),
        (lambda: viz.decision_regions(xor.hand_built(), []), "no examples"),
        (lambda: viz.decision_regions(xor.hand_built(), [((1, 2, 3), 1)]), r"examples\[0\] has length 3"),
        (lambda: viz.decision_regions(xor.hand_built(), [((1, 2), 7)]), "has the label 7"),
        (lambda: viz.hidden_space(Feedforward(Network(2, [3]), xor.LABELS), xor.EXAMPLES), "this one has 3"),
        (lambda: viz.gradient_sizes(Value(1)), "at least one layer"),
    ],
)
def test_what_cannot_be_plotted_is_refused_with_the_reason(plot, message):
    with pytest.raises(ValueError, match=message):
        plot()
