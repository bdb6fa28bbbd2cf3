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


def faulty_on(ledger, call, fault):
    """A ledger on which one call raises what no ledger should, whoever makes it."""
    return type(ledger)(_Faulty(ledger._performer, call, fault))


class _Faulty:
    def __init__(self, performer, call, fault):
        self._performer, self._call, self._fault = performer, call, fault

    def as_token(self, token):
        return _Faulty(self._performer.as_token(token), self._call, self._fault)

    def perform(self, operation, arguments):
        if operation.name == self._call:
            raise self._fault
        return self._performer.perform(operation, arguments)

    def __getattr__(self, name):
        return getattr(self._performer, name)
