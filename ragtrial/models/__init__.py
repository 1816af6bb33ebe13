"""Chat models and encoders, and the one cached path that every call takes."""
