"""Reading text: its Markdown blocks, sentences and words, with exact offsets."""
