"""What an operator or a bot can ask of Grillo. The commands and the web page both call here."""
