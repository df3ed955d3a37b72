{% from 'macros.sql' import with_attributes with context %}
-- Stacking the three and summing is cheaper than joining them.
with days as (
    select
        player_id,
        score_date,
        null::double as predicted,
        null::double as realised
    from {{ ref('eligible_days', days_back=0) }}
    union all
    select
        player_id,
        score_date,
        churn_probability as predicted,
        null as realised
    from {{ ref('churn_scores', days_back=0) }}
    inner join {{ ref('scoring_models') }} as models using (model_version)
    where models.has_rates
    union all
    select
        player_id,
        score_date,
        null as predicted,
        is_churn::double as realised
    from {{ ref('churn_labels', days_back=0) }}
    where is_trusted
),

weeks as materialized (
    select
        player_id,
        date_trunc('week', score_date)::date as week,
        min(score_date) as first_date,
        sum(predicted) as predicted_sum,
        count(predicted) as predicted_count,
        sum(realised) as realised_sum,
        count(realised) as realised_count
    from days
    group by all
),

profiled as {{ with_attributes('weeks', 'first_date', ref('profile_days')) }},

described as (
    select
        *,
        unnest({{ (['all'] + attribute_names) | literal }}) as attribute,
        unnest(['all'{% for name in attribute_names %}, coalesce(value_{{ loop.index }}, '(unknown)'){% endfor %}])
            as value
    from profiled
),

segments as (
    select
        week,
        attribute,
        value,
        count(*) as player_count,
        {% for name in ['predicted_sum', 'predicted_count', 'realised_sum', 'realised_count'] %}
            sum({{ name }}) as {{ name }},
        {% endfor %}
        -- Among many values a rare one may be a name or an address, which would outlive a forgotten player.
        row_number() over (partition by week, attribute order by count(*) desc, value) <= 20
        and (count(*) >= 5 or count(*) over (partition by week, attribute) <= 20) as is_named
    from described
    group by week, attribute, value
)

select
    week,
    attribute,
    if(is_named, value, '(other)') as value,
    sum(player_count) as player_count,
    sum(predicted_sum) / nullif(sum(predicted_count), 0) as predicted_rate,
    sum(realised_sum) / nullif(sum(realised_count), 0) as realised_rate
from segments
group by all
