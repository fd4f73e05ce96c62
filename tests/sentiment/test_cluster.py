"""Scoring on a Dask cluster of two worker processes on loopback."""

import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster

import ewom_core
from ewom_core.cli.main import main
from ewom_core.errors import InvalidInputError, ServiceError
from ewom_core.sentiment import cluster

WORDS = ["great", "awful", "flight", "never", "again", "love", "late", "crew", "not", "fine"]


def generate_posts(count, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"text": [" ".join(rng.choice(WORDS, 7)) for _ in range(count)]})


@pytest.fixture
def scheduler():
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as local_cluster:
        yield local_cluster.scheduler_address


@pytest.fixture
def workers(scheduler):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler, "--host=127.0.0.1"]
    command += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    with ExitStack() as stack:
        processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        for worker in processes:
            stack.enter_context(worker)
            stack.callback(worker.kill)
        with Client(scheduler, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield processes


def test_cluster_scores_match_local_scores_after_worker_failure(
    scheduler, workers, tmp_path, monkeypatch
):
    generate_posts(500, 0).to_csv(tmp_path / "in.csv", index=False)
    for name, extra_arguments in (("cluster", ["--scheduler", scheduler]), ("local", [])):
        command = ["score", f"{tmp_path}/in.csv", "--model=fast", "-o", f"{tmp_path}/{name}.csv"]
        assert CliRunner().invoke(main, command + extra_arguments).exit_code == 0
    assert (tmp_path / "cluster.csv").read_bytes() == (tmp_path / "local.csv").read_bytes()

    posts, live_workers = generate_posts(2500, 1), list(workers)
    submit, futures = Client.submit, []

    def submit_and_kill_worker(client, *args, **keywords):
        futures.append(submit(client, *args, **keywords))
        if len(futures) == 14:
            live_workers.pop().kill()
        return futures[-1]

    monkeypatch.setattr(Client, "submit", submit_and_kill_worker)
    monkeypatch.setenv("EWOM_CACHE_DIR", str(tmp_path / "cluster_cache"))
    actual = ewom_core.score(posts, scheduler=scheduler)
    assert len(live_workers) == 1
    assert len(futures) > 14
    monkeypatch.setenv("EWOM_CACHE_DIR", str(tmp_path / "local_cache"))
    pd.testing.assert_frame_equal(actual, ewom_core.score(posts), check_exact=True)

    monkeypatch.setattr(cluster, "TIMEOUT_SECONDS", 0.5)
    with cluster.open_cluster_model(scheduler, "fast") as model:
        live_workers.pop().kill()
        with pytest.raises(ServiceError, match="no workers"):
            ewom_core.score(posts, model=model)


def test_unreachable_scheduler_error_names_address(monkeypatch):
    monkeypatch.setattr(cluster, "TIMEOUT_SECONDS", 0.3)
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused_socket.getsockname()[1]}"
        with pytest.raises(ServiceError, match=f"No Dask scheduler answered at {address}"):
            ewom_core.score(generate_posts(3, 0), model="fast", scheduler=address)


def test_worker_with_other_model_version_is_rejected():
    with pytest.raises(InvalidInputError, match="other weights"):
        cluster._load_worker_model(cluster._ModelReference("fast", (), "another version"))
