"""The command line: parse arguments, call one job, print."""
