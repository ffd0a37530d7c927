"""Patent files as offices and databases write them, read one record at a time."""

from patsift.readers.files import read_events, read_file, read_rows
from patsift.readers.records import BadRecord

__all__ = ["BadRecord", "read_events", "read_file", "read_rows"]
