"""The command line: parse arguments, call one workflow, print."""
