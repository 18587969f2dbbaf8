"""The Python blocks of the README and the manual run, top to bottom on each page."""

import re
import sys
import textwrap
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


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
