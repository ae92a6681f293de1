"""The constraint language: one tree, with its parser, printer, type check and evaluator."""
