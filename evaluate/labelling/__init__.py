"""Labelling a random sample of a run, on a page or in a spreadsheet, without seeing the judge's verdicts."""
