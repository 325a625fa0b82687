"""Reduce a failure, name the pass to blame, and hand the result over to a maintainer."""
