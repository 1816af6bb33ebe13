"""Finding out what kind of model the user has named, before its results are trusted."""

from ragtrial.errors import InputError
from ragtrial.models.local.runtime import load_pretrained

_CHAT_MODELS = ("ForCausalLM", "LMHeadModel")
_OTHER_KINDS = {
    **dict.fromkeys(_CHAT_MODELS, "a chat model"),
    "ForConditionalGeneration": "a model that writes text",
    "ForTokenClassification": "a token classifier",
}


def is_chat_model(model: str) -> bool:
    return any(name.endswith(_CHAT_MODELS) for name in load_pretrained("AutoConfig", model).architectures or ())


def classifier_labels(model: str, advice: str) -> list[str]:
    """A sequence classifier's labels, read from its configuration without loading weights.

    transformers would load nearly any other kind of model as a classifier too, and its scores would mean nothing.
    """
    config = load_pretrained("AutoConfig", model)
    import transformers

    for name in config.architectures or ():
        if not name.endswith("ForSequenceClassification"):
            kind = next(
                (kind for ending, kind in _OTHER_KINDS.items() if name.endswith(ending)), "another kind of model"
            )
            raise InputError(f"'{model}' is {kind} ({name}), not a sequence classifier. {advice}")
        if not hasattr(transformers, name):
            raise InputError(f"'{model}' needs code of its own ({name}), which ragtrial never runs. {advice}")
    return [config.id2label[index] for index in range(config.num_labels)]
