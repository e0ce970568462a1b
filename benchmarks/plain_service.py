"""What one would write by hand: a FastAPI endpoint around a fitted peer, for `benchmarks.service`.

python -m benchmarks.plain_service PEER ROWS
"""

import socket
import sys

import numpy as np
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

from benchmarks import sets


class Rows(BaseModel):
    rows: list[dict[str, float]]


def lightgbm(X, y):
    from lightgbm import LGBMClassifier

    # The booster itself, and one thread, are the quickest way to answer a few rows.
    booster = LGBMClassifier(random_state=0, verbose=-1, n_jobs=1).fit(X, y).booster_
    names = sets.column_names(X)

    def predict(rows):
        matrix = np.array([[row[name] for name in names] for row in rows])
        return booster.predict(matrix, num_threads=1).argmax(axis=1).tolist()

    return predict


def mondrian(X, y):
    from river.forest import AMFClassifier

    forest = AMFClassifier(seed=0)
    for cells, label in zip(sets.as_dicts(X), y.tolist(), strict=True):
        forest.learn_one(cells, label)
    return lambda rows: list(map(forest.predict_one, rows))


def main(peer, n_rows):
    predict = {"lightgbm": lightgbm, "mondrian": mondrian}[peer](*sets.clouds(int(n_rows)))
    app = FastAPI()

    @app.post("/predict")
    async def answer(body: Rows) -> dict[str, list[dict[str, int]]]:
        return {"answers": [{"prediction": label} for label in predict(body.rows)]}

    listener = socket.create_server(("127.0.0.1", 0))
    print(f"Serving at http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="error")).run([listener])


if __name__ == "__main__":
    main(*sys.argv[1:])
