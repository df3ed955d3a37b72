select
    eligible.player_id,
    eligible.score_date,
    scored.model_version
from {{ ref('eligible_days', days_back=0) }} as eligible
inner join {{ ref('scored_days', days_back=0) }} as scored on eligible.score_date = scored.score_date
