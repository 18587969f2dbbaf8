"""Kernels from text such as "alignment**4 * esm". The text is parsed, and never run."""

import ast
import difflib
import inspect
import operator
from typing import Any

from anymargin._runtime.checks import positive, whole
from anymargin.kernels.base import Kernel

_OPERATORS = {ast.Add: operator.add, ast.Mult: operator.mul}
_METHODS = ("inverted", "normalized", "on", "stereographic")
_ALIASES = {"rbf": "gaussian", "poly": "polynomial"}
_WORDS = {"true": True, "false": False, "none": None}
_LONGEST = 2000


def parse_kernel(text: str) -> Kernel:
    """The kernel that an expression describes.

    Parameters
    ----------
    text : str
        Kernels by their names in lower case, with or without arguments: `gaussian`,
        `gaussian(0.5)`, `spectrum(k=(3, 5))`. They combine with each other and with numbers by
        `+`, `*` and brackets, divide by numbers with `/`, take whole powers with `**`, and have
        the methods `.normalized()`, `.inverted()`, `.stereographic(radius)` and `.on(columns)`.
    """
    try:
        if len(text) > _LONGEST:
            raise ValueError(f"it is longer than {_LONGEST} characters.")
        kernel = _build(ast.parse(text.strip(), mode="eval").body)
        if not isinstance(kernel, Kernel):
            raise ValueError("it names no kernel.")
    except SyntaxError as error:
        problem = f"{error.msg}. An example is 'alignment**4 * esm'."
        raise ValueError(f"Cannot read the kernel {text!r}: {problem}") from None
    except (ValueError, RecursionError, MemoryError, OverflowError) as error:
        raise ValueError(f"Cannot read the kernel {text[:200]!r}: {error}") from None
    return kernel


def _named(name: str) -> Any:
    from anymargin import kernels

    known = {name.lower(): getattr(kernels, name) for name in kernels.__all__}
    for abstract in ("function", "kernel", "parse_kernel"):
        del known[abstract]
    name = _ALIASES.get(name.lower(), name.lower())
    if name not in known:
        close = difflib.get_close_matches(name, known, 1)
        guess = f" Did you mean {close[0]!r}?" if close else ""
        raise ValueError(f"no kernel is called {name!r}.{guess} Choose from {', '.join(known)}.")
    return known[name]


def _build(node: ast.expr) -> Any:
    """A kernel, or a non-negative number."""
    match node:
        case ast.Name(id=name):
            return _call(_named(name), name, [], [])
        case ast.Call(func=ast.Name(id=name)):
            return _call(_named(name), name, node.args, node.keywords)
        case ast.Call(func=ast.Attribute(value=inner, attr=name)) if name in _METHODS:
            return _call(getattr(_kernel(inner), name), name, node.args, node.keywords)
        case ast.BinOp(op=ast.Pow()):
            return _kernel(node.left) ** whole(_literal(node.right), "a power")
        case ast.BinOp(op=ast.Div()):
            return _build(node.left) * (1 / positive(_literal(node.right), "a divisor"))
        case ast.BinOp(op=ast.Add() | ast.Mult()):
            return _OPERATORS[type(node.op)](_build(node.left), _build(node.right))
        case ast.Constant(value=int() | float()):
            return positive(node.value, "a number", zero=True)
    raise ValueError(
        f"{ast.unparse(node)!r} is not allowed. Use kernel names, non-negative numbers, "
        f"+, *, /, ** and the methods {', '.join(_METHODS)}."
    )


def _kernel(node: ast.expr) -> Kernel:
    kernel = _build(node)
    if not isinstance(kernel, Kernel):
        raise ValueError(f"{ast.unparse(node)} is a number, where a kernel is needed.")
    return kernel


def _call(function: Any, name: str, nodes: list[ast.expr], keywords: list[ast.keyword]) -> Any:
    arguments = [_literal(node) for node in nodes]
    named = {str(keyword.arg): _literal(keyword.value) for keyword in keywords}
    signature = inspect.signature(function)
    try:
        signature.bind(*arguments, **named)
    except TypeError as error:
        takes = ", ".join(signature.parameters) or "no arguments"
        raise ValueError(f"{name} takes {takes} ({error}).") from None
    return function(*arguments, **named)


def _literal(node: ast.expr) -> Any:
    """An argument: a number, a string, a bare word as a string, or a list of those."""
    match node:
        case ast.Constant(value=int() | float() | str() | None):
            return node.value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as value)):
            return -value
        case ast.Name(id=word):
            return _WORDS.get(word, word)
        case ast.Tuple(elts=items):
            return tuple(_literal(item) for item in items)
        case ast.List(elts=items):
            return [_literal(item) for item in items]
    raise ValueError(f"{ast.unparse(node)!r} must be a plain number, word or list.")
