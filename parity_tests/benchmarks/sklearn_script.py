"""The pandas and scikit-learn script that nnport's commands are timed against: COMMAND TABLE MODEL."""

import pickle
import sys
from pathlib import Path

import pandas as pd


def preparation():
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    return make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector(dtype_exclude="number")),
    )


def main(command, table, model):
    x = pd.read_csv(table)
    y = x.pop("y")
    if command == "train":
        from sklearn.neural_network import MLPClassifier
        from sklearn.pipeline import make_pipeline

        pipeline = make_pipeline(preparation(), MLPClassifier(early_stopping=True, random_state=0))
        Path(model).write_bytes(pickle.dumps(pipeline.fit(x, pd.factorize(y, sort=True)[0])))
        return
    p = pickle.loads(Path(model).read_bytes()).predict_proba(x)
    if command == "predict":
        pd.DataFrame(p).assign(prediction=p.argmax(axis=1)).to_csv(sys.stdout, index=False)
        return
    from sklearn import metrics

    y = pd.factorize(y, sort=True)[0]
    print(metrics.classification_report(y, p.argmax(axis=1)), metrics.log_loss(y, p))
    print(metrics.roc_auc_score(y, p[:, 1]), metrics.average_precision_score(y, p[:, 1]))


if __name__ == "__main__":
    main(*sys.argv[1:])
