"""The statistics behind the report. Start at `analyser`."""
