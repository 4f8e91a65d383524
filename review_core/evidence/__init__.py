"""Facts drawn from an episode, for the checks and the screens: pure functions."""
