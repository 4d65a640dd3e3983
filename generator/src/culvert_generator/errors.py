class GeneratorError(Exception):
    """Stops the run before anything is written. The text is shown to the user as it is."""
