"""`daf simulate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer


def simulate(
    folder: Annotated[Path, typer.Argument(help="Where to write interactions.csv and payment.csv.")],
    players: Annotated[int, typer.Option(min=1, max=10_000_000, help="Each makes about 1,100 plays.")] = 4089,
    days: Annotated[int, typer.Option(min=1, max=10_000, help="The length of the log.")] = 60,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same log.")] = 0,
    effect: Annotated[
        Literal["both", "hard", "none"],
        typer.Option(help="What drives players away: too hard and too easy, only too hard, or neither."),
    ] = "both",
    levels: Annotated[int, typer.Option(min=50, max=1_000_000, help="Whoever clears them all leaves.")] = 10_000,
    bad_levels: Annotated[
        int, typer.Option(min=0, max=20, help="Levels to plant that lose players: hard and easy in turn.")
    ] = 0,
) -> None:
    """Write the log of a simulated puzzle game, in the KDD'21 format."""
    from rich.console import Console
    from rich.progress import track

    from daf_pipeline.simulator.design import GameDesign
    from daf_pipeline.simulator.game import Game
    from daf_pipeline.simulator.log import write_log

    easy_levels = bad_levels // 2
    game = Game(
        GameDesign(
            players=players,
            days=days,
            seed=seed,
            effect=effect,
            levels=levels,
            hard_levels=bad_levels - easy_levels,
            easy_levels=easy_levels,
        )
    )
    console = Console(stderr=True)
    progress = track(range(days), "Simulating", console=console, transient=True, disable=not console.is_terminal)
    plays = write_log(folder, (game.play_day() for _ in progress))
    typer.echo(f"Wrote {plays:,} simulated plays by {players:,} players over {days:,} days to {folder}.")
    if bad_levels:
        typer.echo(f"Planted levels: too hard {game.levels.too_hard}, too easy {game.levels.too_easy}.")
