with tonight as (
    select * from {{ ref('churn_scores') }}
    where score_date = {{ watermark | literal }} and is_uninstalled is not true
),

-- Scores that only rank add up to no count.
ranking as (
    select count(*) > 0 as only_ranks from {{ ref('scoring_models') }}
    semi join tonight using (model_version)
    where not has_rates
),

cutoffs as (
    select unnest(range(1, 20)) / 20 as min_probability
)

select
    cutoffs.min_probability,
    count(tonight.churn_probability) as player_count,
    if(ranking.only_ranks, null, coalesce(sum(tonight.churn_probability), 0)) as expected_churners,
    if(ranking.only_ranks, null, coalesce(sum(1 - tonight.churn_probability), 0)) as expected_false_alarms,
    expected_churners / (select sum(everyone.churn_probability) from tonight as everyone) as share_of_churners,
    sum(tonight.spend_at_risk) as spend_at_risk
from cutoffs
cross join ranking
left join tonight on cutoffs.min_probability <= tonight.churn_probability
group by cutoffs.min_probability, ranking.only_ranks
