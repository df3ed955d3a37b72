"""Whole runs through the command line: faults in the feed, the model's life, readers, and forgetting."""

import json
import shutil
import subprocess
import sys
import threading
from datetime import UTC, date, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import duckdb
import polars as pl
import pytest
from deltalake import DeltaTable

from daf_pipeline.engine.catalog import built_in
from daf_pipeline.engine.folder import ProjectFolder, locked
from daf_pipeline.engine.plan import Plan
from daf_pipeline.engine.publishing import remove_old_versions
from daf_pipeline.prediction import training
from tests.support import DAF, Game, assert_same_rows, features_of_every_day, traces, write_plays

LAST_DAY = "select max(score_date) from churn_scores"
READER = """
import duckdb, sys
held = duckdb.connect("warehouse.duckdb", read_only=sys.argv[1] == "read-only")
if sys.argv[1] != "read-only":
    held.execute("create table notes as select 1")
for _ in sys.stdin:
    fresh = duckdb.connect("warehouse.duckdb", read_only=sys.argv[1] == "read-only")
    days = [it.execute("select max(score_date) from churn_scores").fetchall()[0][0] for it in (held, fresh)]
    print(*days, flush=True)
    fresh.close()
"""


@pytest.mark.slow
def test_a_moved_project_works_and_readers_keep_their_snapshot(running, published):
    assert running.value(LAST_DAY) == date(2020, 3, 16)
    assert str(published.folder) not in running.daf("query", "select sql from duckdb_views()", "--format", "csv")
    running.daf("run", "--as-of", "2020-03-16", "--no-retrain")
    for mode, before, day in [
        ("read-only", "2020-03-16", "2020-03-17"),
        ("read-write", "2020-03-17", "2020-03-19"),
    ]:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        with subprocess.Popen([sys.executable, "-c", READER, mode], cwd=running.folder, **pipes) as reader:
            print(file=reader.stdin)
            assert reader.stdout.readline().split() == [before, before]
            assert before in running.daf("query", LAST_DAY)
            running.daf("run", "--as-of", day)
            print(file=reader.stdin)
            assert reader.stdout.readline().split() == [before, day]

    assert running.query("select distinct score_date from churn_scores").height == 4
    assert "Nothing new" in running.daf("run", "--as-of", "2020-03-19")
    files = len(list(running.folder.glob("store/tables/*/*.parquet")))
    remove_old_versions(ProjectFolder(running.folder), keep_seconds=0)
    assert len(list(running.folder.glob("store/tables/*/*.parquet"))) < files
    with duckdb.connect(running.folder / "warehouse.duckdb", read_only=True) as warehouse:
        assert warehouse.sql("select count(*) from churn_features").fetchall() == [
            (running.value("select count(*) from churn_scores"),)
        ]


@pytest.mark.slow
def test_feed_faults_make_no_churners_and_heal(running, tmp_path):
    log = running.folder / "log/interactions.csv"
    plays = pl.read_csv(log).with_columns(day=pl.from_epoch("timestamp").dt.date())
    is_lost = (pl.col("day") == date(2020, 3, 18)) | (pl.col("day") == date(2020, 3, 21)) & (pl.col("user_id") % 2 == 0)
    is_stalled = pl.from_epoch("timestamp") > pl.datetime(2020, 3, 30, 13)
    shutil.rmtree(running.folder / "store")
    plays.filter(~is_lost, ~is_stalled).drop("day").write_csv(log)
    running.daf("run", "--as-of", "2020-03-16")
    printed = running.daf("run", "--no-retrain")

    assert running.value(LAST_DAY) == date(2020, 3, 29)
    assert running.query("select day(play_date), status from feed_days where is_faulty order by 1").rows() == [
        (18, "missing"),
        (21, "low"),
    ]
    assert "2020-03-18" in printed
    assert "2020-03-21" in running.daf("status", exit_code=1)
    assert (
        running.value("select count(*) from churn_labels where score_date between '2020-03-11' and '2020-03-21'") == 0
    )
    risk = running.query(
        "select avg(churn_probability) from churn_scores group by score_date order by score_date"
    ).to_series()
    assert risk.max() < risk[0] + 0.03

    scores = running.query("from churn_scores order by all")
    plays.filter(is_lost | is_stalled).drop("day").write_csv(running.folder / "log/found.csv")
    running.daf("run", "--no-retrain")
    assert running.value("select count(*) from feed_days where is_faulty") == 0
    assert running.value("select count(distinct score_date) from realised_quality") == 6
    assert_same_rows(running.query("from churn_scores where score_date <= '2020-03-29' order by all"), scores)

    whole = Game(tmp_path / "whole")
    shutil.copytree(running.folder / "log", whole.folder / "log")
    shutil.copy(running.folder / "daf.toml", whole.folder)
    whole.build()
    scored = features_of_every_day(whole).filter(pl.col("score_date") >= date(2020, 3, 16)).drop("^.*:.*$")
    assert_same_rows(running.query("from churn_features order by all").select(scored.columns), scored)


def test_a_models_life(running, monkeypatch):
    def versions():
        return running.query("select distinct day(score_date), model_version from churn_scores order by 1").rows()

    running.daf("run", "--as-of", "2020-03-23")
    assert versions() == [(day, 1) for day in range(16, 23)] + [(23, 2)]

    def with_spoilt_history(work, target, sample_labels=training.sample_labels):
        is_spoilt = pl.col("score_date") <= date(2020, 3, 13)
        return sample_labels(work, target).with_columns(is_churn=pl.col("is_churn") ^ is_spoilt)

    monkeypatch.setattr(training, "sample_labels", with_spoilt_history)
    assert "Model 3 is not in use" in running.daf("run", "--as-of", "2020-03-30")
    assert versions()[-1] == (30, 2)

    running.configure(pinned_model=1)
    running.daf("run")
    assert versions()[-2:] == [(30, 2), (31, 1)]
    assert running.value("select avg(auc) from realised_quality") > 0.75
    running.configure(churn_days=14)
    assert "The pinned model predicts" in running.daf("run", "--no-retrain", exit_code=1)
    running.configure(pinned_model=9, churn_days=7)
    assert "stored versions are: 1, 2, 3" in running.daf("run", exit_code=1)


@pytest.fixture
def webhook(monkeypatch):
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("DAF_WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}/hook")
        yield posts
        server.shutdown()


def test_a_failed_blocking_check_publishes_nothing_and_calls_the_webhook(running, webhook, monkeypatch):
    model = built_in()["daily_covariates"]
    with monkeypatch.context() as patch:
        patch.setattr(model, "sql", model.sql.replace("isodow(active_days.play_date)", "8"))
        assert "`weekday` below 1 or above 7" in running.daf(
            "run", "--as-of", "2020-03-17", "--no-retrain", exit_code=1
        )
    assert running.value(LAST_DAY) == date(2020, 3, 16)
    assert [post["text"].count("nothing was published") for post in webhook] == [1]
    assert "weekday" in running.daf("status", exit_code=2)

    running.daf("run", "--as-of", "2020-03-17")
    assert running.value("select max(weekday) from daily_covariates") == 7
    assert len(webhook) == 1


def test_forgetting_leaves_no_trace_and_lasts(running):
    player = "someone@example.com"
    plays = pl.read_csv(running.folder / "log/interactions.csv", infer_schema=False)
    busiest = running.value("select player_id from churn_features order by lifetime_play_count desc limit 1")
    theirs = plays.filter(user_id=busiest).with_columns(user_id=pl.lit(player)).write_csv() + f"{player},1,cut short\n"
    (running.folder / "log/more.csv").write_text(theirs)
    running.daf("run", "--as-of", "2020-03-17")
    assert running.value(f"select count(*) from churn_scores where player_id = '{player}'") == 1

    assert any("raw_rejections" in str(path) for path in traces(running, player))
    running.daf("forget", player)
    assert traces(running, player) == []
    (running.folder / "log/again.csv").write_text(theirs)
    running.daf("run", "--as-of", "2020-03-18", "--full-refresh")
    assert traces(running, player) == []
    assert running.value(f"select count(*) from churn_scores where player_id = '{busiest}'") == 3
    assert DeltaTable(running.folder / "store/tables/churn_scores").count() == running.value(
        "select count(*) from churn_scores"
    )

    shutil.rmtree(running.folder / "store")
    assert "gone from store/" in running.daf("query", "from plays", exit_code=1)
    running.build("2020-03-18")
    assert traces(running, player) == []


def test_a_second_run_waits_and_says_so(running):
    with locked(running.folder):
        second = subprocess.Popen([*DAF, "run"], cwd=running.folder, stderr=subprocess.PIPE, text=True)
        message = second.stderr.readline()
        is_waiting = second.poll() is None
        second.kill()
        second.communicate()
    assert "Another run" in message
    assert is_waiting


@pytest.mark.parametrize("command", [["run"], ["status"], ["forget", "1"], ["query", "select 1"]])
def test_a_newer_format_is_refused(running, command):
    for path in (running.folder / "store/state/format.json", running.folder / "published/current.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    assert "Upgrade daf_pipeline" in running.daf(*command, exit_code=2 if command == ["status"] else 1)


def test_a_live_feed_that_stopped_is_named_but_an_archive_is_not():
    now = datetime.now(UTC)

    def stall(lag_days, still_days):
        return Plan(watermark=now.date() - timedelta(lag_days), advanced_at=now - timedelta(still_days)).stall()

    assert (stall(1, 0), stall(900, 0)) == (None, None)
    assert str(now.date() - timedelta(4)) in stall(5, 0)
    assert stall(900, 3)


def test_a_day_that_another_zone_cuts_short_waits_and_is_then_scored(game):
    def write_day(number):
        write_plays(game, f"{number}.csv", [(hour, f"2024-01-0{number} {hour:02}:30:00Z") for hour in range(24)])

    def last_scored():
        return game.query("select day(score_date), count(*) from churn_scores group by 1 order by 1 desc").row(0)

    for number in range(1, 6):
        write_day(number)
    game.daf("run")
    game.configure(timezone="America/Los_Angeles")  # The log now ends at 15:30.
    game.daf("run")
    assert last_scored() == (4, 24)
    write_day(6)
    game.daf("run")
    assert last_scored() == (5, 24)
    assert game.value("select max(days_since_last_play) from churn_features where day(score_date) = 5") == 0
