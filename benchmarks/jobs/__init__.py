"""The jobs that are timed, a file for each subject."""
