description: The question that each version of the main model answers, and whether its scores are chances.
build: inline
