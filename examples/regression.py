"""Predicting a number: how far diabetes progresses in a year, with a range for each patient."""

import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split

from evergrow import GrowingRBFRegressor

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
X, X_test, y, y_test = train_test_split(X, y, random_state=0)

model = GrowingRBFRegressor().fit(X[:200], y[:200])
verdict = model.update(X[200:], y[200:])["verdict"]  # more patients, some time later

error = root_mean_squared_error(y_test, model.predict(X_test))
baseline = root_mean_squared_error(y_test, np.full(len(y_test), y.mean()))
low, high = model.predict_interval(X_test, coverage=0.9).T
held = y_test.between(low, high).mean()

print(f"the later patients were {verdict}")
print(f"RMSE {error:.1f}, against {baseline:.1f} for predicting the mean")
print(f"the 90% intervals held for {held:.0%} of the patients")
print(f"the first: {low[0]:.0f} to {high[0]:.0f}, and in truth {y_test.iloc[0]:.0f}")
print(f"the column that matters most: {X.columns[model.feature_importances_.argmax()]}")
