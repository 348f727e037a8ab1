"""The one exception that means "your input", not "our bug"."""


class UserError(Exception):
    """A mistake the user can mend. The message names the cause and says what to do."""
