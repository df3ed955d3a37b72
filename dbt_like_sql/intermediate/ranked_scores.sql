{% from 'macros.sql' import risk_band with context %}
-- The run gives `new_scores` and `percentiles`, and of `churn_scores` the day before its first.
with models as (
    select * from {{ ref('scoring_models') }}
),

lowest as (
    select
        score_date,
        min(churn_probability) as churn_probability
    from percentiles
    group by score_date
),

earlier as (
    select
        player_id,
        score_date,
        model_version,
        churn_probability
    from new_scores
    union all
    select
        player_id,
        score_date,
        model_version,
        churn_probability
    from {{ ref('churn_scores') }}
)

select
    scores.* exclude (recent_spend),
    accounts.account_id,
    {{ risk_band('scores.churn_probability', 'model.has_rates', 'lowest.churn_probability') }} as risk_band,
    coalesce(ranks.percentile, 0) as risk_percentile,
    case
        when
            model.has_rates and earlier_model.has_rates and model.churn_days = earlier_model.churn_days
            and (model.label = earlier_model.label) is not false
            then scores.churn_probability - earlier.churn_probability
    end as probability_change,
    if({{ has_spend | literal }}, round(scores.recent_spend, 6), null) as recent_spend,
    if({{ has_spend | literal }} and model.has_rates, scores.churn_probability * scores.recent_spend, null)
        as spend_at_risk
from new_scores as scores
inner join models as model on scores.model_version = model.model_version
left join lowest on scores.score_date = lowest.score_date
asof left join percentiles as ranks
    on scores.score_date = ranks.score_date and scores.churn_probability >= ranks.churn_probability
left join {{ ref('player_accounts') }} as accounts
    on scores.player_id = accounts.player_id and scores.score_date >= accounts.linked_date
left join earlier
    on scores.player_id = earlier.player_id and scores.score_date = earlier.score_date + 1
left join models as earlier_model on earlier.model_version = earlier_model.model_version
