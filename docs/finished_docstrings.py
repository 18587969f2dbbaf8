"""For the API reference: the estimators fill in their shared parameters when they are imported."""

import inspect

import griffe


class FinishedDocstrings(griffe.Extension):
    def on_class_instance(self, *, cls, **_):
        if cls.docstring and "{shared}" in cls.docstring.value:
            cls.docstring.value = inspect.getdoc(griffe.dynamic_import(cls.path))
