"""One reader for each document format. Each turns a file's bytes into Markdown."""
