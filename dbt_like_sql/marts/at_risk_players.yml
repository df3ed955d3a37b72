description: Tonight's players in the risk bands `medium` and `high`, with their reasons. Those who have uninstalled are left out.
build: view
group: insights
grain: [player_id]
columns_from: [churn_scores]
