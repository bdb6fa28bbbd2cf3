"""What a ledger should do, in plain Python that shares no code with it. Times are whole minutes."""

from dataclasses import dataclass, field


class Refused(Exception):
    """Its argument is the error's code."""


@dataclass(eq=False)
class Version:
    text: str
    by_person: bool
    # What all versions of one memory share: a key, or the first version's text.
    line: str
    subject: str | None = None
    is_instruction: bool = False
    # It draws on a scope that the narrow agent may not read.
    is_restricted: bool = False
    by_narrow_agent: bool = False
    is_history: bool = False
    starts: int | None = None
    # The start that it was given, which a correction keeps.
    dated: int | None = None
    ends: int | None = None
    review: int | None = None
    id: str | None = None
    state: str = "pending"
    replaces: "Version | None" = field(default=None, repr=False)
    rests_on: set = field(default_factory=set, repr=False)
    # The versions of its own line that it cites.
    absorbs: set = field(default_factory=set, repr=False)
    ever_rested_on: set = field(default_factory=set, repr=False)
    stale_sources: set = field(default_factory=set, repr=False)

    @property
    def is_open(self):
        return self.state in ("live", "scheduled")

    @property
    def has_ended(self):
        return not self.is_open and self.state != "pending"

    def is_stale_for(self, other):
        is_only_replaced = self in other.absorbs and self.state in ("superseded", "expired")
        return (self.has_ended and not is_only_replaced) or bool(self.stale_sources)


class Model:
    def __init__(self):
        self.now = 0
        self.versions = []

    def status(self, version):
        if version.is_open and version.stale_sources:
            return "needs_review"
        if version.state != "live":
            return version.state
        return "needs_confirmation" if version.review is not None and version.review <= self.now else "active"

    def active(self):
        return [version for version in self.versions if self.status(version) == "active"]

    def open_versions(self, line):
        """The live one, then those to come."""
        found = (version for version in self.versions if version.line == line and version.is_open)
        return sorted(found, key=lambda version: -1 if version.state == "live" else version.starts)

    def holder(self, line, at=None):
        at = max(self.now, at or 0)
        started = [v for v in self.open_versions(line) if v.state == "live" or v.starts <= at]
        return started[-1] if started else None

    def closure(self, roots):
        found = set(roots)
        while more := {version for version in self.versions if version.ever_rested_on & found} - found:
            found |= more
        return found

    def remember(self, new, sources):
        self._require_surviving(*sources)
        new.dated = new.starts
        self._add(new, sources, self.holder(new.line, new.starts))

    def back_fill(self, new):
        """An agent waits to rewrite a person's history. The caller rejects it."""
        is_spoken_for = (last := self.history_of(new.line)) and last.by_person
        new.is_history, new.state = True, "rejected" if is_spoken_for and not new.by_person else "expired"
        self.versions.append(new)

    def history_of(self, line):
        filled = [v for v in self.versions if v.line == line and v.is_history and v.state == "expired"]
        return filled[-1] if filled else None

    def correct(self, old, new, sources):
        """With no `sources`, not even an empty list, it keeps the old version's."""
        self._require_surviving(old)
        new.subject, new.is_instruction, new.ends = old.subject, old.is_instruction, old.ends
        new.review = old.review if old.review is not None and old.review > self.now else None
        new.dated = new.starts = old.dated if new.starts is None else new.starts
        if None not in (new.starts, new.ends) and new.ends <= new.starts:
            raise Refused("invalid")
        self._require_surviving(*sources or ())
        self.require_open(old)
        if (
            (new.starts or 0) > self.now
            and new.starts != old.dated
            and old is not self.open_versions(old.line)[-1]
        ):
            raise Refused("conflict")
        if sources is None:
            new.rests_on = {self._successor(source, old) for source in old.rests_on | self._inherited(old)}
        self._add(new, sources or (), old)

    def approve(self, version):
        self.require_pending(version)
        if self.holder(version.line) is not version.replaces:
            raise Refused("conflict")
        version.by_person = True
        self._begin(version)

    def end(self, version, state):
        version.state = state
        queue = [version]
        for source in queue:
            is_only_replaced = source is version and state in ("superseded", "expired")
            for other in self.versions:
                if source in other.rests_on or (source in other.absorbs and not is_only_replaced):
                    other.stale_sources.add(source)
                    queue += [] if other in queue else [other]

    def confirm(self, version):
        self.require_open(version)
        if self.status(version) not in ("needs_review", "needs_confirmation"):
            return
        if version.state == "live" and version.review is not None and version.review <= self.now:
            version.review = None
        inherited = {self._successor(source, version) for source in self._inherited(version)}
        version.rests_on = {self._successor(source, version) for source in version.rests_on}
        version.rests_on |= inherited - self._inherited(version)
        version.ever_rested_on |= version.rests_on
        version.stale_sources.clear()
        for _ in self.versions:
            for other in self.versions:
                other.stale_sources = {source for source in other.stale_sources if source.is_stale_for(other)}

    def _inherited(self, version):
        return {
            source for earlier in version.absorbs for source in earlier.rests_on | self._inherited(earlier)
        }

    def _successor(self, source, of):
        successor = next(iter(self.open_versions(source.line)), None) if source.has_ended else None
        return successor if successor and successor not in self.closure([of]) else source

    def erase(self, matches):
        taken = self.closure(
            version for version in self.versions if version.state != "erased" and matches(version)
        )
        taken = [version for version in self.versions if version in taken and version.state != "erased"]
        for version in taken:
            version.state = "erased"
        return taken

    def wait(self, minutes):
        self.now += minutes
        while True:
            due = [(v.starts, 0, n) for n, v in enumerate(self.versions) if v.state == "scheduled"]
            due += [(v.ends, 1, n) for n, v in enumerate(self.versions) if v.state == "live" and v.ends]
            time, is_ending, index = min(due, default=(self.now + 1, 0, 0))
            if time > self.now:
                return
            if is_ending:
                self.end(self.versions[index], "expired")
            else:
                self._go_live(self.versions[index])

    def require_open(self, version):
        self._require_surviving(version)
        if not version.is_open:
            raise Refused("conflict")

    def require_pending(self, version):
        self._require_surviving(version)
        if version.state != "pending":
            raise Refused("conflict")

    def _require_surviving(self, *versions):
        if any(version.state == "erased" for version in versions):
            raise Refused("erased")

    def _add(self, new, sources, replaces):
        new.absorbs = {source for source in sources if source.line == new.line}
        new.stale_sources = {source for source in sources if source.is_stale_for(new)}
        new.rests_on |= set(sources) - new.absorbs
        new.replaces, new.ever_rested_on = replaces, new.rests_on | new.absorbs
        new.is_restricted |= any(other and other.is_restricted for other in (*sources, replaces))
        self.versions.append(new)
        is_unseen = (
            new.by_narrow_agent and replaces and replaces.is_restricted and not replaces.by_narrow_agent
        )
        if new.by_person or not (new.is_instruction or is_unseen or (replaces and replaces.by_person)):
            self._begin(new)

    def _begin(self, new):
        old = new.replaces
        if old and old.state == "scheduled" and new.starts <= old.starts:
            self.end(old, "superseded")
        if (new.starts or 0) > self.now:
            new.state = "scheduled"
        else:
            self._go_live(new)
        self.wait(0)

    def _go_live(self, new):
        for old in self.open_versions(new.line):
            if old.state == "live":
                self.end(old, "superseded")
        new.state = "live"
