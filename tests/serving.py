"""A real server on a loopback port, in a thread of the test's own process."""

import threading
from contextlib import contextmanager


@contextmanager
def serving(store, *, port=0, wait=False, **limits):
    """Stopping takes a fifth of a second, so it is waited for only with `wait`."""
    from mnemolog.interfaces.http.limits import Limits
    from mnemolog.interfaces.http.server import Server

    server = Server(store, port=port, limits=Limits(**limits))
    thread = threading.Thread(target=server.run_until_stopped, daemon=True)
    thread.start()
    try:
        yield server
    finally:
        server.stop()
        if wait:
            thread.join()


class Faulty:
    """A ledger on which one call raises what no ledger should, whoever makes it."""

    def __init__(self, ledger, call, fault):
        self._ledger, self._call, self._fault = ledger, call, fault

    def as_token(self, token):
        return Faulty(self._ledger.as_token(token), self._call, self._fault)

    def __getattr__(self, name):
        if name == self._call:
            raise self._fault
        return getattr(self._ledger, name)
