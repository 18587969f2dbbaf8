"""The `anymargin` command."""

from anymargin.cli.commands import main

__all__ = ["main"]
