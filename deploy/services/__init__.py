"""Kafka, PostgreSQL and a worker as plain local processes. Needs only the standard library."""
