"""Rules about words, sentences, numbers and language. They are pure, and each is written once."""
