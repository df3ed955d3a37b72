"""Writes a simulated game as the two files of the KDD'21 data set."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from daf_pipeline.errors import DafError
from daf_pipeline.simulator.design import GameDesign
from daf_pipeline.simulator.game import Game

FILE_NAMES = ("interactions.csv", "payment.csv")


def simulate(folder: Path, design: GameDesign) -> Game:
    """Plays a whole game into `folder`, and returns it with its truth."""
    game = Game(design)
    write_log(folder, (game.play_day() for _ in range(design.days)))
    return game


def write_log(folder: Path, days: Iterable[tuple[pl.DataFrame, pl.DataFrame]]) -> int:
    """Writes days from `Game.play_day`, one in memory at a time, and returns the number of plays."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / name for name in FILE_NAMES]
    for path in filter(Path.exists, paths):
        raise DafError(f"{path} exists, and may be a real log. Choose another folder, or delete it.")
    plays, columns = 0, None
    try:
        with paths[0].open("xb") as interactions, paths[1].open("xb") as payments:
            for number, tables in enumerate(days):
                if tables[0].columns != (columns := columns or tables[0].columns):
                    raise DafError("Days played with and without `adjust` go in separate folders.")
                for table, file in zip(tables, (interactions, payments), strict=True):
                    table.write_csv(file, include_header=number == 0, datetime_format="%Y-%m-%d %H:%M:%S")
                plays += tables[0].height
    except BaseException:  # Half a log would pass for a whole one.
        for path in paths:
            path.unlink(missing_ok=True)
        raise
    return plays
