"""Finding things as an operator looks for them: by a person's name, a verdict, a date or a word."""
