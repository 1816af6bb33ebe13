from ragtrial.secrets import Secrets, find_secrets, looks_random, mask_message, mask_urls, own_credentials

__all__ = ["Secrets", "find_secrets", "looks_random", "mask_message", "mask_urls", "own_credentials"]
