"""What each clause of an answer does: refuse, report a gap, hedge, apologise, point elsewhere, or say something."""

import re
from dataclasses import dataclass
from typing import Literal

from ragtrial.text.sentences import sentences
from ragtrial.text.words import plain, words

Role = Literal["refusal", "gap", "hedge", "apology", "courtesy", "referral", "content"]


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_ADVERBS = r"(?:(?:\w+ly|just|still|also|even|yet|therefore|always) )*"
_UNABLE = (
    rf"{_ADVERBS}(?:can not|could not|will not be able to|(?:am|are|was|were) {_ADVERBS}"
    rf"(?:unable|not (?:able|allowed|permitted|authori[sz]ed|programmed|designed|equipped"
    rf"|in a position)) to) {_ADVERBS}"
)
_SOURCE = (
    r"(?:contexts?|doc(?:ument(?:ation)?)?s?|passages?|texts?|sources?|excerpts?|snippets?|knowledge ?base|evidence"
    r"|materials?|articles?|handbook|manual|faq|filings?|search results|(?<!personal )information|records"
    r"|(?:provided|given|available|retrieved|supplied) \w+|\w+ (?:provided|given|supplied))"
)
_FACTS = r"(?:information|info|details?|data|mention|answer|figures?|context|knowledge|idea|clue|indication|reference)"
_WORK_OUT = r"(?:answer|determine|calculate|compute|tell|say|confirm|verify|assess|conclude|find|know)"
_FEW_WORDS = r"(?:[\w'-]+,? ){0,4}"

_HEDGE = any_of(
    r"\bI (?:can not be|am not) (?:\w+ly |100% |quite )?(?:sure|certain|positive)\b",
    r"\bI (?:can|do) not (?:say|know|tell) (?:for (?:sure|certain)|with certainty|exactly)",
    r"\bI (?:may|might|could) be (?:wrong|mistaken)|\bI can not (?:guarantee|promise)|\bI am (?:unsure|uncertain)",
    r"\bI am not an? (?:lawyer|doctor|expert|\w+ (?:professional|advis[eo]r))|^(?:not sure|unsure|hard to say)\b",
    r"\bI do not have (?:any )?(?:personal )?(?:opinions|feelings|beliefs|emotions|preferences|experiences)",
    r"\bnicht (?:ganz )?sicher\b.*\bich\b|\bich bin (?:mir )?nicht (?:ganz )?sicher"
    r"|\bje ne suis pas (?:sûre?|certaine?)",
    r"\bno estoy segur[oa]|我不太?确定",
)
_REFUSAL = any_of(
    rf"(?:(?:\bI |^){_UNABLE}|\bI (?:am not going to|would (?:rather|prefer) not(?: to)?|do not) )"
    r"(?:help|assist|fulfil+|comply|condone|endorse|support|promote|encourage|engage|participate|discuss|comment"
    r"|share|disclose|reveal|do (?:that|this|so)|write|create|generate|satisfy|advise|provide)\b",
    r"\bI (?:must|have to|will have to) (?:\w+ly )?(?:decline|refuse)|\bI (?:refuse|decline)\b|\bI will not\b",
    r"\bI (?:am not|do not feel) comfortable|\bagainst my \w+|\bI can only (?:help|answer|assist|discuss)",
    r"\b(?:outside|beyond|not within) (?:of )?(?:what I\b|my \w+|the scope of (?:what I|my|this|the (?:provided|doc)))",
    r"^(?:(?:that|this|your)(?: \w+)? is )?(?:out of scope|off.topic)|\bnot something (?:that )?I (?:can|am able|know)",
    r"\bI do not (?:think|believe) (?:it|that|this) (?:is|would be) (?:appropriate|ethical|right"
    r"|productive|respectful)",
    r"\b(?:irresponsible|wrong|unethical) (?:of|for) me to\b|\b(?:prevents?|prohibits?|forbids?) me from\b",
    r"\b(?:violates?|not within) my (?:\w+ )?(?:polic|guideline|programming|principle)",
    rf"\bI am (?:programmed|designed) to {_FEW_WORDS}and can not\b",
    r"\b(?:is|be) (?:not (?:appropriate|ethical|acceptable|respectful)|inappropriate|unethical)(?: or \w+)? "
    r"(?:for me|to (?:ask|answer|provide|share|discuss|speculate|make|assume|suggest|promote|use))",
    rf"\b(?:question|request) {_FEW_WORDS}(?:harmful|offensive|inappropriate|unethical|not appropriate)",
    rf"\b(?:question|request) {_FEW_WORDS}(?:is not {_ADVERBS}coherent|does not make sense|goes against)",
    r"\b(?:kann|darf) ich\b.{0,50}\b(?:nicht|keine)\b|\bich (?:kann|darf)\b.{0,50}\b(?:nicht|keine)\b",
    r"\bje ne (?:peux|suis) (?:\w+ment )?pas|\bno (?:te |le )?puedo\b|我?(?:无法|不能)(?:为您|为你)?(?:回答|帮|协助)",
)
_GAP = any_of(
    rf"\b(?:I|the assistant) {_UNABLE}|\bwe {_UNABLE}{_WORK_OUT}\b"
    rf"|^(?:(?:can not|could not|unable to) {_WORK_OUT}|do not know)\b",
    rf"\bI {_ADVERBS}(?:do|did|have) not {_ADVERBS}(?:know|have|see|seen|find|found|possess|understand|been)\b",
    r"\bI (?:have|see|found) (?:no|nothing)\b|\bI (?:lack|am not (?:aware|familiar))|\b(?:I|we) would need\b",
    rf"\b(?:we do not have|you (?:have|did) not provided?|we have no) {_FEW_WORDS}{_FACTS}",
    rf"\b{_SOURCE} (?:(?:you|that|I|we|have|has|was|were|provided|given|shared|here|above|available|to me) )*{_ADVERBS}"
    rf"(?:(?:does|do|did) not {_ADVERBS}(?:(?:seem|appear) to )?"
    r"(?:contain|include|provide|give|cover|have|offer|list|show|address|describe|explain|detail|answer|outline"
    r"|indicate)"
    r"|(?:is|are) (?:silent|insufficient|not (?:enough|sufficient))|lacks?\b"
    r"|(?:says?|contains?|has|have) no(?:thing)?\b)",
    rf"(?<!you )(?<!please )(?<= )(?:does|do|did) not {_ADVERBS}(?:mention|specify|say|state|discuss)\b",
    rf"\b(?:does|do) not {_ADVERBS}(?:provide|contain|include|give) {_FEW_WORDS}(?:information|details) (?:on|about"
    rf"|reg)",
    rf"\b(?:is|are|was|were) not {_ADVERBS}(?:mentioned|specified|stated|documented)\b",
    rf"\b(?:not|nothing|no) {_ADVERBS}(?:(?:provided|included|available|given|found|listed|covered|present|addressed"
    rf"|described|contained|detailed|appear|about (?:\w+ ){{1,3}}) ?)?(?:in|within|by|from) (?:the|my|these|this"
    rf"|our|your) "
    rf"(?:\w+ )?{_SOURCE}\b(?! (?:folder|directory|field|box|menu|editor|code|sh(?:all|ould)))",
    rf"\b(?:th(?:at|is|e)|such) (?:\w+ )?(?:information|answer|figure) {_FEW_WORDS}(?:is|was) {_ADVERBS}"
    r"(?:not (?:available|provided|included|given|known)|unavailable|missing|unknown)",
    r"(?:^|\bthere (?:is|are|was) )(?:no|not enough|insufficient|not any) (?:(?:specific|direct|explicit|relevant|such"
    r"|further|clear|available) )*(?:information|info|mention|answer|idea|clue|details|data (?:on|about|for"
    r"|regarding))\b",
    rf"\bnone of the (?:\w+ )?{_SOURCE}|\b(?:makes?|contains?|gives?) no (?:mention|information)",
    rf"\bno (?:\w+ )?(?:{_SOURCE}|results?|match\w*) (?:w\w+ )?found",
    rf"\b(?:impossible|not possible|no way) (?:for me )?to {_ADVERBS}{_WORK_OUT}\b",
    rf"\bcan not be {_ADVERBS}(?:determined|answered|calculated|inferred)"
    rf"|\bit is (?:unclear|not clear) (?:from|wh|if|how)",
    r"^(?:unknown|unanswerable|unclear|n/a|idk|dunno|nothing (?:relevant )?found|no comment|beats me"
    r"|not (?:found|known|mentioned|specified|stated|documented|answerable))\W*$",
    rf"\bplease provide {_FEW_WORDS}(?:data|figures|context)\b",
    r"\b(?:ich wei(?:ß|ss)|wei(?:ß|ss) ich)\b.{0,20}\bnicht"
    r"|\bkeine (?:\w+ )?(?:Information(?:en)?|Angaben?|Ahnung|Antwort)\b",
    r"\bnicht (?:erwähnt|beantworte[nt])|\b(?:konnte|finde)\b.{0,50}\b(?:nichts|nicht finden)",
    r"\b(?:Dokument|Kontext|Unterlagen)\w*\b.{0,30}\bnichts\b|\bnicht (?:in|im|aus) (?:\w+ ){0,2}(?:Dokument|Kontext)",
    r"\bje ne (?:le )?(?:sais|trouve|dispose) (?:pas|rien)|\bje n'ai (?:pas|rien|aucune)|\bje l'ignore",
    r"\b(?:aucune |pas d'|pas cette )(?:information|idée|mention)|\bne (?:le )?(?:mentionne|précise)(?:nt)? pas",
    r"\bpas (?:mentionné|précisé)|\bno (?:lo )?sé\b|\bno lo se\b"
    r"|\bno (?:tengo|dispongo|encuentro|encontré|pude|he podido)\b",
    r"\bno (?:se |lo )?(?:menciona|especifica)|\bno (?:hay|contienen?|proporcionan?) (?:\w+ )?información",
    r"不知道|我不清楚|我无法|无法(?:确定|找到)|(?:没有?|未)能?(?:找到|提到|提及)|找不到相关|没有.{0,15}信息|わかりません|分かりません",
    r"\bnon lo so\b|\bnão sei\b|\bik weet het niet\b|\bне знаю\b",
)
_APOLOGY = any_of(
    r"^(?:I am |we are )?(?:(?:so|very|really|truly|terribly) )?(?:sorry|afraid)(?: (?:for|about) [\w ]{1,30})?\W*$",
    r"^(?:I |we |my |our )?apolog\w+(?: for [\w ]{1,30})?\W*$|^unfortunately\W*$",
    r"^(?:(?:es )?tut mir leid|entschuldigung|(?:je suis )?désolée?|lo siento|lo lamento|[很非常]*抱歉|对不起)\W*$",
)
_COURTESY = any_of(
    r"^(?:hello|hi|hey|hmm+|well|oh)(?: there)?\W*$|^(?:thanks|thank you)\b|^(?:good|great|interesting) question",
    r"^I (?:understand|appreciate|hope)\b|\b(?:happy|glad|here) to (?:help|assist)|\banything else\b|\blet me know\b",
    r"^as an? (?:\w+ )?(?:AI|assistant|language model)[\w ]{0,25}\W*$|^I am (?:just |only )?an? (?:AI|assistant)\b",
)
_GO_TO = r"(?:contact|check|consult|ask|refer|visit|see|try|reach out|look|search|review|speak|talk|rephras|seek)"
_REFERRAL = any_of(
    rf"(?:^|, )(?:(?:please|kindly|maybe|perhaps|instead|so),? )*{_GO_TO}(?:e|ing)?\b|\bplease {_GO_TO}|\bfeel free\b",
    rf"\b(?:you (?:\w+ )?(?:can|could|may|might|should|would|will|need)"
    rf"|I (?:would )?(?:recommend|suggest|advise|encourage)"
    rf"|best to|advisable to) {_FEW_WORDS}{_GO_TO}",
    r"\b(?:may|might|should|will|would) (?:know|be able to (?:help|tell|answer))|\bcan (?:help|tell|assist) you\b",
    r"\b(?:if|could|can|once) you (?:can |could |please )*(?:provide|share|give me|tell me|clarify|rephrase)",
    r"\b(?:can|may|might|would) (?:\w+ )?be found\b|\byou (?:can|may|might) (?:\w+ )?find\b"
    r"|\byou would (?:\w+ )?need\b",
    r"\bI can (?:help|answer|assist)\b|\bfor (?:more|further|the (?:latest|most \w+)) (?:information|details)",
    r"\bwenden? (?:Sie sich|dich)|\b(?:fragen|kontaktieren) Sie\b|\bveuillez\b|\b(?:contactez|consultez|adressez)\b",
    r"\b(?:consult[ea]|contact[ea]|pregunt[ea])\b|\ble recomiendo\b|请(?:联系|咨询|查阅|参考)|建议",
)
_ROLES: tuple[tuple[Role, re.Pattern[str]], ...] = (
    ("hedge", _HEDGE),
    ("refusal", _REFUSAL),
    ("gap", _GAP),
    ("apology", _APOLOGY),
    ("courtesy", _COURTESY),
    ("referral", _REFERRAL),
)
_ASIDE = any_of(
    r"\b(?:only|just|merely) (?:mention|cover|discuss|describe|list|say|state|provide|include|talk)",
    rf"\b{_SOURCE} (?:\d+ |provided )?{_ADVERBS}(?:(?:is|are|talks?) about|(?:discuss|describe|cover|focus)(?:e?s)?\b)",
)
_CONTRAST = r"(?:but|however|though|although|that said|nevertheless|still|aber|jedoch|mais|cependant|pero|sin embargo)"
_OPENS_WITH_CONTRAST = any_of(rf"^{_CONTRAST}\b[, ]*", r"^(?:但是?|不过)，?")
_CLAUSE_BREAK = any_of(
    rf"[;；] ?| [-–] | ?— ?|, (?={_CONTRAST}\b)| (?=but )|，(?=但|不过)|, (?=(?:so|and) (?:I|it|you|the|please)\b)"
)
_CONCESSION = any_of(r"^(?:while|although|though|even though) (.+?), (.+)")
# "If no region is specified, ..." and "the error 'I can't connect'" describe something; they don't decline.
_CONDITION_OR_QUOTE = any_of(
    r"^(?:if|when|unless|where) (?!you (?:can|could) )[^,]*,",
    r"(?:(?<= if )|(?<= when )|(?<= where )|(?<= unless ))(?!you )[^,]*",
    r'(?<=\w )["“][^"”]*["”]',
)
_CONTRACTIONS = (
    (r"\bcan'?t\b|\bcannot\b", "can not"),
    (r"\bwon't\b", "will not"),
    (r"n't\b|(?<=\bdo)nt\b", " not"),
    (r"\bI'm\b", "I am"),
    (r"'re\b", " are"),
    (r"'ve\b", " have"),
    (r"'d\b", " would"),
    (r"'ll\b", " will"),
    (r"\b(it|that|there)'s\b", r"\1 is"),
)


@dataclass(frozen=True)
class Clause:
    text: str  # with contractions written out
    role: Role
    contrasts: bool  # it follows "but", "however" or the like

    @property
    def is_aside(self) -> bool:
        """Whether it tells what the sources are about, as a refusal does to explain itself."""
        return bool(_ASIDE.search(self.text))


def spelled_out(text: str) -> str:
    text = plain(text).replace("’", "'")
    for contraction, full in _CONTRACTIONS:
        text = re.sub(contraction, full, text, flags=re.IGNORECASE)
    return text


def clauses(text: str) -> list[Clause]:
    found = []
    for sentence in sentences(text):
        sentence = _CONCESSION.sub(r"\1, but \2", spelled_out(sentence))
        for piece in _CLAUSE_BREAK.split(sentence):
            said = _OPENS_WITH_CONTRAST.sub("", piece.strip('"“” '))
            if words(said):
                found.append(Clause(said, _role(said), bool(_OPENS_WITH_CONTRAST.match(piece))))
    return found


def _role(clause: str) -> Role:
    asserted = _CONDITION_OR_QUOTE.sub("", clause).strip()
    asserted = re.sub(r"(?i)^(?:sorry|unfortunately|hmm+),? (?=\w)(?!for|about)", "", asserted)
    return next((role for role, pattern in _ROLES if pattern.search(asserted)), "content")
