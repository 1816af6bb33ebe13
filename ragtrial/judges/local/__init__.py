"""The judge that needs no key: small encoders and rules."""
