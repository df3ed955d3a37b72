"""The graph, materializing parts of it, the history of runs, and a host that embeds two games."""

import signal
import subprocess
import threading
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from unittest import mock

import dagster as dg
import pytest

from daf_pipeline import DafError, Project, build_definitions
from daf_pipeline.engine.catalog import built_in
from daf_pipeline.engine.folder import ProjectFolder, locked
from daf_pipeline.engine.workspace import Workspace
from daf_pipeline.night import transaction
from daf_pipeline.night.graph import Graph
from daf_pipeline.orchestration import history
from daf_pipeline.orchestration.launch import open_instance
from tests.dagster_ui import listener
from tests.services import wait_until
from tests.support import DAF, Game, assert_same_rows, write_plays

CHAIN = "daily_covariates difficulty_flows daily_ppd ppd_bins d_cox_time ddi_features churn_model churn_scores".split()  # noqa: SIM905
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def materialize(game, *names):
    """As the UI does. Returns the metadata of each asset that the run reported."""
    job = build_definitions(game.folder).resolve_implicit_global_asset_job_def()
    with open_instance(game.folder) as instance:
        result = job.execute_in_process(QUIET, instance, asset_selection=[dg.AssetKey(name) for name in names] or None)
    return {
        event.asset_key.path[0]: {name: it.value for name, it in event.materialization.metadata.items()}
        for event in result.get_asset_materialization_events()
    }


def files_by_table(game):
    store = ProjectFolder(game.folder).store
    return {name: store.table(name).snapshot.files for name in store.table_names()}


def changed_tables(game, before):
    now = files_by_table(game)
    return {name for name in now if now[name] != before.get(name)} - {"check_results", "expectation_results"}


def small_game(folder):
    game = Game(folder)
    write_plays(game, "plays.csv", [(f"p{n}", f"2024-01-0{1 + n % 3} 10:00:00", 1, 1) for n in range(9)])
    return game


def test_the_stages_are_a_chain_and_publishing_follows_every_table(tmp_path):
    definitions = build_definitions(tmp_path)
    dg.Definitions.validate_loadable(definitions)
    graph = definitions.resolve_asset_graph()
    for earlier, later in pairwise(CHAIN):
        assert dg.AssetKey(earlier) in graph.get(dg.AssetKey(later)).parent_keys
    before_publishing = {key.path[0] for key in dg.AssetSelection.assets("warehouse").upstream().resolve(graph)}
    tables = {it.asset or name for name, it in built_in().items() if it.publish and it.written_by != "command"}
    assert tables - before_publishing == {"check_results", "expectation_results"}
    assert all(graph.get(key).description for key in graph.get_all_asset_keys())
    # Otherwise "Materialize all" asks for partitions, and makes many runs.
    assert not any(graph.get(key).is_partitioned for key in graph.materializable_asset_keys)
    blocking = {key.name: graph.get_check_spec(key).blocking for key in graph.asset_check_keys}
    assert (blocking["grain_is_unique"], blocking["holds_every_play"], blocking["feed_is_sound"]) == (True, True, False)


def test_the_declared_columns_are_the_published_ones(published):
    comments = published.query("select table_name, column_name, comment from duckdb_columns()")
    for name, table in built_in().items():
        if table.publish:
            found = dict(comments.filter(table_name=name).drop("table_name").rows())
            assert found == {key: column.description for key, column in table.columns.items()}


def test_each_stage_materializes_alone_writes_and_publishes(running):
    running.daf("run", "--as-of", "2020-03-16")  # The copy's source files look new.
    scores = running.query("select player_id, churn_probability from churn_scores order by all")
    own_tables = [
        ("daily_ppd", {"daily_ppd"}),
        ("ppd_bins", {"ppd_bins"}),
        ("d_cox_time", {"ddi_coefficients"}),
        ("ddi_features", {"ddi_features"}),
        ("churn_model", {"models", "model_artifacts", "model_evaluations"}),
        ("churn_scores", {"churn_scores"}),
    ]
    for asset, tables in own_tables:
        before = files_by_table(running)
        assert asset in materialize(running, asset)
        changed = changed_tables(running, before)
        assert tables <= changed
        assert not changed & {"daily_covariates", "difficulty_flows", "level_hotspots"}
        assert ("churn_scores" in changed) == (asset == "churn_scores")
    assert running.query("select distinct model_version from churn_scores").rows() == [(2,)]
    assert_same_rows(running.query("select player_id, churn_probability from churn_scores order by all"), scores)
    assert "Nothing new" in running.daf("run", "--as-of", "2020-03-16")


def test_a_rebuilt_cohort_reaches_readers_and_each_partition_has_its_own_figures(running):
    players = dict(running.query("select cohort, count(*) from players group by 1 order by 1").rows())
    cohort, rows = list(players)[1], running.query("from daily_covariates order by all")
    views = running.value("select sql from duckdb_views() where view_name = 'daily_covariates'")
    with open_instance(running.folder) as instance:
        assert instance.get_dynamic_partitions("cohorts") == list(players)
        assert instance.get_materialized_partitions(dg.AssetKey("cohorts")) == set(players)
        job = build_definitions(running.folder).resolve_job_def("rebuild_cohort")
        events = job.execute_in_process(QUIET, instance, partition_key=cohort).get_asset_materialization_events()
    reported = [it.materialization for it in events if it.partition and it.asset_key == dg.AssetKey("cohorts")]
    assert [(it.partition, it.metadata["players"].value) for it in reported] == [(cohort, players[cohort])]
    assert running.value("select sql from duckdb_views() where view_name = 'daily_covariates'") != views
    assert_same_rows(running.query("from daily_covariates order by all"), rows)


def test_a_night_without_training_shows_the_model_in_use_beside_its_baseline(running):
    running.configure(retrain_days=30)
    shown = materialize(running, "churn_model")  # The settings changed, so it is a whole night.
    aucs = "select max(value) filter (is_scorer), max(value) filter (feature_group = 'recency') from model_evaluations"
    expected = running.query(f"{aucs} where segment = 'all' and metric = 'auc'").row(0)
    model = shown["churn_model"]
    assert (model["model version"], model["this run"]) == (1, "No training was due.")
    assert (model["validation AUC"], model["validation AUC of the baseline"]) == expected
    assert running.value("select max(score_date) from churn_scores") == date(2020, 3, 31)


def test_a_typo_fails_the_scheduled_night_with_a_record_and_an_alert(tmp_path, monkeypatch):
    game = small_game(tmp_path)
    game.configure(timezone="Asia/Tokyo", schedule_time="03:30")
    (tmp_path / "daf.toml").write_text("churn_days = = 3\n" + (tmp_path / "daf.toml").read_text())
    definitions = build_definitions(tmp_path)
    schedule = definitions.resolve_schedule_def("every_night")
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("30 3 * * *", "Asia/Tokyo")
    with listener() as (url, posts):
        monkeypatch.setenv("DAF_WEBHOOK_URL", url)
        result = definitions.resolve_job_def("nightly").execute_in_process(QUIET, raise_on_error=False)
        assert [b"not valid TOML" in post for post in posts] == [True]
        game.daf("run", exit_code=1)
        assert len(posts) == 2
    error = result.get_step_failure_events()[0].step_failure_data.error
    assert (error.cause, error.context, "not valid TOML" in error.message) == (None, None, True)
    assert Project(tmp_path).status().last_run_status == "failed"


def test_a_click_changes_no_nights_status(running):
    broken = mock.patch("daf_pipeline.night.transaction.publish", side_effect=DafError("A click failed."))
    with broken, pytest.raises(dg.Failure):
        materialize(running, "level_hotspots")
    assert Project(running.folder).status().last_run_status == "succeeded"
    with mock.patch("daf_pipeline.night.transaction.load_sources", side_effect=DafError("A night failed.")):
        running.daf("run", exit_code=1)
    assert "churn_scores" not in materialize(running, "level_hotspots")
    assert "A night failed." in running.daf("status", exit_code=2)


def test_a_killed_run_is_failed_and_old_runs_are_pruned(tmp_path):
    game = small_game(tmp_path)
    script = "import daf_pipeline.orchestration.launch as it, pathlib; it.run_nightly(pathlib.Path.cwd(), it.Request())"
    with open_instance(tmp_path) as instance:
        with locked(tmp_path), subprocess.Popen([DAF[0], "-c", script], cwd=tmp_path) as waiting:
            wait_until(lambda: [it for it in (tmp_path / ".dagster/alive").glob("*") if not it.suffix], "the run")
            assert history.fail_killed_runs(instance, tmp_path) == 0
            assert not (tmp_path / "store/tables").exists()  # It waits for the lock, with no executor of ours.
            waiting.send_signal(signal.SIGKILL)
        game.daf("run")
        assert [run.status.value for run in instance.get_runs()] == ["SUCCESS", "FAILURE"]
        with mock.patch.object(history, "datetime", **{"now.return_value": datetime.now(UTC) + timedelta(91)}):
            history.tidy_history(instance, tmp_path)
        assert instance.get_runs() == []


def test_two_games_merge_into_a_host_and_no_job_touches_anothers_assets(tmp_path):
    stored = []

    class HostIO(dg.IOManager):
        def handle_output(self, context, obj):
            stored.append(obj)

        def load_input(self, context):
            return stored[-1]

    @dg.asset
    def players():
        return "the host's"

    own = dg.define_asset_job("nightly", selection=[players])
    host = dg.Definitions([players], jobs=[own], resources={"io_manager": HostIO()}, executor=dg.multiprocess_executor)
    games = {"puzzle": small_game(tmp_path / "puzzle"), "racer": small_game(tmp_path / "racer")}
    write_plays(games["racer"], "more.csv", [("extra", "2024-01-01 11:00:00")])
    merged = dg.Definitions.merge(host, *(build_definitions(game.folder, name) for name, game in games.items()))
    dg.Definitions.validate_loadable(merged)
    assert merged.executor is dg.multiprocess_executor

    with dg.DagsterInstance.ephemeral() as instance:
        for job, owner in [("puzzle_nightly", "puzzle"), ("nightly", "players"), ("racer_nightly", "racer")]:
            result = merged.resolve_job_def(job).execute_in_process(QUIET, instance)
            assert {event.asset_key.path[0] for event in result.get_asset_materialization_events()} == {owner}
    assert stored == ["the host's"]
    assert [game.value("select count(*) from players") for game in games.values()] == [9, 10]


def test_no_stage_reads_a_table_that_another_may_be_writing(running):
    read, own, scan, run = defaultdict(set), threading.local(), Workspace.scan, transaction._run

    def noted_run(project, night, stage, checker):
        own.tables = stage.tables
        return run(project, night, stage, checker)

    def noted_scan(work, table, *days):
        read[getattr(own, "tables", ())].add(table.name)
        return scan(work, table, *days)

    with mock.patch.object(Workspace, "scan", noted_scan), mock.patch.object(transaction, "_run", noted_run):
        running.daf("run", "--retrain")
    graph, before = Graph(built_in()), {}
    for name in graph.order:
        before[name] = graph.needs[name].union(*(before[it] for it in graph.needs[name]))
    writers = {table: min(tables, key=graph.order.index) for tables in read for table in tables}
    writers["scored_days"] = "ddi_features"
    assert {"level_hotspots", "models", "day_ends"} <= writers.keys()
    for tables in filter(None, read):
        reader = writers[tables[0]]
        for writer in {writers[it] for it in read[tables] if it in writers} - {reader}:
            assert writer in before[reader] or reader in before[writer], (reader, writer)
