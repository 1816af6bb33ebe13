"""One verified question, asked several ways."""
