select * from {{ ref('churn_scores') }}
where score_date = {{ watermark | literal }} and risk_band != 'low' and is_uninstalled is not true
