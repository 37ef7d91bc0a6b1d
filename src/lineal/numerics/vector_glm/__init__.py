"""Maximum likelihood for vector generalised linear models, whose rows each depend on several linear predictors."""
