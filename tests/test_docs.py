"""The Python blocks of the README and the manual run, and their commands parse."""

import re
import shlex
import sys
import textwrap
from pathlib import Path
from types import ModuleType

import pytest
from typer.main import get_command

from anymargin.cli.commands import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
SHELL = re.compile(r"^```sh\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMANDS = get_command(app).commands


def blocks(text):
    """Each block to run, after as many blank lines as make tracebacks point into the page."""
    for found in BLOCK.finditer(text):
        code = textwrap.dedent(found[2])
        if not code.startswith("# not run: "):
            yield "\n" * text.count("\n", 0, found.start(2)) + code


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [p for p in PAGES if any(blocks(p.read_text("utf-8")))], ids=name)
def test_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ANYMARGIN_DATA", raising=False)
    monkeypatch.setenv("MPLBACKEND", "agg")
    module = ModuleType("manual_page")  # Dataclasses and pickle look their module up.
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for code in blocks(page.read_text("utf-8")):
        exec(compile(code, str(page), "exec"), vars(module))


def test_blocks_are_found_and_exempted():
    text = "```python\na\n```\n- item\n  ```python\n  b\n  ```\n```python\n# not run: why\nc\n```\n"
    assert list(blocks(text)) == ["\na\n", "\n\n\n\n\nb\n"]


def test_links_of_the_readme_lead_somewhere():
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", (ROOT / "README.md").read_text("utf-8"))
    assert [target for target in targets if not (ROOT / target).exists()] == []


def test_commands_take_the_arguments_shown():
    shell = "".join(block for page in PAGES for block in SHELL.findall(page.read_text("utf-8")))
    lines = re.findall(r"^anymargin (.+)", shell.replace("\\\n", ""), re.MULTILINE)
    shown = [shlex.split(line, comments=True) for line in lines]
    assert {command for command, *_ in shown} == set(COMMANDS)
    for command, *arguments in shown:
        COMMANDS[command].make_context(command, arguments)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_documented(command):
    documented = re.findall(r"`(--?[\w-]+)", (ROOT / "docs/command-line.md").read_text("utf-8"))
    options = [p.opts for p in COMMANDS[command].params if p.param_type_name == "option"]
    assert [flags for flags in options if set(flags).isdisjoint(documented)] == []
