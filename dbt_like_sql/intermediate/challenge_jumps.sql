with days as (
    select
        level_id,
        play_date,
        sum(effort) as effort,
        sum(clear_count) as clear_count
    from {{ ref('level_totals', days_back=0) }}
    where play_date > {{ watermark | literal }} - 56
    group by level_id, play_date
),

splits as (
    select
        level_id,
        play_date,
        sum(effort) over whole as all_effort,
        sum(clear_count) over whole as all_clears,
        sum(effort) over onward as later_effort,
        sum(clear_count) over onward as later_clears
    from days
    window
        whole as (partition by level_id),
        onward as (partition by level_id order by play_date desc rows unbounded preceding)
),

-- If nothing changed, the clears fall on each side of a day in proportion to the effort: the G-test of that.
tested as (
    select
        level_id,
        play_date as jump_date,
        (all_effort - later_effort) / greatest(all_clears - later_clears, 1) as challenge_before_jump,
        later_effort / greatest(later_clears, 1) as challenge_after_jump,
        2 * (
            all_clears * ln(all_effort / all_clears)
            - later_clears * ln(challenge_after_jump)
            - (all_clears - later_clears) * ln(challenge_before_jump)
        ) as deviance
    from splits
    where
        play_date > {{ watermark | literal }} - 28
        and all_clears > 0 and later_effort > 0 and all_effort > later_effort
)

select * exclude (deviance) from tested
-- Chance passes 25 less than once in a million tests. A change by less than half is drift in who plays.
where deviance > 25 and challenge_after_jump / challenge_before_jump not between 1 / 1.5 and 1.5
qualify row_number() over (partition by level_id order by deviance desc, jump_date asc) = 1
