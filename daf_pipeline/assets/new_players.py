"""New-player churn. Its libraries load only when the step runs."""

from daf_pipeline.assets.common import Metadata, writes
from daf_pipeline.warehouse.workspace import Workspace


@writes("new_player_scores", "new_player_models")
def new_player_scores(work: Workspace) -> Metadata:
    from daf_pipeline.churn.new_players import update_scores

    return {"newly_scored": update_scores(work)}
