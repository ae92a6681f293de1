"""Terms that several pages use, each explained for a reader who is no statistician."""

INTERVALS = (
    "A range in brackets is an interval: given the noise in the runs, the true value very likely lies within it "
    "(95 % unless it says otherwise)."
)
HELD_OUT = "Held-out means that each configuration was predicted by a model that had not seen it."
KENDALLS_TAU = (
    "Kendall's τ (tau) compares the order of the changed configurations before and after: 1 is the same order, "
    "0 an unrelated one, and −1 the reverse."
)
