"""The one kind of error that the command line prints without a traceback."""


class UserError(Exception):
    """Its message names the cause and the fix."""
