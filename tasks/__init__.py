"""The pipeline: a short list of stages over a batch."""
