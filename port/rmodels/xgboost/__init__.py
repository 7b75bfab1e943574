"""Fits of R's xgboost package, read without xgboost."""
