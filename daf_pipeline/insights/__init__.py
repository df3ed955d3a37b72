"""What the scores and the log mean for people: reasons, audiences, level hotspots and retention."""
