"""Awkward expressions, against values and gradients that mpmath computed to 50 digits."""

import pytest

from tinygrad_ffn import Value, grad

CASES = [  # function, point, value, gradient
    (lambda a, b: a * b, [1e300, 1e-300], 1.0, [1e-300, 1e300]),
    (lambda a, b: a + b, [1e300, 1e-300], 1e300, [1.0, 1.0]),
    (lambda a, b: a / b, [1e-200, 3e-200], 0.3333333333333333, [3.3333333333333334e199, -1.1111111111111111e199]),
    (lambda a, b: a / b, [1e200, 3e200], 0.3333333333333333, [3.3333333333333335e-201, -1.1111111111111112e-201]),
    (lambda a: 1 / a, [-1e-150], -1e150, [-1e300]),
    (lambda a: a / a, [49.0], 1.0, [0.0]),
    (lambda a: a / a, [1e200], 1.0, [0.0]),
    (lambda a: a.exp(), [709.0], 8.218407461554972e307, [8.218407461554972e307]),
    (lambda a: a.exp(), [-800.0], 0.0, [0.0]),
    (lambda a: a.log(), [1e-300], -690.7755278982137, [9.999999999999999e299]),
    (lambda a: a.log(), [1.0000000000000002], 2.2204460492503128e-16, [0.9999999999999998]),
    (lambda a: a.exp().log(), [700.0], 700.0, [1.0]),
    (lambda a: a.tanh(), [-1000.0], -1.0, [0.0]),
    (lambda a: a.tanh(), [1000.0], 1.0, [0.0]),
    (lambda a, b: a.relu() * b, [-5e-324, 1e300], 0.0, [0.0, 0.0]),
    (lambda a: a.relu() ** 2, [0.0], 0.0, [0.0]),
    (lambda a: a**1, [0.0], 0.0, [1.0]),
    (lambda a: a**2, [0.0], 0.0, [0.0]),
    (lambda a: a**-3, [-0.5], -8.0, [-48.0]),
    (lambda a: a**3.0, [-2.0], -8.0, [12.0]),
    (lambda a: a**0.5, [1e-300], 1e-150, [5e149]),
    (lambda a, b: a**b, [2.5, -1.5], 0.25298221281347033, [-0.1517893276880822, 0.23180525692999798]),
    (lambda a: a**a, [1e-10], 0.9999999976974149, [-22.025850879224063]),
    (lambda a: 2**a, [-1000.0], 9.332636185032189e-302, [6.468890458846786e-302]),
    (lambda a, b: (a * b + a) * (a * b - b), [3.0, -7.0], 252.0, [210.0, -78.0]),
    (lambda a: a - a, [1e300], 0.0, [0.0]),
    (
        lambda a, b: (a.exp() + b.exp()).log() - a,
        [-700.0, -701.0],
        0.3132616875182228,
        [-0.2689414213699951, 0.2689414213699951],
    ),
    (
        lambda a, b: a.exp() / (a.exp() + b.exp()),
        [400.0, 401.0],
        0.2689414213699951,
        [0.19661193324148185, -0.19661193324148185],
    ),
]


@pytest.mark.parametrize(("f", "at", "value", "gradient"), CASES)
def test_value_and_gradient_are_right_to_twelve_digits(f, at, value, gradient):
    leaves = [Value(x) for x in at]
    y = f(*leaves)
    y.backward()
    assert y.data == pytest.approx(value, rel=1e-12, abs=0)
    assert [leaf.grad for leaf in leaves] == pytest.approx(gradient, rel=1e-12, abs=0)
    assert [d.data for d in grad(y, leaves)] == pytest.approx(gradient, rel=1e-12, abs=0)
