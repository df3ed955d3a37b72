select
    model_version,
    churn_days,
    label,
    -- Storage format 1 did not record it.
    coalesce(has_rates, training_row_count > 0) as has_rates
from {{ ref('models') }}
