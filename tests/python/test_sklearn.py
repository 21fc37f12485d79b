import pickle

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import neuma
from neuma.sklearn import Classifier, Regressor

(TRAIN,) = (command for command in neuma.commands() if command.name == "train")
SETTINGS = TRAIN.variants["table"]["settings"]
LEARNERS = SETTINGS["learner"]["value"].split("|")
ESTIMATORS = [
    *map(Classifier, LEARNERS),
    *(Regressor(learner) for learner in LEARNERS if learner not in ("lda", "sparse-svm")),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_scikit_learns_checks_pass(estimator):
    results = check_estimator(estimator, on_skip=None)
    others = {each["check_name"] for each in results if each["status"] != "passed"}
    assert len(results) > 40 and others <= {"check_array_api_input"}


def test_the_parameters_are_the_learners_settings():
    names = [name.replace("-", "_") for name in SETTINGS]
    own = names[names.index("learner") : names.index("test_labels")]
    assert set(Classifier().get_params()) == {*own, "seed", "threads"}


def test_no_column_or_row_is_left_out():
    x = np.c_[np.arange(100), np.random.default_rng(1).normal(size=100)]
    y = np.where(np.arange(100) < 50, "Early", "early")
    fitted = Classifier("forest").fit(x, y)
    assert list(fitted.predict([[3, 0], [97, 0]])) == ["Early", "early"]
    assert fitted.model_.info["data"]["samples"] == 100


def test_layers_take_sequences_and_several_targets():
    x = np.random.default_rng(1).normal(size=(150, 5, 2))
    fitted = Classifier(layers="gru 8 last, dense 1", epochs=30, rate=0.02).fit(x, x[:, -1, 0] > 0)
    assert fitted.score(x, x[:, -1, 0] > 0) > 0.9 and len(fitted.history_) == 30
    y = x[:, 0] + [0, 1e9]
    fitted = Regressor(layers="dense 2", epochs=100, rate=0.02).fit(x[:, 0], y)
    assert np.abs(fitted.predict(x[:, 0]) - y).max() < 0.05


def test_a_search_on_a_dask_cluster_gives_the_bytes_of_a_serial_one(rows):
    grid = [{"learner": ["svm"], "cost": [1, 10]}, {"layers": ["dense 8, relu, dense 3"]}]

    def search(jobs):
        found = GridSearchCV(Classifier(), grid, cv=3, n_jobs=jobs, scoring="neg_log_loss")
        return found.fit(*rows)

    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        with Client(cluster) as client:
            with joblib.parallel_config(backend="dask"):
                spread = search(-1)
            remote = client.submit(Classifier(**spread.best_params_).fit, *rows).result()
            done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    serial = search(1)
    assert len(done) == 2 and min(done.values()) > 0
    for fold in range(3):
        scores = (each.cv_results_[f"split{fold}_test_score"] for each in (spread, serial))
        assert next(scores).tobytes() == next(scores).tobytes()
    best = pickle.loads(pickle.dumps(serial.best_estimator_))
    assert bytes(spread.best_estimator_.model_) == bytes(remote.model_) == bytes(best.model_)
