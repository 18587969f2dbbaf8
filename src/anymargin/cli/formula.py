"""Kernels as expressions that people can read, and `--kernel` can take."""

from inspect import signature
from typing import Any

from anymargin.kernels.algebra import Pair, Power, Scaled, Shifted, Sum, Wrapper


def formula(kernel: Any) -> str:
    """A fitted kernel as an expression, with the widths that it came to have."""
    settings = kernel.get_params(deep=False)
    name = type(kernel).__name__.lower()
    if isinstance(kernel, Pair):
        left, right = (_part(kernel, side) for side in ("left", "right"))
        if isinstance(kernel, Sum):
            return f"{formula(left)} + {formula(right)}"
        return f"{_factor(left, Sum | Shifted)} * {_factor(right, Sum | Shifted)}"
    if not isinstance(kernel, Wrapper):
        settings |= {"gamma": kernel.gamma_} if hasattr(kernel, "gamma_") else {}
        defaults = {n: p.default for n, p in signature(type(kernel)).parameters.items()}
        shown = [f"{n}={_value(v)}" for n, v in settings.items() if repr(v) != repr(defaults[n])]
        return f"{name}({', '.join(shown)})" if shown else name
    # A normalised power is fitted as a power of its normalised root.
    inner = kernel.kernel if name == "normalized" else _part(kernel, "kernel")
    value = "".join(_value(v) for n, v in settings.items() if n != "kernel")
    forms = {"scaled": "{1} * {0}", "shifted": "{0} + {1}", "power": "{0}**{1}"}
    return forms.get(name, "{0}.{2}({1})").format(_factor(inner), value, name)


def _part(kernel: Any, name: str) -> Any:
    return getattr(kernel, f"{name}_", getattr(kernel, name))


def _factor(kernel: Any, looser: Any = Pair | Scaled | Shifted | Power) -> str:
    return f"({formula(kernel)})" if isinstance(kernel, looser) else formula(kernel)


def _value(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else repr(value)
