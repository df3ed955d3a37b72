"""Tasks side by side. Every wait is on an event, so nothing here depends on timing."""

import threading
from functools import partial

import pytest

from daf_pipeline.engine.folder import ProjectFolder
from daf_pipeline.night.crew import side_by_side
from tests.support import SOURCE

PATIENCE = 60


def test_a_task_waits_for_what_it_needs_and_for_nothing_else():
    done, passed = [], threading.Event()
    tasks = {
        "slow": lambda: passed.wait(PATIENCE) and done.append("slow"),
        "child": lambda: done.append("child"),
        "free": lambda: (done.append("free"), passed.set()),
    }
    with side_by_side(tasks, {"slow": [], "child": ["slow"], "free": ["not wanted"]}, list) as result_of:
        list(map(result_of, tasks))
    assert done == ["free", "slow", "child"]


def test_nothing_more_starts_once_the_caller_stops_asking():
    done = []
    tasks = {name: partial(done.append, name) for name in "abc"}
    with side_by_side(tasks, {"a": "", "b": "a", "c": "b"}, list) as result_of:
        result_of("a")
    assert done == ["a", "b"]


def test_a_failure_starts_nothing_that_needs_it_and_interrupts_the_other_query(game):
    game.configure(source=SOURCE)
    project, begun, done = ProjectFolder(game.folder), threading.Event(), []

    def endless():
        with project.connect() as connection:
            begun.set()
            connection.execute("select bit_xor(hash(range)) from range(1e15::bigint)").fetchall()

    tasks = {"bad": lambda: begun.wait(PATIENCE) / 0, "endless": endless, "child": lambda: done.append("child")}
    needs = {"bad": [], "endless": [], "child": ["bad"]}
    with pytest.raises(ZeroDivisionError), side_by_side(tasks, needs, project.interrupt) as result_of:
        result_of("bad")
    assert not done
