"""`model.fit` on raw tables, beside scikit-learn's matching model with a scaler."""

import warnings

import numpy as np
from sklearn import datasets as theirs
from sklearn import linear_model, neural_network, svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tinygrad_edu as tg
from tinygrad_edu import models

SPLITS = range(5)  # each into halves
CLASSES = {
    name: getattr(theirs, f"load_{name}") for name in ("iris", "wine", "breast_cancer", "digits")
}
NUMBERS = {"diabetes": theirs.load_diabetes, "auto_mpg": lambda **_: tg.datasets.auto_mpg()}
CLASSIFIERS = {
    models.Perceptron: linear_model.Perceptron,
    models.LinearSVM: lambda: svm.LinearSVC(loss="hinge"),
    models.LeastSquaresClassifier: linear_model.RidgeClassifier,
    models.LogisticRegression: linear_model.LogisticRegression,
    models.MLPClassifier: lambda: neural_network.MLPClassifier(max_iter=1000),
}
REGRESSORS = {
    models.LinearRegression: linear_model.LinearRegression,
    models.MLPRegressor: lambda: TransformedTargetRegressor(
        neural_network.MLPRegressor(max_iter=1000), transformer=StandardScaler()
    ),
}


def scores(ours: type, peer: type, x: np.ndarray, y: np.ndarray, seed: int) -> tuple[float, float]:
    x, unseen_x, y, unseen_y = train_test_split(x, y, test_size=0.5, random_state=seed)
    tg.manual_seed(seed)
    np.random.seed(seed)
    outputs = len(set(y)) if ours in CLASSIFIERS else 1
    both = ours(x.shape[1], outputs), make_pipeline(StandardScaler(), peer())
    return tuple(model.fit(x, y).score(unseen_x, unseen_y) for model in both)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn")
    print(f"\n{__doc__}")
    for tables, pairs in ((CLASSES, CLASSIFIERS), (NUMBERS, REGRESSORS)):
        print(f"\n| ours (theirs) | {' | '.join(tables)} |\n|---|{'---:|' * len(tables)}")
        for ours, peer in pairs.items():
            means = [
                np.mean([scores(ours, peer, *load(return_X_y=True), seed) for seed in SPLITS], 0)
                for load in tables.values()
            ]
            cells = " | ".join(f"{a:.3f} ({b:.3f})" for a, b in means)
            print(f"| `{ours.__name__}` | {cells} |", flush=True)
