"""The kinds of model that `port.fit` offers: from a design matrix to predictions."""
