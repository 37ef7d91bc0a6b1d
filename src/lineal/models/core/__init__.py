"""The protocol that every model implements, and what follows from it."""
