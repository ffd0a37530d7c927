"""The examiner's desk: search, a filing's evidence, and feedback."""
