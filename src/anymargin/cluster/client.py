"""Finding the Dask scheduler."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from anymargin._runtime.checks import positive
from anymargin._runtime.extras import import_extra


@contextmanager
def connect(address: str, timeout: float = 4.0) -> Iterator[Any]:
    """Make the scheduler at `address` the one that fits and searches use, inside a `with` block.

    Parameters
    ----------
    address : str
        Such as "tcp://10.0.0.1:8786".
    timeout : float
        Seconds to wait for the scheduler, and then for its first worker.

    Yields
    ------
    distributed.Client

    Raises
    ------
    ConnectionError
        If no scheduler answers there, or it has no workers.
    """
    positive(timeout, "timeout")
    if not isinstance(address, str) or not address.strip():  # Dask would start its own cluster.
        raise ValueError(f"A scheduler's address is like tcp://HOST:8786, not {address!r}.")
    distributed = import_extra("distributed", "dask", "A scheduler")
    try:
        client = distributed.Client(address, timeout=timeout)
    except ValueError as error:
        raise ValueError(
            f"A scheduler's address is like tcp://HOST:8786, not {address!r} ({error})."
        ) from None
    except OSError:
        raise ConnectionError(
            f"No Dask scheduler answered at {address} within {timeout:g} s. Check the address, and "
            "that `dask scheduler` is running there."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout)
        except TimeoutError:
            raise ConnectionError(
                f"The Dask scheduler at {address} has no workers. Start some with "
                f"`dask worker {address}`."
            ) from None
        yield client


def active_client() -> Any:
    """The user's client, or None. Inside a worker there is none: its tasks stay where they are."""
    distributed = sys.modules.get("distributed")
    if distributed is None:
        return None
    try:
        distributed.get_worker()
    except ValueError:
        try:
            client = distributed.default_client()
        except ValueError:
            return None
        return client if client.status == "running" and not client.asynchronous else None
    return None
