"""The errors that users see. Each message is one line that names the cause and the fix."""


class PatsiftError(Exception):
    """Base of every expected failure. A message never quotes a filing's text."""


class InvalidInputError(PatsiftError, ValueError):
    """An event, file or query that cannot be used as it stands."""


class NamedInputError(InvalidInputError):
    """Its first argument is a sentence that a page can translate, and its second names what is meant."""

    def __str__(self) -> str:
        return " ".join(self.args)


class UnavailableError(PatsiftError):
    """A server is unreachable or refuses for now. Trying again later may work."""


class ModelError(PatsiftError):
    """Model files are missing or damaged, or were trained for another encoder."""


class FormatError(PatsiftError):
    """Stored data has a format version or encoder that this program cannot use."""


class ConflictError(PatsiftError):
    """Someone else has changed what a write would replace. A second argument may say who, and to what."""
