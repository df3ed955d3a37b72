"""The difficulty policy, and the A/B test that judges it. Servers import `policy`, so keep this empty."""
