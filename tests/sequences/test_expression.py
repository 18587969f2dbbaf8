import numpy as np
import pytest

from anymargin import kernels
from anymargin.kernels import ESM, Alignment, Gaussian, Linear, Polynomial, Spectrum, parse_kernel


@pytest.mark.parametrize(
    ("text", "kernel"),
    [
        ("alignment**4 * esm", Alignment() ** 4 * ESM()),
        (" Gaussian(0.5) ", Gaussian(0.5)),
        ("rbf + 2*linear + 1", Gaussian() + 2.0 * Linear() + 1.0),
        ("poly(degree=2, coef0=-1)", Polynomial(degree=2, coef0=-1)),
        ("spectrum(k=(3, 5), tidy=false).normalized()", Spectrum((3, 5), False).normalized()),
        ("alignment(seeds)", Alignment("seeds")),
        ("esm('models/my esm')", ESM("models/my esm")),
        ("linear.on(['a', 'b'])", Linear().on(["a", "b"])),
    ],
)
def test_text_gives_the_same_kernel_as_python(text, kernel):
    assert repr(parse_kernel(text)) == repr(kernel)


def test_arithmetic_has_the_usual_precedence():
    X = np.random.default_rng(0).normal(size=(5, 3))
    expected = ((1 + X @ X.T) / 2) ** 3 + 6 * (X @ X.T) ** 2
    np.testing.assert_allclose(parse_kernel("((1 + linear)/2)**3 + 2*3*linear**2")(X), expected)


@pytest.mark.parametrize(
    "name", sorted({*kernels.__all__} - {"Function", "Kernel", "parse_kernel"})
)
def test_every_kernel_has_a_name(name):
    assert type(parse_kernel(name.lower())) is getattr(kernels, name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("alignmnt", "Did you mean 'alignment'"),
        ("linear *", "invalid syntax"),
        ("", "Cannot read"),
        ("2 * 3", "names no kernel"),
        ("linear - 1", "not allowed"),
        ("-2 * linear", "not allowed"),
        ("linear ** 0.5", "power must be an integer"),
        ("9 ** 9", "where a kernel is needed"),
        ("linear / 0", "divisor must be"),
        ("spectrum(n=3)", "spectrum takes k, tidy"),
        ("print('hello')", "no kernel is called 'print'"),
        ("gaussian(len('ab'))", "must be a plain number"),
        ("linear.get_params()", "not allowed"),
        ("linear + " * 300 + "1", "longer than"),
    ],
    ids=lambda value: value[:20],
)
def test_anything_else_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        parse_kernel(text)
