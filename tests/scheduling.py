"""The order of the tests, and which of them one process takes together."""

from xdist.scheduler import LoadFileScheduling

_SLOW_FOLDERS = ("chaos", "cluster", "console", "deploy", "hosts", "model")


def group_of(test_id):
    """A file's tests stay together to share its fixtures, but its cases on the cluster are a group apart."""
    file, _, name = test_id.partition("::")
    if "/console/" in file:
        return "console"  # Its files share one browser.
    return f"{file} on the cluster" if "cluster" in name.partition("[")[2] else file


class ByGroup(LoadFileScheduling):
    def _split_scope(self, nodeid):
        return group_of(nodeid)


def sort(items):
    """Groups that use the fixture `cluster` go last, since its worker and the broker poll from then on.

    Of each part, the slow folders go first, so that no process is left with a long file at the end.
    """
    late = {group_of(item.nodeid) for item in items if _uses_the_shared_worker(item)}
    items.sort(key=lambda item: (group_of(item.nodeid) in late, not _is_slow(item)))


def _uses_the_shared_worker(item):
    if "servers" in item.fixturenames:
        return "cluster" in item.fixturenames
    # The rest ask for it as they run, except the slow ones, which start servers of their own.
    return item.get_closest_marker("cluster") and not _is_slow(item)


def _is_slow(item):
    return item.path.parent.name in _SLOW_FOLDERS
