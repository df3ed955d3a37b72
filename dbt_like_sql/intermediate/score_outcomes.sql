with same_days as (
    select * from {{ ref('scoring_models') }}
    where churn_days = {{ churn_days }}
),

-- Storage format 1 recorded no label.
comparable as (
    select model_version from same_days
    where
        (label = (select arg_max(newest.label, newest.model_version) from same_days as newest)) is not false
        and has_rates
)

select
    scores.player_id,
    scores.score_date,
    scores.model_version,
    scores.churn_probability,
    labels.is_churn,
    labels.days_since_last_play
from {{ ref('churn_scores', days_back=0) }} as scores
inner join {{ ref('churn_labels', days_back=0) }} as labels using (player_id, score_date)
semi join comparable on scores.model_version = comparable.model_version
