CREATE TABLE items (source_id, source, thread_ref, event_at, sender, sender_key, subject, body, body_cleared_at, deleted_at, permalink);
INSERT INTO items VALUES
 ('m1', 'email', 't1', '2026-03-02T09:30:00Z', 'Zoë Marr', 'zoe@example.com', 'Lease', 'Can you sign by Friday?', NULL, NULL, NULL),
 ('m2', 'slack', NULL, '2026-01-05T09:30:00Z', 'Marek', 'U02', NULL, NULL, '2026-02-05T00:00:00Z', NULL, NULL),
 ('m3', 'email', NULL, '2026-03-03T09:30:00Z', 'Chandlery', 'shop@example.com', 'Spring sale', 'Rope is half price', NULL, NULL, NULL);
CREATE TABLE obligations (id, source_id, title, context, urgency_reason, priority, manual_priority, status, created_at);
INSERT INTO obligations VALUES
 ('o1', 'm1', 'Sign the lease', 'Zoë is waiting.', NULL, 'low', 'low', 'open', '2026-03-02T10:00:00.000Z'),
 ('o2', 'm2', 'Answer the raffle poll', NULL, NULL, 'medium', NULL, 'ignored', '2026-01-05T10:00:00.000Z');
CREATE TABLE events (id INTEGER PRIMARY KEY, obligation_id, ts, event_type, actor, before_json, after_json);
INSERT INTO events VALUES
 (1, 'o1', '2026-03-02T10:00:00.000Z', 'created', 'agent', NULL, '{"priority": "high"}'),
 (2, 'o1', '2026-03-02T11:00:00.000Z', 'priority_override', 'user', '{"priority": "high"}', '{"manual_priority": "low"}'),
 (3, 'o2', '2026-03-02T11:05:00.000Z', 'ignored', 'user', '{"status": "open"}', '{"status": "ignored", "reason": "not mine"}');
CREATE TABLE identity_links (left_source, left_key, right_source, right_key, status, decided_at);
INSERT INTO identity_links VALUES ('email', 'zoe@example.com', 'slack', 'U01', 'confirmed', '2026-03-04T08:00:00.000Z');
