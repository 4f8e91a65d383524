"""From assessments and decisions to verdicts and rates: pure."""
