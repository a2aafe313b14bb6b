"""The command line: options, progress, printing and exit codes."""
