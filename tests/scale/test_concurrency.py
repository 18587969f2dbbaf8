import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_info

from anymargin import Classifier
from anymargin._runtime.threads import parallel_map, usable_cores

# Only a hang takes this long.
PATIENCE = 240
SETTINGS = [{"method": "mmr"}, {"rank": 50}, {"method": "mmr", "C": 1}]


@pytest.fixture(scope="module")
def jobs(blobs):
    """Fits that are large enough to use the thread pool, and what each gives on its own."""
    X, y = blobs(1600)

    def run(settings):
        return Classifier(n_jobs=2, **settings).fit(X, y).decision_function(X)

    return [partial(run, settings) for settings in SETTINGS], [run(s) for s in SETTINGS]


def test_fits_in_threads_share_one_pool(jobs):
    before = [library["num_threads"] for library in threadpool_info()]
    pool = ThreadPoolExecutor(6)
    futures = [pool.submit(job) for job in jobs[0] * 2]
    found = [future.result(PATIENCE) for future in futures]
    pool.shutdown()
    np.testing.assert_allclose(found, jobs[1] * 2, atol=0.01)
    ours = [thread for thread in threading.enumerate() if thread.name.startswith("anymargin")]
    assert len(ours) <= usable_cores() - 1
    assert [library["num_threads"] for library in threadpool_info()] == before


def test_fits_in_joblib_workers_share_the_cores(jobs, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    tasks = [delayed(lambda job=job: (job(), usable_cores()))() for job in jobs[0]]
    found, cores = zip(*Parallel(2, timeout=PATIENCE)(tasks), strict=True)
    np.testing.assert_allclose(found, jobs[1], atol=0.01)
    assert max(cores) <= max(1, cpu_count() // 2)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fits_after_a_fork(jobs):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send([job() for job in jobs[0]]))
    child.start()
    sender.close()
    try:
        assert receiver.poll(PATIENCE)
        np.testing.assert_allclose(receiver.recv(), jobs[1], atol=0.01)
    finally:
        child.kill()
        child.join()


@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
def test_ctrl_c_does_not_wait_for_the_other_threads_item():
    both, finished = threading.Barrier(2), []

    def item(_):
        both.wait(PATIENCE)
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        for _ in range(1000):
            parallel_map(time.sleep, [0.01], 1)
        finished.append(True)

    with pytest.raises(KeyboardInterrupt):
        parallel_map(item, [0, 1], 2)
    assert not finished
