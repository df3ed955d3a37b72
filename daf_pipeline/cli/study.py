"""`daf study`."""

import time
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from daf_pipeline.errors import DafError

if TYPE_CHECKING:
    from daf_pipeline.studies.results import Result

Item = TypeVar("Item")
SECONDS_BETWEEN_LOG_LINES = 10

app = typer.Typer(
    help="Run a paper's experiments on this game. Tables and plots go to studies/.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


class Experiment(StrEnum):
    MODELS = "models"
    FEATURES = "features"
    SUBSETS = "subsets"
    PERIODS = "periods"


@app.command("new-players")
def new_players(
    only: Annotated[
        list[Experiment] | None,
        typer.Option(help="Run just this comparison. Repeatable."),
    ] = None,
    models: Annotated[
        str | None, typer.Option(help="The models to compare, from lr,gbdt,rf,cnn,lstm,nightly. All by default.")
    ] = None,
) -> None:
    """Measure how well a new player's first days predict whether they leave.

    Cross-validates on this game's log, and compares models, single features, subsets of features and lengths of the
    periods, as in Kim et al. (2017). Tables and plots go to studies/new-players/. The nightly scores do not change.
    """
    from daf_pipeline.operations.access import committed_workspace
    from daf_pipeline.studies import new_players

    experiments, names = only or list(Experiment), _names(models)
    with committed_workspace(Path.cwd()) as work:
        players = new_players.load(work, experiments)
    _present(new_players.run(players, experiments, names, _track), Path("studies/new-players"))


@app.command()
def difficulty(
    models: Annotated[
        str | None, typer.Option(help="The models, from lr,svm,mlp,deepfm,lstm,rf,gbdt. All by default.")
    ] = None,
    paper_window: Annotated[
        bool,
        typer.Option("--paper-window", help="Also use the paper's rows, whose window reveals the label."),
    ] = False,
) -> None:
    """Measure whether difficulty features help to predict churn.

    Cross-validates each model on this game's log with basic features, then with difficulty added, then with DDI, as
    in Li et al. (2021). Tables and plots go to studies/difficulty/. The nightly scores do not change.
    """
    from daf_pipeline.operations.access import committed_workspace
    from daf_pipeline.studies import difficulty

    names = _names(models)
    with committed_workspace(Path.cwd()) as work:
        days = difficulty.load(work, names, paper_window, _track)
    _present(difficulty.run(days, names, _track), Path("studies/difficulty"))


def _names(listed: str | None) -> list[str]:
    names = (listed or "").lower().replace(",", " ").split()
    if listed is not None and not names:
        raise DafError("--models names no model. Leave it out to run them all.")
    return names


def _present(results: Iterable["Result"], folder: Path) -> None:
    """Prints and stores each result as it comes, so that an interrupted study keeps what it finished."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, highlight=False)
    for result in results:
        shown = result.table if result.shown is None else result.shown
        table = Table(*shown.columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in shown.iter_rows():
            table.add_row(*("" if it is None else f"{it:.3f}" if isinstance(it, float) else str(it) for it in row))
        console.print(result.title, style="bold")
        console.print(table, result.note, "", sep="\n")
        result.store(folder)
    console.print(f"Tables and plots are in {folder}.")


def _track(items: Sequence[Item], description: str) -> Iterator[Item]:
    """A progress bar in a terminal, and a line now and then in a log."""
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    if console.is_terminal:
        yield from track(items, description, console=console, transient=True)
        return
    next_line_at = 0.0
    for done, item in enumerate(items):
        if time.monotonic() >= next_line_at:
            typer.echo(f"{description}: {done:,} of {len(items):,} done", err=True)
            next_line_at = time.monotonic() + SECONDS_BETWEEN_LOG_LINES
        yield item
