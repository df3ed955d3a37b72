{% from 'identity.sql' import nobody_ids %}
{# The game's day can lie up to two days from the UTC date. #}
{% set margin = 0 if timezone == 'UTC' and not day_start_hour else 1 %}
with raw as (
    select * from {{ ref('raw_events', days_back=margin, days_ahead=2 * margin) }}
),

{% if has_linked_ids %}
    accounts as (
        select * from {{ ref('player_ids', days_back=0) }}
        where is_account
    ),

    devices as (
        select * from {{ ref('player_ids', days_back=0) }}
        where not is_account
    ),
{% endif %}

owned as (
    {% if has_linked_ids %}
        select
            raw.* replace (coalesce(accounts.main_id, devices.main_id, raw.player_id) as player_id),
            raw.player_id as device_id,
            coalesce(accounts.is_ignored, devices.is_ignored, false) as is_ignored_person
        from raw
        left join accounts on raw.account_id = accounts.id
        left join devices
            on
                raw.player_id = devices.id
                and raw.occurred_at >= coalesce(devices.valid_from, '-infinity')
                and raw.occurred_at < coalesce(devices.valid_until, 'infinity')
    {% else %}
        select
            *,
            player_id as device_id,
            false as is_ignored_person
        from raw
    {% endif %}
)

select
    * exclude (device_id, is_ignored_person),
    {{ game_time('occurred_at') }}::date as event_date,
    is_ignored_person
    {% if ignored_player_ids %} or device_id in {{ ignored_player_ids | literal }}{% endif %}
    or player_id in {{ nobody_ids() }} as is_ignored
from owned
