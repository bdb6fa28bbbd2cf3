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
    starts: int | None = None
    ends: int | None = None
    review: int | None = None
    id: str | None = None
    state: str = "pending"
    replaces: "Version | None" = field(default=None, repr=False)
    rests_on: set = field(default_factory=set, repr=False)
    ever_rested_on: set = field(default_factory=set, repr=False)
    stale_sources: set = field(default_factory=set, repr=False)

    @property
    def is_open(self):
        return self.state in ("live", "scheduled")

    @property
    def has_ended(self):
        return not self.is_open and self.state != "pending"

    @property
    def is_stale(self):
        return self.has_ended or bool(self.stale_sources)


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

    def closure(self, roots, sources="ever_rested_on"):
        found = set(roots)
        while more := {version for version in self.versions if getattr(version, sources) & found} - found:
            found |= more
        return found

    def remember(self, new, sources):
        self._require_surviving(*sources)
        self._add(new, sources, self.holder(new.line, new.starts))

    def correct(self, old, new, sources):
        self._require_surviving(old)
        new.subject, new.is_instruction, new.ends = old.subject, old.is_instruction, old.ends
        new.review = old.review if old.review is not None and old.review > self.now else None
        if None not in (new.starts, new.ends) and new.ends <= new.starts:
            raise Refused("invalid")
        self._require_surviving(*sources)
        self.require_open(old)
        if (new.starts or 0) > self.now and old is not self.open_versions(old.line)[-1]:
            raise Refused("conflict")
        if new.starts is None and old.state == "scheduled":
            new.starts = old.starts
        self._add(new, sources, old)

    def approve(self, version):
        self.require_pending(version)
        if self.holder(version.line) is not version.replaces:
            raise Refused("conflict")
        version.by_person = True
        self._begin(version)

    def end(self, version, state):
        version.state = state
        reached = self.closure([version], "rests_on")
        for other in reached:
            other.stale_sources |= other.rests_on & reached

    def confirm(self, version):
        self.require_open(version)
        if self.status(version) not in ("needs_review", "needs_confirmation"):
            return
        if version.state == "live" and version.review is not None and version.review <= self.now:
            version.review = None
        below = self.closure([version])
        for source in [source for source in version.rests_on if source.has_ended]:
            successor = next(iter(self.open_versions(source.line)), None)
            if successor and successor not in below:
                version.rests_on = version.rests_on - {source} | {successor}
                version.ever_rested_on.add(successor)
        version.stale_sources.clear()
        for _ in self.versions:
            for other in self.versions:
                other.stale_sources = {source for source in other.stale_sources if source.is_stale}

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
        new.replaces, new.ever_rested_on = replaces, set(sources)
        new.rests_on = {source for source in sources if source.line != new.line}
        new.stale_sources = {source for source in new.rests_on if source.is_stale}
        self.versions.append(new)
        if new.by_person or not (new.is_instruction or (replaces and replaces.by_person)):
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
