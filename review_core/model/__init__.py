"""Episodes, findings, verdicts and decisions: frozen, typed, and free of I/O."""
