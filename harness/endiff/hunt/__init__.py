"""Generate cases, reduce a failure, name the pass to blame, and hand the result over."""
