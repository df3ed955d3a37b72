select player_id from {{ ref('experiment_players') }}
where not is_control and start_date <= {{ watermark | literal }} + 1
