"""The rules, the fold that applies them, timers, rebuild and the Faust worker."""
