"""From the new events to the watermark, the feed's health, and the days and players to recompute."""
