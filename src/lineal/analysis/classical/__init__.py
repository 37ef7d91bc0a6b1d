"""The classical tests, each of which takes a formula and data or plain arrays."""
