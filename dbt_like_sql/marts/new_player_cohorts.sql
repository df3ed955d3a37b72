with scores as (
    select * from {{ ref('new_player_scores') }}
),

features as (
    select * from {{ ref('new_player_features') }}
),

labels as (
    select * from {{ ref('new_player_labels') }}
)

select
    features.cohort,
    count(*) as player_count,
    count(*) filter (where scores.is_backfilled) as backfilled_count,
    avg(scores.churn_probability) as predicted_churn_rate,
    count(labels.is_churn) as labelled_count,
    avg(scores.churn_probability) filter (where labels.is_churn is not null) as labelled_predicted_churn_rate,
    avg(labels.is_churn::integer) as realised_churn_rate
from scores
inner join features on scores.player_id = features.player_id
left join labels on scores.player_id = labels.player_id
group by features.cohort
