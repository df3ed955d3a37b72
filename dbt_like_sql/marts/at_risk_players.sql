select * from {{ ref('churn_scores') }}
where score_date = {{ watermark | literal }} and risk_band != 'low'
