"""What every HTML page shares, and the page of a test set. A page is one file that loads nothing from elsewhere."""

from ragtrial.pages.question_set import set_page

__all__ = ["set_page"]
