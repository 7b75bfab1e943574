"""Fits of tidymodels: parsnip's models, and workflows with their formulas and recipes."""
