"""What `daf init` decides from a sample of the log. A run guesses nothing."""
