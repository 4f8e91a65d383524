"""The three gates and the verdict rule: pure. A check's docstring is its rule, as the manual and the app show it."""
