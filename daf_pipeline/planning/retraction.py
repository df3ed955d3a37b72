"""After a retraction or a change of zone, the last complete day is scored again, and what lay beyond it goes."""

from datetime import date

from daf_pipeline.engine.plan import Publication
from daf_pipeline.engine.workspace import Workspace
from daf_pipeline.ingest.pool import delete_rows
from daf_pipeline.sql import literal

_REGISTRIES = ("models", "target_models")
_SENT = ("campaign_sends", "campaign_members")  # They went out, and the cooldown must know.


def withdraw_newest_records(work: Workspace, published: Publication, first: date) -> None:
    """Removes the scores from the day `first` on, also from the last publication, as every step starts from that."""
    day = literal(work.plan.watermark)
    last_day = literal(published.plan.watermark if work.plan.request.as_of else date.max)
    doomed = {
        name: f"score_date between {literal(first)} and {last_day}"
        for name, table in work.catalog.items()
        if table.written_by == "run" and table.date == "score_date" and name not in _SENT
    }
    for name, condition in doomed.items():
        delete_rows(work, name, condition)
    for name in _REGISTRIES:
        if work.value(f"select true from ({work.select(name)}) where trained_as_of > {day} and {day} < {last_day}"):
            work.write(
                name,
                f"""select * replace (
                    is_promoted and trained_as_of <= {day} as is_promoted,
                    if(trained_as_of > {day}, 'It was trained on a day that is no longer complete.', note) as note
                ) from ({work.select(name)})""",
            )
    published.tables |= work.store.snapshots([*doomed, *_REGISTRIES])
    work.store.write("publication", published)
