# Each target creates the environment that it needs.
PYTHON ?= python3

.PHONY: demo test floors lint docs bench reproduce

demo: .venv-demo/.ready
	.venv-demo/bin/anymargin demo

test: .venv/.ready
	.venv/bin/python -m pytest -q -n auto --dist loadfile

# The tests on the lowest versions that pyproject.toml allows. Use Python 3.11, which has their wheels.
floors:
	$(PYTHON) -m venv --clear .venv-floors
	.venv-floors/bin/python -m pip install --quiet uv
	.venv-floors/bin/python -m uv pip install --quiet --resolution lowest-direct --editable ".[test]"
	.venv-floors/bin/python -m pytest -q -n auto --dist loadfile

lint: .venv/.ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

docs: .venv/.ready
	.venv/bin/mkdocs build --strict

bench: .venv-bench/.ready
	.venv-bench/bin/python -m benchmarks.speed

reproduce: .venv-bench/.ready
	.venv-bench/bin/python -m benchmarks.reproduce

.venv/.ready: EXTRAS = [test,lint,docs]
.venv-bench/.ready: EXTRAS = [bench]

%/.ready: pyproject.toml
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install --quiet --editable ".$(EXTRAS)"
	touch $@
