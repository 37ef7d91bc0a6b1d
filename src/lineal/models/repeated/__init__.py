"""Analysis of variance with repeated measures."""
