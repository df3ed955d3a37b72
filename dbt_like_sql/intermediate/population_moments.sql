with days as (
    select play_date from {{ ref('level_totals') }}
    group by play_date
),

clears as (
    select * from {{ ref('clear_sums') }}
)

select
    days.play_date,
    {% for moment in ['x', 'y', 'xx', 'xy'] %}
        sum(sum(clears.sum_{{ moment }})) over so_far / sum(sum(clears.level_count)) over so_far as mean_{{ moment }},
    {% endfor %}
    sum(sum(clears.level_count)) over so_far as level_count
from days
left join clears on days.play_date = clears.play_date
group by days.play_date
window so_far as (order by days.play_date rows unbounded preceding)
