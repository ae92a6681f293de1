"""A Gaussian process over configurations. Start at `process`; `surrogate` refits one as runs come in."""
