"""What every HTML page shares. A page is one file that loads nothing from elsewhere."""
