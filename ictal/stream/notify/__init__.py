"""The ways by which an alarm reaches someone who is not at the screen."""
