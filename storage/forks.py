"""Lets a forked child go on with what it inherited, though it has none of its parent's threads or file locks.

Work that a fork must not cut in two runs `with postponed():`. An object that owns a thread, a lock or a
socket makes them in one method, and gives that method to `in_child`.
"""

import os
import threading
from collections import Counter
from collections.abc import Callable
from itertools import count
from weakref import WeakMethod

# Past this a fork goes ahead, since the work that it waits for may itself be waiting for the forking thread.
_LONGEST_WAIT_SECONDS = 30.0

_Hooks = dict[int, WeakMethod[Callable[[], None]]]
_before: _Hooks = {}
_in_child: _Hooks = {}
_hook_numbers = count()

_changed = threading.Condition()
# By thread: how many `postponed` blocks it is in, and whether it is about to fork.
_depths: Counter[int] = Counter()
_forking: set[int] = set()


class postponed:
    """A fork by another thread waits for this block to end. Blocks may nest.

    Entering waits while a fork does, so enter before taking any lock that such a block may need.
    """

    __slots__ = ("_thread",)

    def __enter__(self) -> None:
        self._thread = thread = threading.get_ident()
        with _changed:
            while _forking and thread not in _depths and thread not in _forking:
                _changed.wait()
            _depths[thread] += 1

    def __exit__(self, *_: object) -> None:
        with _changed:
            if (depth := _depths.pop(self._thread, 0)) > 1:
                _depths[self._thread] = depth - 1
            elif _forking:
                _changed.notify_all()


def before(method: Callable[[], None]) -> None:
    """Call a bound method before each fork, once other threads' blocks have ended. Its object may die."""
    _add(_before, method)


def in_child(method: Callable[[], None]) -> None:
    """Call a bound method in each child, before the fork returns. It must not block. Its object may die."""
    _add(_in_child, method)


def abandon(*inherited: object) -> None:
    """Keep objects from ever being finalised, even at exit: closing them would act for the parent too."""
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))


def _add(hooks: _Hooks, method: Callable[[], None]) -> None:
    number = next(_hook_numbers)
    hooks[number] = WeakMethod(method, lambda _: hooks.pop(number))


def _call(hooks: _Hooks) -> None:
    for reference in hooks.copy().values():
        if method := reference():
            method()


def _pause() -> None:
    _changed.acquire()
    _forking.add(threading.get_ident())
    _changed.wait_for(lambda: _forking.issuperset(_depths), _LONGEST_WAIT_SECONDS)
    _call(_before)


def _resume() -> None:
    _forking.discard(threading.get_ident())
    _changed.notify_all()
    _changed.release()


def _start_child() -> None:
    global _changed
    _changed = threading.Condition()
    _forking.clear()
    for thread in set(_depths) - {threading.get_ident()}:
        del _depths[thread]
    _call(_in_child)


if hasattr(os, "register_at_fork"):
    # The last hook to be registered runs first. These two take locks that the work we wait for may need.
    import concurrent.futures.thread  # noqa: F401
    import logging  # noqa: F401

    os.register_at_fork(before=_pause, after_in_parent=_resume, after_in_child=_start_child)
