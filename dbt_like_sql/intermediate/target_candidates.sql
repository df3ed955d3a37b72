{% from 'macros.sql' import risk_band with context %}
-- The caller gives one day of one target's `predictions`.
with spending as (
    select
        player_id,
        sum(amount) as spend
    from {{ ref('purchases', days_back=pooling_days - 1) }}
    group by player_id
),

candidates as (
    select
        predictions.*,
        if({{ has_spend | literal }}, coalesce(greatest(spending.spend, 0), 0), null) as spend,
        accounts.account_id,
        models.has_rates
    from {{ ref('predictions', days_back=0) }} as predictions
    left join spending on predictions.player_id = spending.player_id
    left join {{ ref('target_models') }} as models on predictions.model_version = models.model_version
    -- Also of players who have long been away.
    left join {{ ref('player_accounts', days_back=36500) }} as accounts on predictions.player_id = accounts.player_id
)

select
    scores.* replace (
        candidates.player_id as player_id,
        candidates.score_date as score_date,
        candidates.probability as churn_probability,
        candidates.model_version as model_version,
        {{ risk_band('candidates.probability', 'candidates.has_rates', 'min(candidates.probability) over ()') }}
            as risk_band,
        100 * cume_dist() over (order by candidates.probability) as risk_percentile,
        null::double as probability_change,
        candidates.spend as recent_spend,
        if(candidates.has_rates, candidates.spend * candidates.probability, null) as spend_at_risk,
        coalesce(candidates.is_uninstalled, scores.is_uninstalled) as is_uninstalled,
        candidates.account_id as account_id
    )
from candidates
left join {{ ref('churn_scores', days_back=0) }} as scores on candidates.player_id = scores.player_id
