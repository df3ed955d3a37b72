select
    player_id,
    slope,
    intercept
from {{ ref('policy_flows') }}
{% if experiment and experiment.tests_policy %}
    where player_id in (select treated.player_id from {{ ref('treated_players') }} as treated)
{% endif %}
