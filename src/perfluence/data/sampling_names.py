"""The names that users choose a sample by, for those who need them without loading the samplers."""

STRATEGY_NAMES = (
    "auto", "all", "random", "option-wise", "negative-option-wise", "t-wise", "covering",
    "solver", "random-solver", "distance", "diversified",
)  # fmt: skip
DESIGN_NAMES = ("ofat", "box-behnken", "central-composite", "plackett-burman", "d-optimal", "random", "full")
