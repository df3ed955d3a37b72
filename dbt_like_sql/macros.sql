{# Definitions that several models share. Import them with context, so that they see the settings. #}

{% set session_gap_us = session_gap_minutes * 60000000 %}

{# True where two instants lie too far apart for one session. Null where either is. #}
{% macro is_session_break(earlier, later) -%}
    (epoch_us({{ later }}) - epoch_us({{ earlier }}) > {{ session_gap_us }})
{%- endmacro %}

{# A stretch of time so short that all within it shares a session. #}
{% macro session_slot(instant) -%}
    epoch_us({{ instant }}) // {{ session_gap_us }}
{%- endmacro %}

{# Spans from `started_at` to `ended_at` that do not overlap, with `is_session_start` and a `session_number` from 1
   within `keys`. #}
{% macro in_sessions(rows, keys) -%}
    (
        select
            *,
            count(nullif(is_session_start, false)) over (
                partition by {{ keys }} order by started_at rows unbounded preceding
            ) as session_number
        from (
            select
                *,
                coalesce({{ is_session_break('lag(ended_at) over in_order', 'started_at') }}, true) as is_session_start
            from {{ rows }}
            window in_order as (partition by {{ keys }} order by started_at)
        )
    )
{%- endmacro %}

{# To group by: each day stays apart, but those before the first of `wanted` become one. Running sums then sort no long
   history. #}
{% macro day_or_the_past(wanted) -%}
    case when play_date >= (select min(wanted.play_date) from {{ wanted }} as wanted) then play_date end
{%- endmacro %}

{# Over a player's active days: the next one. Null on the last. #}
{% macro next_active(day) -%}
    lead({{ day }}) over (partition by player_id order by {{ day }})
{%- endmacro %}

{# True if the player was away on all of the `days` after `day`, given their next active day after it. #}
{% macro is_silent(day, next_active_day, days=churn_days) -%}
    coalesce({{ next_active_day }} > {{ day }} + {{ days }}, true)
{%- endmacro %}

{# True if the days from `first` to `last` begin with plays alone in the store, and end with all events. #}
{% macro spans_the_change(first, last) -%}
    {% if all_events_from %}
        ({{ first }} < {{ all_events_from | literal }} and {{ last }} >= {{ all_events_from | literal }})
    {% else %}
        false
    {% endif %}
{%- endmacro %}

{# What a row of `difficulty_flows` expects at a challenge. It goes by the flow of the day before. #}
{% macro expected_effort(flows, challenge) -%}
    ({{ flows }}.previous_slope * {{ challenge }} + {{ flows }}.previous_intercept)
{%- endmacro %}

{# True where a PPD lies in a row of `ppd_bins`. Rounding keeps equal values together, as in models/bins.py. #}
{% macro in_ppd_bin(ppd, bins) -%}
    round({{ ppd }}, 9) >= {{ bins }}.lower_edge and round({{ ppd }}, 9) < {{ bins }}.upper_edge
{%- endmacro %}

{# Each player's `lost_dates`, to left join. Nearly always there are none. #}
{% macro lost_dates(lost_days) -%}
    (select player_id, list(play_date) as lost_dates from {{ lost_days }} group by player_id)
{%- endmacro %}

{# The count of sound days up to `day` on a player's own clock, which stops while the feed has lost them. #}
{% macro own_day_number(day_number, day) -%}
    ({{ day_number }} - coalesce(len([1 for lost_date in lost_dates if lost_date <= {{ day }}]), 0))::integer
{%- endmacro %}

{# The rows whose next `churn_days` can be judged. A window that is unfinished, holds a faulty day or may have lost the
   player labels nobody, not even those seen to return. #}
{% macro with_sound_window(rows, feed_days, lost_days) -%}
    (
        select asked.* from {{ rows }} as asked
        semi join (
            select play_date from {{ feed_days }}
            qualify count(nullif(is_faulty, true)) over (
                order by play_date rows between current row and {{ churn_days }} following
            ) = {{ churn_days + 1 }}
        ) as sound on asked.score_date = sound.play_date
        anti join {{ lost_days }} as lost
            on asked.player_id = lost.player_id and lost.play_date - asked.score_date between 0 and {{ churn_days }}
    )
{%- endmacro %}

{# `rows` with each attribute as it stood on their `day`, in the columns `value_1` and so on of `profile_days`. #}
{% macro with_attributes(rows, day, profile_days) -%}
    {% set slots = range(1, attribute_names | length + 1) %}
    {% if attribute_names %}
        (
            select * replace (
                {% for slot in slots %}
                    last_value(value_{{ slot }} ignore nulls) over so_far as value_{{ slot }}{{ ',' if not loop.last }}
                {% endfor %}
            )
            from (select *, true as is_wanted from {{ rows }})
            full join (
                -- All that was stated before a player's first day is folded into it, so that no long history is sorted.
                select
                    {% for slot in slots %}
                        arg_max(value_{{ slot }}, profile_date) as value_{{ slot }},
                    {% endfor %}
                    player_id,
                    greatest(profile_date, first_wanted) as {{ day }}
                from {{ profile_days }}
                inner join (
                    select player_id, min({{ day }}) as first_wanted, max({{ day }}) as last_wanted
                    from {{ rows }} group by player_id
                ) using (player_id)
                where profile_date <= last_wanted
                group by all
            ) using (player_id, {{ day }})
            window so_far as (partition by player_id order by {{ day }} rows unbounded preceding)
            qualify is_wanted
        )
    {% else %}
        (select * from {{ rows }})
    {% endif %}
{%- endmacro %}

{# While scores only rank, the `lowest` of the day is that of the players who have just been there. #}
{% macro risk_band(probability, has_rates, lowest) -%}
    case
        when not {{ has_rates }} and {{ probability }} <= {{ lowest }} then 'low'
        when {{ probability }} >= {{ risk_band_edges[1] }} then 'high'
        when {{ probability }} >= {{ risk_band_edges[0] }} then 'medium'
        else 'low'
    end
{%- endmacro %}

{# True where a player had run out of content on a day. #}
{% macro is_finished(finished_players, player, day) -%}
    exists(
        select 1 from {{ finished_players }} as finished
        where
            finished.player_id = {{ player }}
            and {{ day }} >= greatest(finished.cleared_date, finished.known_date)
            and {{ day }} < finished.until_date
    )
{%- endmacro %}
