"""From a model's spec to the model."""


def is_local(spec: str) -> bool:
    return spec == "local" or spec.startswith("local:")
