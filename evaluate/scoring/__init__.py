"""From rows to scores: which metrics can run, what their judges are asked, and how their votes are counted."""
