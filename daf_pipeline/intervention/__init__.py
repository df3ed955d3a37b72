"""The difficulty policy, and the A/B test that judges it. Game servers import `policy`, so this stays empty."""
