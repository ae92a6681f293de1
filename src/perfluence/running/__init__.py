"""What does each option cost? `run` measures a study, on a fixed plan or on a budget, and reports."""
