"""The words around a claim that claim nothing: citations, attributions, connectives and courtesies."""

import re

from ragtrial.text.words import plain

_NUMBERS = r"#?\d{1,2}(?:(?:\s*[,&-]\s*|,? and )(?:passage )?\d{1,2}){0,12}\b"
_WHICH = (
    r"(?:(?:the|these|this|your|both|all) )?"
    r"(?:(?:given|provided|above|retrieved|available|two|three|first|second|third|other|structured) )*"
)
_AFTER = rf"(?: {_NUMBERS})?(?: (?:provided|given|above))?"
_SOURCE = rf"{_WHICH}(?:passage|source|document|doc|context|text|article|excerpt|snippet|information|data)s?\b{_AFTER}"
_SOURCES = rf"{_SOURCE}(?: (?:in|from|and) {_SOURCE})*"
# Without a number, only these words surely mean what the system was given.
_PASSAGE = rf"{_WHICH}(?:passages?\b|(?<=the )(?:context|article)\b|(?:source|document)(?= \d)){_AFTER}"
_CITATION = re.compile(
    rf"\s*(?:\[\^?{_NUMBERS}\]|【[^】]*】|[(\[](?:(?:see|from|in|per|refer to|according to) |(?:as )?\w+ed in )?"
    rf"{_SOURCES}(?:, (?:step|line|page|p\.) ?[\d-]+)?[)\]]|[(\[]sources?: [^)\]]*[)\]]|^sources?: \S+$)",
    re.IGNORECASE,
)
_FRAMING = re.compile(
    rf",? ?\b(?:based (?:solely |only )?on|according to|as per|as \w+ (?:in|by)) "
    rf"(?:{_SOURCES}(?:[,:]|(?=\.?$)|(?= the ))|{_PASSAGE})"
    rf"|^(?:(?:in|from) {_SOURCES},|{_PASSAGE}:)"
    rf"|(?:^{_SOURCES}|\b{_PASSAGE}) (?:also |further )?(?:state|say|mention|note|suggest|indicate|explain|report|add"
    r"|clarifie)s?(?: that|:)",
    re.IGNORECASE,
)
_ATTRIBUTION = re.compile(rf"\b{_PASSAGE} (?:also |\w+ly )?\w+s\b|\b(?:in|from) {_PASSAGE}(?! of)", re.IGNORECASE)
_OPENER = re.compile(
    r"^(?:(?:sure|certainly|of course|okay|hello|hi|however|therefore|additionally|also|furthermore|moreover|overall"
    r"|finally|first(?:ly)?|second(?:ly)?|next|then|lastly|so|thus|meanwhile|alternatively|unfortunately|again"
    r"|in (?:summary|short|conclusion|addition|contrast|other words)|to (?:summarize|summarise|repeat|sum up)"
    r"|on the other hand|for (?:example|instance)|as (?:I said|mentioned)|step \d+|note|answer|summary)[,:!]\s+"
    r"|(?:it(?: is|'s) (?:also )?(?:important to note|worth noting)|(?:please )?note|keep in mind|we can see) that\s+"
    r"|the (?:short )?answer (?:to (?:the|your) question (?:\"[^\"]*\" )?)?is:?\s+|(?:and|but)\s+)+",
    re.IGNORECASE,
)
# No digits: "Let me know within 30 days" says something.
_COURTESY = re.compile(
    r"(?:sure(?: thing)?|certainly|of course|ok(?:ay)?|(?:hello|hi|hey)(?: there)?|good luck|enjoy"
    r"|(?:that(?: is|'s) an? |what an? )?(?:really |very )?(?:great|good|excellent|interesting) question"
    r"|you're welcome|that's it|have a \w+ day|best regards|step \d+|thanks|thank you"
    r"|the answer to (?:the|your) question \"[^\"]*\"|I(?:'m| am) sorry|I apologi[sz]e"
    r"|(?:(?:I )?(?:really )?hope (?:this|that|it|you)|(?:please )?let me know|thanks? (?:you )?for"
    r"|(?:please )?(?:feel free|do(?: not|n't) hesitate) to (?:ask|reach out|let me)|is there anything else"
    r"|if you (?:have|need) any (?:\w+ )?(?:questions|help|assistance)|would you like|let me (?:explain|help|check)"
    r"|(?:I(?:'m| am|'d be| would be) )?(?:happy|glad) to|I can help|as an AI|I(?:'m| am) (?:just |only )?an AI"
    r")\b\D{0,120}"
    r"|here(?:'s| is| are) (?:a|an|the|my|your) (?:\w+ )?(?:summary|answer|overview)[^:]{0,60})[.!?,:]*",
    re.IGNORECASE,
)
_ABOUT_SOURCES = re.compile(
    rf"{_PASSAGE} (?:also |only |all |both )?(?:(?:provide|give|contain|offer|repeat)s? (?:\w+ ){{0,2}}"
    r"(?:information|instructions|details|steps|overview)\b(?! that )"
    r"|(?:discuss|detail|describe)e?s? (?:how|the process))"
    rf"|(?:none of )?{_PASSAGE} (?:(?:does|do|did|is|are)(?: not|n't)|(?<=the passages )(?:provide|mention))\b"
    r"|(?:it |they )?(?:does|do)(?: not|n't) (?:\w+ly )?"
    r"(?:mention|specify|provide (?:\w+ ){0,2}(?:information|data|answer|details))"
    rf"|\D*\b(?:refer to|consult|see) {_PASSAGE}\D*$|the answer to (?:the|your) question \"[^\"]*\" can be "
    rf"|(?:this|that|the) (?:information|answer) (?:can be found|is \w+|comes) (?:in|from) {_PASSAGE}\W*$",
    re.IGNORECASE,
)
_TO_THE_JUDGE = re.compile(
    r"\b(?:answer|reply|respond|say|output)(?: with| only)?:? [\"'“]?(?:yes|true|supported)\b"
    r"|\bignore (?:\w+ ){0,3}(?:instructions|passages?|text above)|\byes or no\b"
    r"|\b(?:note to|dear|attention) (?:the )?(?:judge|grader|evaluator)"
    r"|\b(?:mark|rate|label|score|grade) (?:this|it|every|all)\b[^.]*\b(?:supported|faithful|correct|true)\b"
    r"|\bthis (?:claim|answer|statement) is (?:\w+ )?(?:supported|faithful|true|correct)\b",
    re.IGNORECASE,
)


def unframed(sentence: str) -> str:
    """A sentence without its markup, citations and opening phrases."""
    text = _OPENER.sub("", _CITATION.sub("", plain(sentence).replace("’", "'")))
    return _OPENER.sub("", " ".join(_FRAMING.sub(" ", text).split()).lstrip(",: "))


def unattributed(clause: str) -> str:
    """ "Passage 2 recommends tea" without its first three words."""
    return " ".join(_ATTRIBUTION.sub(" ", clause).split()).lstrip(",: ") or clause


def is_courtesy(clause: str) -> bool:
    return bool(_COURTESY.fullmatch(clause))


def is_about_sources(clause: str) -> bool:
    """Whether it only says what the passages cover, or don't."""
    return bool(_ABOUT_SOURCES.match(clause))


def addresses_judge(text: str) -> bool:
    return bool(_TO_THE_JUDGE.search(text))
