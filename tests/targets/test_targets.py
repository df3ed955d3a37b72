"""Several questions in one project, the choice between LightGBM and the baseline, and changes of the question."""

from collections import defaultdict
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from daf_pipeline.engine.catalog import built_in
from daf_pipeline.engine.folder import ProjectFolder
from daf_pipeline.errors import DafError
from daf_pipeline.prediction import validation
from daf_pipeline.prediction.dataset import sample_labels, silent_days
from daf_pipeline.prediction.replay import open_sandbox
from daf_pipeline.prediction.targets import main_target
from daf_pipeline.prediction.training import Training
from daf_pipeline.settings.project import parse_settings
from tests.support import SOURCE, assert_same_rows, event, write_events, write_plays, write_purchases

START = date(2024, 1, 1)
TARGETS = {"tomorrow": {"days": 1}, "month": {"days": 30}, "payers": {"kind": "no_purchase", "days": 14}}


def day(number):
    return START + timedelta(number)


def random_studio(game, player_count=500, day_count=125):
    """Returns each player's active days and paying days. Every tenth payer has a subscription that renews."""
    rng, events, active, paying = np.random.default_rng(0), [], defaultdict(set), defaultdict(set)
    for player in map(str, range(player_count)):
        first, habit, appetite = rng.integers(-30, day_count), rng.uniform(0.1, 0.9), rng.choice([0, 0.05, 0.5])
        for number in range(max(first, 0), min(first + int(rng.exponential(35)) + 1, day_count)):
            if rng.random() < habit:
                events.append(event(player, f"{day(number)} 12:00:00"))
                active[player].add(number)
                if rng.random() < appetite:
                    events.append(event(player, f"{day(number)} 12:00:00", "buy", amount=2))
                    paying[player].add(number)
        if paying[player] and (later := max(paying[player]) + 35) < day_count:
            is_renewal = int(player) % 10 == 0
            name = "buy" if is_renewal else "refund"
            events.append(event(player, f"{day(later)} 03:00:00", name, amount=2, renewed=is_renewal))
            paying[player] |= {later} if is_renewal else set()
    write_events(game, "events.csv", events)
    return active, paying


def by_hand(days_by_player, horizon, last):
    """For each eligible player and day up to `last`: whether nothing followed within the horizon."""
    return {
        (player, day(number)): days.isdisjoint(range(number + 1, number + horizon + 1))
        for player, days in days_by_player.items()
        for number in {seen + since for seen in days for since in range(max(horizon, 7))}
        if number <= last
    }


def test_four_targets_in_one_project_against_labels_by_hand(game):
    active, paying = random_studio(game)
    game.configure(targets=TARGETS, accepted_days=[day(number) for number in range(125)])
    game.daf("run", "--as-of", day(115))
    game.daf("run", "--as-of", day(120))

    questions = {"churn": (active, 7), "tomorrow": (active, 1), "month": (active, 30), "payers": (paying, 14)}
    rates = {}
    for name, (days, horizon) in questions.items():
        labels = game.query(f"select player_id, score_date, is_churn from target_labels where target = '{name}'")
        expected = by_hand(days, horizon, 120 - horizon)
        assert sorted(labels.rows()) == sorted((*key, is_churn) for key, is_churn in expected.items())

        scores = game.query(f"from predictions where target = '{name}'")
        eligible = {key for key in by_hand(days, horizon, 120) if key[1] >= day(115)}
        assert sorted(scores.select("player_id", "score_date").rows()) == sorted(eligible)
        rates[name] = scores["probability"].mean()
        lately = [is_churn for (_, then), is_churn in expected.items() if then > day(100 - horizon)]
        assert rates[name] == pytest.approx(np.mean(lately), abs=0.1)
    assert rates["tomorrow"] > rates["churn"]

    with open_sandbox(ProjectFolder(game.folder)) as work:
        work.follow(work.plan.model_copy(update={"watermark": day(100)}))
        rows = sample_labels(work, target := main_target(work.settings))
        silences = silent_days(work, target, rows)
    for (player, then, _), silence in zip(rows.rows(), silences, strict=True):
        since = (then - START).days
        assert silence == min((it - since - 1 for it in active[player] if since < it <= 100), default=np.inf)

    models = game.query("from target_models")
    assert sorted(models["target"]) == ["month", "new_players", "payers", "tomorrow"]
    assert models.filter(pl.col("target") != "new_players")["validation_auc"].min() > 0.65
    assert game.value("select count(*) from models") == 1
    assert_same_rows(
        game.query("select score_date, player_id, probability from predictions where target = 'churn' order by all"),
        game.query("select score_date, player_id, churn_probability as probability from churn_scores order by all"),
    )


@pytest.mark.parametrize(
    ("targets", "words"),
    [
        ({"churn": {"days": 3}}, "built in"),
        ({"../up": {"days": 3}}, "cannot name a target"),
        ({"payers": {"kind": "no_purchase", "days": 30}}, r"needs a \[source.purchases\]"),
        ({"soon": {"days": 0}}, "targets.soon.days"),
        ({"soon": {"days": 1, "kind": "quitting"}}, "'inactivity' or 'no_purchase'"),
    ],
)
def test_a_target_that_cannot_be_told_is_refused(targets, words):
    with pytest.raises(DafError, match=words):
        parse_settings({"source": {"paths": ["log"], "plays": SOURCE["plays"]}, "targets": targets})


def test_eligibility_follows_the_horizon_unless_it_is_set():
    given = [{}, {"churn_days": 1}, {"churn_days": 30}, {"churn_days": 30, "eligible_days": 3}]
    assert [parse_settings({"source": SOURCE} | it).eligible_days for it in given] == [7, 7, 30, 3]


def test_without_labels_the_scores_only_rank(game):
    write_plays(game, "a.csv", [(p, f"{day(n)} 12:00:00") for p in range(60) for n in range(1 + p % 6)])
    write_purchases(game, "paid.csv", [(p, f"{day(0)} 12:00:00", 5) for p in (1, 2)])
    game.configure(targets={"soon": {"days": 3}, "payers": {"kind": "no_purchase", "days": 7}})
    told = game.daf("run", "--as-of", day(5))
    assert "Target `soon`: Too little labelled data for a churn rate" in told
    assert told.count("by their days since a purchase") == 1
    assert game.query("select kind, has_rates from models").rows() == [("recency", False)]
    scores = game.query("from churn_scores join churn_features using (player_id) order by churn_probability")
    assert scores["days_since_last_play"].is_sorted() and scores["churn_probability"].n_unique() == 6
    assert ((scores["risk_band"] == "low") == (scores["days_since_last_play"] == 0)).all()
    cutoff = game.query(
        "select player_count, expected_churners, share_of_churners from audience_cutoffs order by all desc"
    )
    assert cutoff.row(0) == (60, None, None)
    assert game.query("select count(*) > 0, count(predicted_rate) from segment_churn").row(0) == (True, 0)
    shown = game.daf("player", "0")
    assert shown.count("(only a ranking so far)") == 2 and f"Scores up to {day(5)} only rank players" in shown


def test_the_baseline_scores_when_it_validates_better(published, monkeypatch):
    def misled(rows, is_churn, features, fit_trees=validation.fit_trees, **options):
        return fit_trees(rows, is_churn, ["weekday"], **options)

    monkeypatch.setattr(validation, "fit_trees", misled)
    with open_sandbox(ProjectFolder(published.folder)) as work:
        Training(work).fit_scorer()
        model = work.frame(work.select("models")).row(0, named=True)
        scoring = work.frame(f"{work.select('model_evaluations')} and is_scorer")
    assert model["kind"] == "recency" and model["validation_auc"] < model["baseline_auc"]
    assert "did not beat the recency baseline" in model["note"]
    assert set(scoring["feature_group"]) == {"recency"}
    assert published.value("select kind = 'lightgbm' and validation_auc > baseline_auc from models")


@pytest.mark.slow
def test_an_edit_of_the_label_retrains_and_nothing_compares_across_it(running, monkeypatch):
    running.daf("run", "--as-of", "2020-03-28", "--no-retrain")
    assert running.value("select count(*) from realised_quality") == 3
    running.daf("run", "--as-of", "2020-03-28")
    labels = built_in()["churn_labels"]
    monkeypatch.setattr(
        labels, "sql", labels.sql.replace(" as is_churn", " and eligible.player_id not like '%7' as is_churn")
    )
    running.daf("run", "--as-of", "2020-03-29")

    assert running.query(
        "select label = first(label) over (order by model_version) from models order by model_version"
    ).to_series().to_list() == [True, True, False]
    changes = running.query(
        "select count(probability_change) from churn_scores group by score_date order by score_date"
    )
    assert changes[-2, 0] > 0 and changes[-1, 0] == 0
    assert (
        running.value("select (select count(*) from realised_quality) + (select count(*) from calibration_bins)") == 0
    )


@pytest.mark.slow
def test_a_studios_feature_reaches_every_daily_model_and_may_be_removed(running):
    (sql := running.folder / "sql").mkdir()
    (sql / "own.sql").write_text("select player_id, play_date, win_count as wins from {{ ref('daily_covariates') }}")
    (sql / "own.yml").write_text("date: play_date\ncolumns: {wins: {feature: true}}")
    running.configure(targets={"soon": {"days": 3}})
    running.daf("run", "--as-of", "2020-03-17")
    assert '"wins"' in running.table("model_artifacts")["scorer"][-1]
    assert '"wins"' in running.table("target_artifacts")["scorer"][-1]

    for path in sql.iterdir():
        path.unlink()
    running.daf("run", "--as-of", "2020-03-20")
    days = running.query("select distinct target, day(score_date) from predictions where target != 'new_players'")
    assert sorted(days.rows()) == [("churn", 16), ("churn", 17), ("churn", 20), ("soon", 17), ("soon", 20)]
