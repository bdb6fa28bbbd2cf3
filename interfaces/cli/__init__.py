"""The `mnemolog` command."""

from mnemolog.interfaces.cli.group import Verbs

# Each entry is "module.verb", under its heading in `--help`. A module is imported when its verb is used.
_SECTIONS = {
    "Start": [
        "demo.demo",
    ],
    "Write": [
        "writing.remember",
        "importing.remember-many",
        "importing.import",
        "writing.correct",
        "writing.retract",
        "writing.expire",
        "writing.signal",
        "writing.source-changed",
    ],
    "Read": [
        "reading.recall",
        "reading.list",
        "reading.show",
        "reading.history",
        "reading.impact",
        "watch.watch",
        "projecting.project",
    ],
    "Decisions": [
        "decisions.context",
        "decisions.profile",
        "decisions.decide",
        "decisions.decision",
        "decisions.replay",
        "decisions.replay-if",
        "decisions.feedback",
    ],
    "Investigate": [
        "investigating.decisions",
        "investigating.diagnose",
        "investigating.why",
        "investigating.lineage",
        "investigating.diff",
        "investigating.report",
        "investigating.review-decision",
        "upkeep.check",
        "upkeep.undo-actor",
    ],
    "Review": [
        "approvals.pending",
        "approvals.approve",
        "approvals.reject",
        "approvals.answer",
        "review.review-queue",
        "review.confirm",
        "review.reinstate",
        "review.attest",
        "review.release",
        "review.merge",
    ],
    "Erase": [
        "erase.erase",
        "subjects.erase-actor-name",
        "erasures.erasure",
        "erasures.erasures",
        "erasures.clear-sessions",
        "subjects.lift-suppression",
        "proofs.certificate",
        "proofs.check-certificate",
        "proofs.public-key",
        "erasures.consumers",
        "erasures.add-consumer",
        "erasures.acknowledge",
        "erasures.remove-consumer",
    ],
    "Subjects, holds and retention": [
        "subjects.subjects",
        "exporting.export",
        "subjects.subject-exports",
        "subjects.aliases",
        "subjects.set-aliases",
        "subjects.holds",
        "subjects.place-hold",
        "subjects.lift-hold",
        "retention.retention",
        "retention.set-retention",
        "retention.remove-retention",
        "retention.apply-retention",
    ],
    "Actors and policy": [
        "actors.whoami",
        "actors.actors",
        "actors.add-actor",
        "actors.grant",
        "actors.pause",
        "actors.resume",
        "actors.narrow",
        "actors.rotate-token",
        "actors.revoke-token",
        "actors.policies",
        "actors.set-policy",
        "actors.remove-policy",
    ],
    "Agent hosts": [
        "install.install",
        "mcp.mcp",
        "bridge.bridge",
        "memory_files.sync-files",
        "memory_files.guidance",
        "extract.extract",
    ],
    "Operate": [
        "maintenance.status",
        "maintenance.lag",
        "processing.process",
        "maintenance.verify",
        "proofs.checkpoint",
        "custody.backup",
        "custody.backups",
        "custody.replace-backup-keys",
        "custody.forget-backup",
        "custody.restore",
        "custody.accept-tokens",
        "custody.new-master-key",
        "custody.rotate-master-key",
        "maintenance.rebuild",
        "maintenance.index",
        "serve.serve",
        "worker.worker",
        "worker.recover",
    ],
}

_HELP = """Shared memory for AI agents that can be corrected, replayed and erased.

The options below may also follow a verb. `mnemolog VERB --help` explains each verb.

\b
Examples:
  mnemolog demo
  mnemolog remember "Release tests passed" --source ci:run-990
  mnemolog recall "release tests" --json
"""

main = Verbs("mnemolog", _SECTIONS, help=_HELP)
