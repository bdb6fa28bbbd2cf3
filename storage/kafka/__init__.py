"""The cluster's log: a Kafka topic, and the client that appends to it and reads it."""
