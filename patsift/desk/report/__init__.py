"""The search report: one model, laid out as a form, and written in several formats."""
