"""The commands and their help. Each imports its work when it runs, so that `--help` is quick."""

import atexit
import gc
import sys
from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from anymargin import __version__
from anymargin.cli.options import Reading, Roles, Settings, command, option

app = Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_FORMATS = "CSV, TSV, xlsx, Parquet, JSON Lines, LIBSVM, ARFF, FASTA, .npy, or folders of text"
Files = Annotated[
    list[str], Argument(metavar="DATA", help=f"{_FORMATS}. Several are joined row-wise.")
]
File = Annotated[str, Argument(metavar="DATA", help=f"{_FORMATS}; - for standard input.")]
Model = Annotated[str, Argument(metavar="MODEL", help="A file that `anymargin fit` wrote.")]
Hits = Annotated[
    str | None,
    option(None, "--hits", "FILE", "Hits against the training proteins, if `fit` had --hits."),
]
Json = Annotated[bool, option(None, "--json", None, "Print one JSON object.")]


def _version(wanted: bool) -> None:
    if wanted:
        print(f"anymargin {__version__}")
        raise Exit


@app.callback()
def overview(
    version: Annotated[
        bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Learn classes, taxonomies, label sets or numbers from a file, and predict them.

    \b
    Examples:
      anymargin demo
      anymargin fit products.csv --target category -o products.amm
      anymargin predict products.amm new.csv -o predictions.csv
      anymargin evaluate products.amm test.csv --report report.html
    """


@app.command()
@command
def demo() -> None:
    """Classify and complete handwritten digits. Needs no files and no network.

    \b
    Example:
      anymargin demo
    """
    from anymargin.cli.demo import run

    run()


@app.command()
@command
def fit(
    data: Files,
    output: Annotated[str, option(None, "--output -o", "MODEL", "The model file to write.")],
    *,
    roles: Roles,
    settings: Settings,
    reading: Reading,
) -> None:
    """Train a tuned, calibrated model.

    \b
    Examples:
      anymargin fit products.csv --target category -o products.amm
      anymargin fit shop.xlsx --target department --target aisle -o shop.amm
      anymargin fit enzymes.tsv --target "EC number" -o ec.amm
      anymargin fit may.csv june.csv --like products.amm -o june.amm
    """
    from anymargin.cli.fitting import run

    run(data, output, roles, settings, reading)


@app.command()
@command
def predict(
    model: Model,
    data: File,
    output: Annotated[
        str | None, option(None, "--output -o", "FILE", "Write a .csv, .tsv or .xlsx file.")
    ] = None,
    top: Annotated[int, option(None, "--top", "K", "Give the K best answers.")] = 1,
    min_confidence: Annotated[
        float | None,
        option(None, "--min-confidence", "P", "Stop at the deepest level this sure, or abstain."),
    ] = None,
    explain: Annotated[
        bool, option(None, "--explain", None, "Name the training rows behind each answer.")
    ] = False,
    verbatim: Annotated[
        bool, option(None, "--verbatim", None, "Put no apostrophe before formula-like cells.")
    ] = False,
    hits: Hits = None,
    *,
    reading: Reading,
) -> None:
    """Predict each row of a file, as CSV.

    \b
    Examples:
      anymargin predict products.amm new.csv -o predictions.csv
      anymargin predict ec.amm proteins.fasta --top 3 --min-confidence 0.9 --explain
      zcat rows.csv.gz | anymargin predict products.amm -
    """
    from anymargin.cli.predicting import Request, run

    run(model, data, output, Request(top, min_confidence, explain), verbatim, hits, reading)


@app.command()
@command
def evaluate(
    model: Model,
    data: File,
    json: Json = False,
    report: Annotated[
        str | None, option(None, "--report", "OUT.html", "Also write a page of figures.")
    ] = None,
    target: Annotated[
        list[str] | None,
        option(None, "--target", "COL", "The target, for a model saved from Python. Repeatable."),
    ] = None,
    labels: Annotated[
        str | None, option(None, "--labels", "FILE", "The target, if DATA is a bare matrix.")
    ] = None,
    skip_unlabelled: Annotated[
        bool, option(None, "--skip-unlabelled", None, "Leave out rows without a target.")
    ] = False,
    hits: Hits = None,
    *,
    reading: Reading,
) -> None:
    """Measure a model on labelled rows.

    \b
    Examples:
      anymargin evaluate products.amm test.csv --json
      anymargin evaluate products.amm test.csv --report report.html
    """
    from anymargin.cli.evaluating import run
    from anymargin.cli.truth import Truth

    run(model, data, json, report, Truth(target, labels, skip_unlabelled), hits, reading)


@app.command()
@command
def cv(
    data: Files,
    folds: Annotated[int, option(None, "--folds", "K", "The number of folds. Default: 5.")] = 5,
    json: Json = False,
    *,
    roles: Roles,
    settings: Settings,
    reading: Reading,
) -> None:
    """Estimate how well `fit` does, by cross-validation. Each fold is tuned afresh.

    \b
    Examples:
      anymargin cv products.csv --target category
      anymargin cv spectra.csv --target class --group sample --json
    """
    from anymargin.cli.cross_validating import run

    run(data, folds, json, roles, settings, reading)


@app.command()
@command
def info(model: Model, json: Json = False) -> None:
    """Describe a model: its task, columns, labels and settings.

    \b
    Example:
      anymargin info products.amm
    """
    from anymargin.cli.describing import run

    run(model, json)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line, and exit with its status."""
    for stream, errors in ((sys.stdout, "replace"), (sys.stderr, "backslashreplace")):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors=errors)
    if arguments is None:
        # The process is ours. Imports and rows make many objects and few cycles, so collecting
        # often, and once more at exit, would only cost time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    app(args=arguments, prog_name="anymargin")
