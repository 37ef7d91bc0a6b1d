"""Models whose rows depend on several linear predictors: ordinal and multinomial regression."""
