"""PDF: from letters placed on pages to paragraphs, headings and tables."""
