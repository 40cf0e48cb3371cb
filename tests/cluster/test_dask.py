"""The manual's recipe, run as written."""

import re
from pathlib import Path

import psutil
from dask.distributed import LocalCluster
from sklearn.base import clone

PAGE = Path(__file__).parents[2] / "docs" / "scikit-learn.md"


def listening_addresses():
    process = psutil.Process()
    sockets = [s for p in [process, *process.children(recursive=True)] for s in p.net_connections()]
    return {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN}


def test_the_recipe_runs_on_local_workers_and_finds_what_one_process_finds(monkeypatch):
    def look_and_close(cluster, *exception):
        seen["addresses"], seen["tasks"] = listening_addresses(), cluster.scheduler.n_tasks
        cluster.close()

    [recipe] = re.findall(
        r'```python title="cluster"\n(.*?)```', PAGE.read_text("utf-8"), re.DOTALL
    )
    seen, names = {}, {"__name__": "__main__"}
    monkeypatch.setattr(LocalCluster, "__exit__", look_and_close)
    exec(recipe, names)

    assert seen["addresses"] == {"127.0.0.1"}
    assert seen["tasks"] > 0
    search = names["search"]
    alone = clone(search).set_params(n_jobs=1).fit(names["x"], names["y"])
    scores = search.cv_results_["mean_test_score"].tolist()
    assert scores == alone.cv_results_["mean_test_score"].tolist()
    assert search.best_score_ > 0.93
