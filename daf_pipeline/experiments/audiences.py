"""Sends: an audience that is cut once, a campaign's cut of each night, and the file for the CRM."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any

import polars as pl

from daf_pipeline.engine.plan import STALLED_LAG_DAYS, today
from daf_pipeline.engine.publishing import expose
from daf_pipeline.engine.renderer import Slice
from daf_pipeline.engine.workspace import Workspace
from daf_pipeline.errors import DafError
from daf_pipeline.experiments.cutting import one_send_holdout, ranked, rested, with_groups
from daf_pipeline.experiments.filters import matching
from daf_pipeline.experiments.statistics import MIN_PLAYERS, detectable_change
from daf_pipeline.experiments.suppression import suppressed_players
from daf_pipeline.prediction.targets import targets_of
from daf_pipeline.settings.campaigns import CampaignSettings
from daf_pipeline.settings.project import parse_campaign
from daf_pipeline.settings.targets import MAIN_TARGET
from daf_pipeline.sql import connect, literal, spreadsheet_safe

USUAL_COLUMNS = (
    *("player_id", "score_date", "churn_probability", "risk_band", "risk_percentile", "driver_1"),
    *("reason_1", "reason_2", "reason_3", "recent_spend", "spend_at_risk", "account_id", "is_uninstalled"),
)
_RULES_OF_THE_FILE = {"columns", "suppression_file"}  # They may differ each time that a send is written.


@dataclass(frozen=True)
class Send:
    players: pl.DataFrame  # Those to contact, in the file's columns.
    members: pl.DataFrame  # All who were chosen, with their groups.
    score_date: date
    is_nightly: bool
    only_ranks: bool  # The model had too few labels to give chances.

    @property
    def held_out_count(self) -> int:
        return self.members.filter(group_name="control").height

    def csv(self) -> str:
        """The CRM's file. Text that a spreadsheet would run as a formula gets an apostrophe."""
        with connect() as connection:
            return spreadsheet_safe(connection.from_arrow(self.players.to_arrow())).pl().write_csv()

    def summary(self) -> str:
        text = (
            f"{self.players.height:,} to contact, from the scores of {self.score_date}. {self.held_out_count:,} more "
            f"are held out: see `{'campaign' if self.is_nightly else 'audience'}_members`."
        )
        if self.only_ranks:
            return f"{text} The scores only rank players so far, so the file gives no probability or band."
        if self.is_nightly or not self.held_out_count:
            return text
        rate, holdout = self.members.select(pl.mean("churn_probability", "holdout_share")).row(0)
        fall = detectable_change(rate, self.members.height, 1 - holdout)
        if min(self.held_out_count, self.players.height) < MIN_PLAYERS:
            lack = f"That is too few for a readout, which needs {MIN_PLAYERS} in each group or more."
        elif fall:
            return f"{text} Expect the readout to show a fall in churn only if it is {fall:.0%} of it or more."
        else:
            lack = f"With {rate:.0%} expected to churn, that is too few for a readout to show a fall."
        return f"{text} {lack} A campaign in daf.toml pools its sends until it can tell."


@dataclass(frozen=True)
class Cut:
    members: pl.DataFrame
    cooling_count: int
    suppressed_count: int


def send_day(work: Workspace) -> date:
    """Today, however late the scores are. In a replay of an old log, the day after the scores."""
    plan = work.plan
    is_live = ((plan.advanced_at or datetime.now(UTC)).date() - plan.watermark).days < STALLED_LAG_DAYS.stop
    return max(today(work.settings), plan.watermark + timedelta(1)) if is_live else plan.watermark + timedelta(1)


def cut(work: Workspace, name: str, rules: CampaignSettings, holdout: float | None) -> Cut:
    """Chooses from tonight's scores and draws the groups. With no `holdout`, the send's size decides it."""
    day, (outcome, horizon_days) = send_day(work), _outcome(work, rules.target)
    everyone = _candidates(work, rules.target, work.plan.watermark)
    _file_columns(everyone, rules.columns)
    if rules.rank_by == "spend" and everyone.height and not everyone["recent_spend"].count():
        raise DafError("Nobody can be ranked by spend: the log has no purchases, or currencies without rates.")

    matched = everyone.filter(pl.col("churn_probability") >= _cutoff(work, rules))
    if rules.min_probability is None:  # This differs from the cutoff while the scores only rank.
        matched = matched.filter(pl.col("risk_band") != "low")
    if not rules.include_uninstalled:
        matched = matched.filter(pl.col("is_uninstalled").ne_missing(True))
    if rules.where:
        matched = matching(work, matched, rules.where)
    allowed = _unsuppressed(work, matched, rules)
    history = work.frame(f"""
        select * from ({work.select("sent_players")})
        semi join ({work.keep("allowed", allowed.select("player_id"))}) using (player_id)
        where campaign_name = {literal(name)} or send_date > {literal(day - timedelta(rules.cooldown_days))}""")
    free = rested(allowed, history, rules, day)
    chosen = ranked(free, rules).select("player_id", "score_date", "churn_probability", "risk_band")
    members = with_groups(chosen, history, name, one_send_holdout(chosen.height) if holdout is None else holdout)
    members = _with_constants(members, send_date=day, target=rules.target, outcome=outcome, horizon_days=horizon_days)
    return Cut(members, allowed.height - free.height, matched.height - allowed.height)


def record_sends(work: Workspace) -> None:
    """Cuts each campaign's send in the order of `daf.toml`, unless this day or these scores have had one."""
    day, watermark = send_day(work), work.plan.watermark
    is_as_new = f"send_date >= {literal(day)} or score_date >= {literal(watermark)}"
    for name, rules in work.settings.campaigns.items():
        is_tonights = f"campaign_name = {literal(name)} and ({is_as_new})"
        if work.value(f"select true from ({work.select('sent_players')}) where {is_tonights} limit 1"):
            continue
        try:
            _require_same_target(work, name, rules)
            tonight = cut(work, name, rules, rules.holdout)
        except DafError as error:
            raise DafError(f"The campaign {name!r}: {error}") from None
        held_out_count = tonight.members.filter(group_name="control").height
        send = {
            "campaign_name": name,
            "score_date": watermark,
            "send_date": day,
            "contacted_count": tonight.members.height - held_out_count,
            "held_out_count": held_out_count,
            "cooling_count": tonight.cooling_count,
            "suppressed_count": tonight.suppressed_count,
        }
        others = work.frame(f"select * from ({work.select('campaign_sends')}) where not ({is_tonights})")
        work.write("campaign_sends", pl.concat([others, pl.DataFrame([send])]))
        work.write("campaign_members", _with_constants(tonight.members, campaign_name=name), replacing=None)


def _require_same_target(work: Workspace, name: str, rules: CampaignSettings) -> None:
    sent = f"from ({work.select('sent_players')}) where campaign_name = {literal(name)}"
    former = work.value(f"select coalesce(target, {literal(MAIN_TARGET)}) {sent} limit 1")
    if former not in (None, rules.target or MAIN_TARGET):
        raise DafError(f"It went by the target {former!r}, and its readout pools all sends. Give it a new name.")


def audience(work: Workspace, name: str, options: Mapping[str, Any]) -> Send:
    """A campaign's send of today, or else the audience of this name, which is cut if it is new."""
    if not name.strip():
        raise DafError("Give the audience a name, such as `winback-march`.")
    rules = parse_campaign({"cooldown_days": 0, **options})
    if campaign := work.settings.campaigns.get(name):
        if options.keys() - {"columns"}:
            raise DafError(f"{name!r} is a campaign, so daf.toml says who is in it. Change it there.")
        return _todays_send(work, name, campaign.model_copy(update={"columns": rules.columns or campaign.columns}))

    sent = _sent(work, name)
    if sent["is_nightly"].any():
        raise DafError(f"{name!r} was a campaign. Put it back in daf.toml, or give the audience another name.")
    if sent.is_empty():
        _record_audience(work, name, rules, options.get("holdout"))
        sent = _sent(work, name)
    elif choosing := options.keys() - _RULES_OF_THE_FILE:
        cutoff, digest = work.connection.execute(f"""
            select min_probability, rules_digest from ({work.select("audience_members")})
            where audience_name = {literal(name)} limit 1""").fetchall()[0]
        if digest != _digest(rules) and (choosing, rules.min_probability) != ({"min_probability"}, cutoff):
            raise DafError(
                f"The audience {name!r} was made with other options on {sent['score_date'][0]}, and its members stay. "
                "Give the new one another name."
            )
    return _send(work, sent, rules, is_nightly=False)


def _record_audience(work: Workspace, name: str, rules: CampaignSettings, holdout: float | None) -> None:
    tonight, cutoff = cut(work, name, rules, holdout), _cutoff(work, rules)
    if tonight.members.is_empty():
        reason = f"Nobody's probability is {cutoff} or more on {work.plan.watermark}"
        reason += " among those who match the filter" * bool(rules.where)
        if tonight.cooling_count or tonight.suppressed_count:
            reason += f", but for {tonight.cooling_count:,} in the cooldown and {tonight.suppressed_count:,} suppressed"
        raise DafError(f"{reason}. `audience_cutoffs` has the counts at each --min-probability.")
    members = _with_constants(tonight.members, audience_name=name, min_probability=cutoff, rules_digest=_digest(rules))
    work.write("audience_members", members, replacing=None)
    expose(work.project)


def _todays_send(work: Workspace, name: str, rules: CampaignSettings) -> Send:
    """Never an older one, which a scheduled upload would deliver a second time."""
    day = send_day(work)
    sent = _sent(work, name, f"send_date = {literal(day)}")
    days = f"select send_date from ({work.select('campaign_sends')}) where campaign_name = {literal(name)}"
    if sent.is_empty() and (last := work.value(f"select max(send_date) from ({days})")) != day:
        since = f"Its last was on {last}, and the next needs newer scores. " if last else ""
        raise DafError(f"The campaign {name!r} has no send for {day}. {since}Run `daf run`.")
    return _send(work, sent, rules, is_nightly=True)


def _send(work: Workspace, sent: pl.DataFrame, rules: CampaignSettings, is_nightly: bool) -> Send:
    """Whoever has joined the suppression list since the cut stays in the record, and out of the file."""
    score_date, target = sent.select("score_date", "target").row(0) if sent.height else (work.plan.watermark, None)
    recorded = ["score_date", "churn_probability", "risk_band"]
    contacted = _unsuppressed(work, sent.filter(group_name="treatment"), rules).select(*recorded, player_id="sent_id")
    rows = contacted.join(_candidates(work, target, score_date).drop(recorded), on="player_id", how="left")
    in_order = ranked(rows, rules.model_copy(update={"top": None}))
    in_order = in_order.with_columns(pl.col("recent_spend", "spend_at_risk").round(2))
    only_ranks = _only_ranks(work, target, rows)
    in_order = in_order.with_columns(pl.when(not only_ranks).then(pl.col("churn_probability", "risk_band")))
    return Send(in_order.select(_file_columns(rows, rules.columns)), sent, score_date, is_nightly, only_ranks)


def _only_ranks(work: Workspace, target: str | None, scores: pl.DataFrame) -> bool:
    models = work.select("scoring_models" if target in (None, MAIN_TARGET) else "target_models")
    ranking = work.frame(f"select model_version from ({models}) where not has_rates")
    return not scores.join(ranking, on="model_version", how="semi").is_empty()


def _sent(work: Workspace, name: str, condition: str = "true") -> pl.DataFrame:
    return work.frame(f"from ({work.select('sent_players')}) where campaign_name = {literal(name)} and {condition}")


def _candidates(work: Workspace, target: str | None, day: date) -> pl.DataFrame:
    scores = work.select("churn_scores", Slice(day, day))
    if target not in (None, MAIN_TARGET):
        predictions = f"select * from ({work.select('predictions', Slice(day, day))}) where target = {literal(target)}"
        scores = work.keep("of_target", work.select("target_candidates", Slice(day, day), {"predictions": predictions}))
    rows = Slice(last=day, players=f"select player_id from ({scores})")
    return work.frame(work.select("audience_candidates", rows, {"churn_scores": scores}))


def _outcome(work: Workspace, name: str | None) -> tuple[str, int]:
    targets = targets_of(work.settings)
    if (target := targets.get(name or MAIN_TARGET)) is None:
        raise DafError(f"There is no target {name!r}. There are: {', '.join(targets)}.")
    return "no_purchase" if target.kind == "no_purchase" else "inactivity", target.days


def _cutoff(work: Workspace, rules: CampaignSettings) -> float:
    return work.settings.risk_band_edges[0] if rules.min_probability is None else rules.min_probability


def _unsuppressed(work: Workspace, players: pl.DataFrame, rules: CampaignSettings) -> pl.DataFrame:
    """Whoever opted out of one send has opted out of all, so every list in daf.toml counts."""
    files = {
        work.settings.suppression_file,
        *(it.suppression_file for it in (rules, *work.settings.campaigns.values())),
    }
    for file in sorted(filter(None, files)):
        players = players.join(suppressed_players(work, file), on="player_id", how="anti")
    return players


def _file_columns(rows: pl.DataFrame, wanted: Sequence[str]) -> list[pl.Expr]:
    """`player_id` is always among them: a guest has no other id."""
    known = {name.lower(): name for name in rows.columns}
    columns = {}
    for entry in wanted or USUAL_COLUMNS:
        header, _, name = (part.strip() for part in entry.rpartition("="))
        if name.lower() not in known:
            raise DafError(f"There is no column `{name}` for the file. There are: {', '.join(rows.columns)}.")
        columns[header or name] = known[name.lower()]
    if "player_id" not in columns.values():
        columns = {"player_id": "player_id"} | columns
    return [pl.col(name).alias(header) for header, name in columns.items()]


def _digest(rules: CampaignSettings) -> str:
    """The filter itself is not kept, as it may name a player who is later forgotten."""
    choosing = rules.model_dump_json(exclude=_RULES_OF_THE_FILE) + str("holdout" in rules.model_fields_set)
    return hashlib.sha256(choosing.encode()).hexdigest()[:16]


def _with_constants(rows: pl.DataFrame, **values: Any) -> pl.DataFrame:
    return rows.with_columns(pl.lit(value).alias(name) for name, value in values.items())
