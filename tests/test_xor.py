import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tinygrad_ffn import Feedforward, Network, sgd, xor

# Multiples of 1/64 add exactly, so rounding cannot tip a margin of zero either way.
sixty_fourths = st.integers(-640, 640).map(lambda n: n / 64)
linear_parameters = st.tuples(*[sixty_fourths] * 6)


def linear(parameters):
    model = Feedforward(Network(2, []), xor.LABELS)
    for p, data in zip(model.parameters(), parameters, strict=True):
        p.data = data
    return model


def right(model):
    return sum(model.probabilities(x)[y] > 0.5 for x, y in xor.EXAMPLES)


@given(linear_parameters, st.tuples(sixty_fourths, sixty_fourths))
def test_lemma_1_a_linear_model_prefers_the_label_with_the_sign_of_the_margin(parameters, x):
    model = linear(parameters)
    u, gamma = xor.boundary(model)
    margin, p = u[0] * x[0] + u[1] * x[1] + gamma, model.probabilities(x)
    assert (p[+1] > 0.5, p[-1] > 0.5) == (margin > 0, margin < 0)
    assert p[+1] == pytest.approx(1 / (1 + math.exp(-margin)), rel=1e-12)


@given(linear_parameters)
@example((0, 0, 0, 1, 1, -0.5))
def test_theorem_1_no_linear_model_gets_all_four_right(parameters):
    assert right(linear(parameters)) <= 3


def test_a_linear_model_can_get_three_right():
    assert right(linear((0, 0, 0, 1, 1, -0.5))) == 3


@pytest.mark.parametrize(
    ("x", "z", "h", "margin"),
    [
        ((0, 0), [0, -1], [0, 0], -0.5),
        ((1, 0), [1, 0], [1, 0], 0.5),
        ((0, 1), [1, 0], [1, 0], 0.5),
        ((1, 1), [2, 1], [2, 1], -0.5),
    ],
)
def test_theorem_2_two_relu_units_give_every_example_a_margin_of_a_half(x, z, h, margin):
    model = xor.hand_built()
    hidden, scores = model.phi(x), model.scores(x)
    assert [node.inputs[0].data for node in hidden] == z
    assert [node.data for node in hidden] == h
    assert scores[+1].data - scores[-1].data == margin
    assert (xor.boundary(model), right(model)) == (([1, -2], -0.5), 4)


def test_sgd_teaches_xor_to_a_network():
    model = Feedforward(Network(2, [4]), xor.LABELS)
    sgd(model, xor.EXAMPLES)
    assert right(model) == 4


def test_a_boundary_needs_the_two_labels():
    with pytest.raises(ValueError, match="labels -1 and"):
        xor.boundary(Feedforward(Network(2, []), "ab"))
