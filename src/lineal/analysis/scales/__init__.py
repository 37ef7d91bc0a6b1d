"""Questionnaires: the scores of scales, their reliability, and factor analysis."""
