"""What a CI job needs around a check: a baseline from git, accepted faults, and the merge of shards."""
