with cohorts as (
    select * from {{ ref('player_cohorts', days_back=0) }}
)

select
    cohorts.player_id,
    cohorts.first_play_date,
    cohorts.first_played_at,
    cohorts.registered_at,
    cohorts.start_date,
    cohorts.cohort,
    {% for name in attribute_names %}
        json_extract_string(
            registrations.attributes, {{ ('/' ~ name.replace('~', '~0').replace('/', '~1')) | literal }}
        ) as {{ name | identifier }},
    {% endfor %}
    cohorts.has_known_tenure
from cohorts
{% if attribute_names %}
    left join {{ ref('registrations', days_back=0) }} as registrations on cohorts.player_id = registrations.player_id
{% endif %}
