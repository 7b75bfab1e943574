"""Lend R's random draws to Python when it asks its own library for the same distribution."""
