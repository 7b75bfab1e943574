"""Trees, forests and boosting: fitted by scikit-learn and xgboost, stored and run as plain arrays."""
