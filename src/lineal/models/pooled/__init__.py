"""Models of imputed data, which are fitted to each copy and pooled by Rubin's rules."""
