"""Reading documents, cutting them into passages and searching them."""
