"""The stages that `tasks.pipeline` runs over a batch."""
