"""Path and structural equation models, in lavaan's syntax."""
