"""A killed run and a full disk leave the published tables whole, and the next run needs no help."""

import logging
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from unittest import mock

import duckdb
import pytest
from dagster import AssetKey, DagsterExecutionInterruptedError

from daf_pipeline import DafError, Project, isolation
from daf_pipeline.engine.catalog import built_in
from daf_pipeline.engine.folder import ProjectFolder
from daf_pipeline.night import transaction
from daf_pipeline.orchestration.launch import open_instance
from daf_pipeline.readers import delimited
from tests.support import DAF, FEATURE_TABLES, Game, assert_same_rows, event, write_events

RUN = ["run", "--as-of", "2020-03-23"]
COMPARED = [
    *(name for name in FEATURE_TABLES if built_in()[name].publish),
    "churn_features",
    "churn_scores",
    "models",
    "ddi_coefficients",
]


def in_the_warehouse(game):
    with duckdb.connect(game.folder / "warehouse.duckdb", read_only=True) as warehouse:
        return {name: warehouse.sql(f"from {name} order by all").pl() for name in COMPARED}


def assert_same_tables(left, right):
    for name in COMPARED:
        assert_same_rows(left[name], right[name])


def with_new_file(published, folder):
    """A copy of the project that has a late file to ingest, a week to score and a model to train."""
    shutil.copytree(published.folder, folder, symlinks=True, dirs_exist_ok=True)
    lines = (folder / "log/interactions.csv").read_text().splitlines()
    (folder / "log/late.csv").write_text("\n".join([lines[0], *(f"x{line}" for line in lines[1:300]), ""]))
    return Game(folder)


@pytest.mark.parametrize("kills", [1, pytest.param(30, marks=pytest.mark.slow)])
def test_kill_at_random_moments(published, tmp_path, kills):
    undisturbed = with_new_file(published, tmp_path / "undisturbed")
    started = time.monotonic()
    subprocess.run([*DAF, *RUN], cwd=undisturbed.folder, check=True, capture_output=True)
    seconds = time.monotonic() - started
    before, after = in_the_warehouse(published), in_the_warehouse(undisturbed)

    rng = random.Random(kills)
    for number in range(kills):
        game = with_new_file(published, tmp_path / f"killed-{number}")
        with subprocess.Popen(
            [*DAF, *RUN], cwd=game.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as run:
            time.sleep((number + rng.random()) / kills * seconds)
            run.kill()
        seen = in_the_warehouse(game)
        assert_same_tables(seen, after if seen["models"].height == 2 else before)
        game.daf(*RUN)
        assert_same_tables(in_the_warehouse(game), after)


def test_ctrl_c_in_a_query_is_an_interruption(game):
    write_events(game, "events.csv", [event("phone", 1)])
    in_duckdb = RuntimeError("Query interrupted")  # It has no cause or context to tell it by.
    with mock.patch.object(transaction, "load_sources", side_effect=in_duckdb), pytest.raises(KeyboardInterrupt):
        Project(game.folder).run()
    assert "The run was interrupted." in game.daf("status", exit_code=2)
    with mock.patch.object(Project, "backtest", side_effect=in_duckdb):
        assert game.daf("backtest", exit_code=130) == ""

    def is_shown(error):
        return logging.lastResort.filter(logging.makeLogRecord({"exc_info": (type(error), error, None)}))

    assert is_shown(RuntimeError("Another")) and not is_shown(KeyboardInterrupt())


@pytest.mark.parametrize("signal", [KeyboardInterrupt, DagsterExecutionInterruptedError])
def test_ctrl_c_while_a_file_is_read_blames_no_file(game, signal):
    write_events(game, "events.csv", [event("phone", 1)])
    with mock.patch.object(delimited, "csv_batches", side_effect=signal):
        game.daf("run", exit_code=130)
    assert "The run was interrupted." in game.daf("status", exit_code=2)


@pytest.mark.slow
def test_a_full_disk(published, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if os.geteuid() or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", disk]).returncode:
        pytest.skip("Mounting a small disk needs root.")
    try:
        undisturbed = with_new_file(published, tmp_path / "undisturbed")
        undisturbed.daf(*RUN)
        game = with_new_file(published, disk / "game")
        failures = 0
        for free_kb in (0, 40, 300, 1000, 2000, 3500, 5000, 100_000):
            (disk / "filler").write_bytes(bytes(max(shutil.disk_usage(disk).free - free_kb * 1024, 0)))
            run = subprocess.run([*DAF, *RUN], cwd=game.folder, capture_output=True, text=True)
            (disk / "filler").unlink()
            assert "Traceback" not in run.stderr, run.stderr
            assert run.returncode == 0 or "The disk is full" in run.stderr, run.stderr
            seen = in_the_warehouse(game)
            assert_same_tables(seen, in_the_warehouse(undisturbed if seen["models"].height == 2 else published))
            failures += run.returncode != 0
        assert 3 <= failures < 8
        assert_same_tables(in_the_warehouse(game), in_the_warehouse(undisturbed))
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_query_that_runs_out_of_memory_names_the_setting(running):
    (running.folder / "sql").mkdir()
    (running.folder / "sql/huge.sql").write_text("select len(list(i)) as n from range(100000000) as numbers (i)")
    with mock.patch.object(ProjectFolder, "duckdb_memory_mb", 200):
        assert "Raise `memory_limit_gb`" in running.daf(*RUN, "--no-retrain", exit_code=1)


def test_a_killed_side_process_is_a_plain_error_and_is_replaced(monkeypatch):
    monkeypatch.setattr(isolation, "_side_process", None)
    isolation.start_side_process()
    with pytest.raises(ZeroDivisionError):
        isolation.aside(divmod, 1, 0)
    with pytest.raises(DafError, match="was killed"):
        isolation.aside(signal.raise_signal, signal.SIGKILL)
    isolation._side_process.process.wait()
    assert isolation.aside(divmod, 7, 2) == (3, 1)
    isolation._side_process.process.kill()


def test_a_history_of_runs_whose_creation_was_cut_short_is_completed(running):
    for path in (running.folder / ".dagster").glob("event_log.db*"):
        path.unlink()
    with closing(sqlite3.connect(running.folder / ".dagster/event_log.db")) as half_made:
        half_made.execute("create table unrelated (x)")
    running.daf("run", "--as-of", "2020-03-17", "--no-retrain")
    with open_instance(running.folder) as instance:
        assert instance.get_latest_materialization_event(AssetKey("churn_scores"))
