"""The numerics of mixed models: the structure of the random effects, its factorisation, and the likelihoods."""
