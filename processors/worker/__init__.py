"""The Faust worker, which folds a cluster's log."""
