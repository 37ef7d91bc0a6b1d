"""Problems whose rows arrive in parts. Each part is an ordinary problem, and only its summary is kept."""
