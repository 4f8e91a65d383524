"""Running logged calls again in the real environment, with no model."""
