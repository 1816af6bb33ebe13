"""The command line: one thin module per command. Printing and progress bars live only here."""
