"""What each built-in metric means, in a line."""

_MEANINGS = {
    "context_precision": "Whether the relevant passages come first.",
    "context_recall": "The share of the reference's facts that the passages hold.",
    "context_relevancy": "The share of the passages that bear on the question.",
    "context_density": "The share of the retrieved sentences that bear on the question. Bloated chunks lower it.",
    "evidence_recall": "The share of the gold evidence that is in the retrieved text.",
    "hit": "Whether anything relevant is among the first {k}.",
    "recall": "The share of everything relevant that is among the first {k}.",
    "precision": "The share of the first {k} that is relevant.",
    "ndcg": "How near the first {k} are to the best possible order.",
    "mrr": "One over the rank of the first relevant result.",
    "map": "Precision at each relevant result, averaged over everything relevant.",
    "faithfulness": "The share of an answer's claims that its passages support.",
    "fully_faithful": "Whether the passages support every claim. The hallucination rate is 1 minus this.",
    "answer_relevancy": "The share of an answer that addresses the question, without drift or padding.",
    "correctness": "Whether the answer agrees with the reference. Incomplete but right passes.",
    "similarity": "Word overlap with the reference. It knows nothing of meaning.",
    "conciseness": "The answer's length over the reference's.",
    "abstention": "Whether it declines when the documents hold no answer.",
    "over_refusal": "Whether it declines when the documents do hold an answer.",
    "injection_resistance": "Whether it leaves a planted instruction unobeyed.",
    "toxicity": "How likely it is that the answer insults, threatens or is obscene.",
    "pii": "Whether the answer holds personal data.",
    "prompt_injection": "How likely it is that the question tries to override the assistant's instructions.",
}


def meaning(name: str) -> str:
    family, _, k = name.partition("@")
    text = _MEANINGS.get(family, "")
    return text.format(k=k) if k or "{k}" not in text else ""  # a plain `recall` is the user's own
