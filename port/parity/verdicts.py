"""The verdicts on a whole check. Only the first gives exit status 0."""

PASSED = "passed"  # at least one result was compared, and every result agrees or was skipped by name
FAILED = "failed"  # something differs
INCOMPLETE = "incomplete"  # nothing differs, but a result could not be compared, or nothing was
