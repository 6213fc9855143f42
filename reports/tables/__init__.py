"""One table model, what fills it, and its renderers."""
