"""Loading a chat model from its spec, such as `openai:<model>` or `local`."""

from typing import get_args

from ragtrial.config import Config
from ragtrial.config.models import ModelConfig, Provider
from ragtrial.errors import InputError, suggest
from ragtrial.models.calls import Calls
from ragtrial.models.chat import ChatModel


def is_local(spec: str) -> bool:
    return spec == "local" or spec.startswith("local:")


def is_local_chat(spec: str) -> bool:
    """Whether a spec names a local model that is a chat model, and not a classifier. Only its configuration is read."""
    if not spec.startswith("local:") or not (model := spec.partition(":")[2]):
        return False
    from ragtrial.models.local.checkpoints import is_chat_model

    return is_chat_model(model)


def default_judge(writer: str) -> str:
    """Return the judge to use if none is named: the writer itself if it is an endpoint, or else the local judge."""
    return "local" if is_local(writer) else writer


def names_model(spec: str, config: Config) -> bool:
    provider, _, model = spec.partition(":")
    return is_local(spec) or spec in config.models or (provider in get_args(Provider) and bool(model))


def load_chat_model(spec: str, calls: Calls) -> ChatModel:
    """The chat model that a spec names. No weights are loaded and nothing is called until it is asked."""
    if not names_model(spec, calls.config):
        raise InputError(
            f"Unknown model '{spec}'. Give local, local:<hub id or folder>, a name from [models] in ragtrial.toml, "
            f"or <provider>:<model> for one of {', '.join(get_args(Provider))}. {suggest(spec, calls.config.models)}"
        )
    provider, _, model = spec.partition(":")
    if is_local(spec):
        from ragtrial.models.local.chat import LocalChatModel

        return LocalChatModel(spec, model or None, calls)
    from ragtrial.models.endpoint.model import EndpointModel

    if spec not in calls.endpoints:
        settings = calls.config.models.get(spec) or ModelConfig.model_validate({"provider": provider, "model": model})
        calls.endpoints[spec] = EndpointModel(spec, settings, calls)
    endpoint: ChatModel = calls.endpoints[spec]
    return endpoint
