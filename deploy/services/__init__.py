"""Kafka, PostgreSQL, a worker and OpenClaw as plain local processes. Needs only the standard library."""
