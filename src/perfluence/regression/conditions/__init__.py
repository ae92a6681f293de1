"""The search for the few conditions on options that explain a response. Start at `fit`."""
