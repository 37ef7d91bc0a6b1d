"""These modules fit path and structural equation models that are written in lavaan's syntax."""
