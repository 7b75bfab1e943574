import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from parity_tests.support import python_without
from port.nn import NetClassifier, NetRegressor


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [NetClassifier, NetRegressor])
def test_passes_check_estimator(estimator):
    results = check_estimator(estimator(), on_fail=None)
    assert len(results) > 40
    assert [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"] == []


def test_works_in_a_pipeline_and_a_grid_search(blobs):
    x = blobs[0] * 1000
    pipeline = make_pipeline(StandardScaler(), NetRegressor(random_state=0))
    search = GridSearchCV(pipeline, {"netregressor__hidden": [(), (16,)]}, cv=3).fit(x, np.abs(x[:, 0]) + 1e5)
    assert search.best_params_ == {"netregressor__hidden": (16,)} and search.best_score_ > 0.9


def test_text_labels_with_early_stopping(blobs):
    x, labels = blobs[0], np.where(blobs[1], "yes", "no")
    model = NetClassifier(early_stopping=True, class_weight={"yes": 1.2}, dropout=0.1, random_state=0).fit(x, labels)
    assert (
        set(model.predict(x)) == {"yes", "no"}
        and model.score(x, labels) > 0.7
        and len(model.history_["val_loss"]) < 200
    )


def test_scikit_learn_is_needed_only_for_the_estimators():
    error = python_without(["sklearn"], "from port.nn import *; print(Dense(1)); from port.nn import NetClassifier")
    assert "Dense" in error.stdout and "install the 'sklearn' extra" in error.stderr
