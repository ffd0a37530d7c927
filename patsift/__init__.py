"""What people touch: the command line, file readers and the examiner's desk."""
