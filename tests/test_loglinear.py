import math
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinygrad_ffn import Feedforward, Network, sgd, xor
from tinygrad_ffn.loglinear import LogLinear, as_loglinear, per_label

from .test_network import inputs, numbers

WORDS = [("walking", "verb"), ("singing", "verb"), ("Paris", "name"), ("Ada", "name")]


def features(word, tag):
    return [word.endswith("ing") and tag == "verb", word.istitle() and tag == "name", len(word) * (tag == "verb") / 9]


def normalised(scores):
    return {y: math.exp(s) / sum(map(math.exp, scores.values())) for y, s in scores.items()}


def inner(a, b):
    return sum(aj * bj for aj, bj in zip(a, b, strict=True))


def test_the_log_linear_model_is_the_softmax_of_v_dot_f():
    model = LogLinear(features, 3, ["verb", "name"])
    expected = normalised({y: inner(numbers(model.v), features("Peking", y)) for y in model.labels})
    assert model.probabilities("Peking") == pytest.approx(expected, rel=1e-12)


def test_the_same_sgd_trains_a_log_linear_model():
    model = LogLinear(features, 3, ["verb", "name"])
    sgd(model, WORDS, steps=300)
    assert all(model.probabilities(word)[tag] > 0.8 for word, tag in WORDS)
    assert [model.predict(word) for word in ("running", "Rome")] == ["verb", "name"]


@pytest.mark.parametrize("bias", [True, False])
def test_the_per_label_form_scores_v_of_y_dot_f_with_or_without_gamma(bias):
    model = per_label(lambda word: [len(word), word.count("a")], 2, "AB", bias=bias)
    v, f = numbers(model.v), [6, 3, 1] if bias else [6, 3]
    expected = normalised({"A": inner(v[: len(f)], f), "B": inner(v[len(f) :], f)})
    assert model.probabilities("banana") == pytest.approx(expected, rel=1e-12)


@given(inputs, st.sampled_from([[], [3]]), st.integers(1, 4), st.integers())
def test_conversion_to_the_log_linear_form_keeps_the_probabilities(x, hidden, labels, seed):
    model = Feedforward(Network(len(x), hidden, seed=seed), range(labels), seed=seed)
    assert as_loglinear(model).probabilities(x) == pytest.approx(model.probabilities(x), rel=1e-12)


def test_a_converted_model_is_independent_and_can_be_pickled():
    model = xor.hand_built()
    converted, before = as_loglinear(model), model.probabilities((1, 1))
    sgd(model, xor.EXAMPLES, steps=20)
    assert pickle.loads(pickle.dumps(converted)).probabilities((1, 1)) == before


def test_features_of_the_wrong_length_are_refused():
    with pytest.raises(ValueError, match=r"examples\[0\].*length 3 does not fit weights of length 2"):
        sgd(LogLinear(features, 2, ["verb", "name"]), WORDS)
    with pytest.raises(ValueError, match="length 2, but has length 3"):
        per_label(list, 2, "AB").scores([1, 2, 3])
