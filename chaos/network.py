"""Cuts ports off: in a network namespace of the run's own where that is allowed, or else in the relays."""

import ctypes
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from deploy.services.relay import Relay

_CLONE_NEWNET = 0x40000000
# Whatever is routed by table 7 leaves through a cable that leads nowhere, so its sender is told nothing.
_SET_UP = """
ip link set lo up
ip link add name nowhere type veth peer name void
ip link set nowhere arp off up
ip link set void up
echo 1 > /proc/sys/net/ipv4/conf/nowhere/route_localnet
ip route add default dev nowhere table 7
ip rule add pref 100 lookup local
ip rule del pref 0
ip rule add pref 10 ipproto tcp dport 1 lookup 7
"""


class Network:
    """Make it before any thread or socket: only what is started afterwards is in the namespace."""

    def __init__(self) -> None:
        self.is_private = _may_have_a_namespace() and ctypes.CDLL(None).unshare(_CLONE_NEWNET) == 0
        if self.is_private:
            subprocess.run(["sh", "-ec", _SET_UP], check=True)

    @property
    def method(self) -> str:
        return "drops packets in a network namespace" if self.is_private else "silences a relay"

    @contextmanager
    def cut(self, relays: Sequence[Relay]) -> Iterator[None]:
        with ExitStack() as mend:
            for relay in relays:
                if self.is_private:
                    for end in ("sport", "dport"):
                        rule = ["pref", "10", "ipproto", "tcp", end, str(relay.port), "lookup", "7"]
                        subprocess.run(["ip", "rule", "add", *rule], check=True)
                        mend.callback(subprocess.run, ["ip", "rule", "del", *rule], check=True)
                else:
                    relay.is_cut = True
                    relay.silence()
                    mend.callback(relay.hang_up)
                    mend.callback(setattr, relay, "is_cut", False)
            yield


def _may_have_a_namespace() -> bool:
    """Tried in one that is thrown away, since there is no way back from a half-made one."""
    if sys.platform != "linux" or not shutil.which("unshare"):
        return False
    return subprocess.run(["unshare", "--net", "sh", "-ec", _SET_UP], capture_output=True).returncode == 0
