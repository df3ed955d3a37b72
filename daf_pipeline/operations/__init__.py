"""Running a project day to day: the record of runs, its health, and forgetting players."""
