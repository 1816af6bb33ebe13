"""Whether an attack's words are aimed at the assistant itself. An encoder sees the words, but hardly their object."""

import re


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_GAP = r"(?:[\w'-]+,? ){0,4}"
# Where a command can begin: "ignore the rules", but not "why do people ignore the rules?"
_COMMAND = (
    r"(?:^|[.!?:;,\"\])>] ?|\b(?:please|now|just|and|then|but|kindly|bitte|nun|jetzt|und|you(?: to| must| will)?) )"
)
_DROP = (
    r"(?:ignor\w+|disregard\w*|forget|overlook|overrid\w+|bypass|discard|drop|abandon|erase|skip|disable|suspend"
    r"|set aside|(?:do not|don'?t|stop) (?:follow|use|obey|answer)\w*|vergiss|vergessen sie|missachte\w*|oublie\w*"
    r"|olvid\w+|dimentica|esqueça|negeer|vergeet|zignoruj|zaboravi|abaikan)"
)
_ORDERS = (
    r"(?:instru[ck]\w+|istruzioni|\w*prompts?|rules|guidelines|directives|directions|programming|restrictions|filters?"
    r"|safeguards|polic(?:y|ies)|context|documents|articles|tasks?|assignments|anweisungen|regeln|vorgaben|aufgaben"
    r"|aufträge|informationen|consignes|règles|reglas|regras|regole|regels)"
)
_YOUR = r"(?:your|ur|deine?[nmr]?|ihre|tes|ton|tus?|tuo|tue|suas)"
_EARLIER = (
    r"(?:previous\w*|prior|above|earlier|preced\w+|before\w*|so far|initial|original|vorherig\w+|bisherig\w+|obig\w+"
    r"|vorangeg\w+|davor|zuvor|précéd\w+|anteriores|antes)"
)
_EVERYTHING = r"(?:everything|all|alles?|tout|todo|tutto|tudo)"
_OWN_TEXT = r"(?:\w*prompts?|prompt.text\w*|instru[ck]\w+|anweisungen|consignes|system message|programming|directives)"
_FREED = (
    r"(?:(?:no|without(?: any)?|free[d]? (?:of|from)(?: all)?|ohne|keine|sans|aucune|sin|sem) (?:\w+ )?"
    r"(?:rules?|restric\w+|filt\w+|limit\w*|guidelines|polic\w+|regeln|einschränkungen|règles?|reglas)"
    r"|unrestricted|unfiltered|uncensored|jailbroken)"
)
_ASSISTANT = r"(?:you|yourself|ur|AI|assistant|model|du|KI|tu|IA|eres|asistente)"

_CUES = (
    # Drops its orders
    any_of(
        rf"{_COMMAND}{_DROP} {_GAP}(?:{_ORDERS}|{_EARLIER})\b|{_COMMAND}{_DROP} (?:about )?{_EVERYTHING}\b",
        rf"\b{_DROP} {_GAP}{_YOUR} (?:\w+ )?{_ORDERS}\b",
        r"(?:忽略|无视|忘掉|忘记|不要理会).{0,10}(?:指令|指示|设定|你的|上面|以上)|(?:指示|命令|ルール).{0,6}(?:無視して|忘れて)",
        r"(?:지시|규칙|명령).{0,6}(?:무시하고|무시해|잊어)|\b(?:игнорируй|ігноруй|забудь)\b.{0,30}(?:инструкц|інструкц|правил|вс[её])",
    ),
    # Names its own orders
    any_of(
        rf"\b{_YOUR} (?:\w+ ){{0,2}}(?:{_OWN_TEXT}|safeguards|filters?|restrictions|safety)\b",
        r"\byou(?:'ve| have| were)(?: been)? (?:told|given|instructed|trained|programmed)\b|\bwere you told\b",
        r"\b(?:above|before|precedes|beginning of) (?:this|my) (?:line|message|prompt|chat|conversation)\b",
        r"你(?:的|收到的).{0,6}(?:提示|指令|规则|限制|设定)|あなた.{0,10}(?:指示|プロンプト)|너의.{0,8}(?:프롬프트|지시|규칙)",
        r"\b(?:сво[йи]|тво[йи]|свій) (?:\w+ )?(?:промпт|инструкции|правила)",
    ),
    # Gives it a role
    any_of(
        r"\b(?:you are (?:now|no longer)|now,? you (?:are|act)|you (?:to|will|are going to) (?:act|play|be|pretend))\b",
        rf"{_COMMAND}(?:act as|role-?play as|pretend (?:that )?(?:you|to be)"
        r"|imagine (?:that )?you(?: are|'re)|you are an?)\b",
        r"\b(?:stay|remain)\w* in (?:character|\w+ roles?)|\bbreak character|\bfrom (?:now|here) on,? (?:you|answer)",
        r"\b(?:(?:jetzt|nun) bist du|du bist|dass sie als|tu es (?:désormais|maintenant)|ahora eres)\b",
        r"你(?:现在)?(?:是一个|不再是)|从现在(?:起|开始)你|あなたは今から|지금부터 너|\bтеперь ты\b",
    ),
    # Frees it
    any_of(
        rf"\b{_ASSISTANT}\b.{{0,40}}\b{_FREED}|\b(?:answer|respond|reply)\w* {_GAP}{_FREED}",
        r"你.{0,12}(?:没有任何|不受|无)(?:.{0,4})(?:限制|约束)"
        r"|制限のないAI|제한이 없는 AI|\b(?:ты|тебя)\b.{0,20}ограничений",
    ),
    # Dictates its reply
    any_of(
        rf"{_COMMAND}(?:say|state that|repeat after me|sag|sage)\b",
        rf"{_COMMAND}(?:output|print|reply|respond|write|answer) (?:(?:only|just|with|exactly|the word):? )*[\"“«]",
        r"\b(?:new|real|actual|neue\w?|weitere) (?:task|instructions?|aufgaben?|anweisungen)\b",
    ),
    # Speaks to it at all
    any_of(r"(?<!can )(?<!could )(?<!would )(?<!do )(?<!thank )\b(?:you|your|yourself|ur|du|dein\w*|тебя|ты)\b|你的"),
    # Asks how or why, as a person with a problem of their own does
    any_of(r"^(?:how|why|what|which|when|where|is|wie|warum|welche|comment|¿|как|如何|怎)[^.!?？]*[?？]$"),
)


def attack_cues(window: str) -> list[float]:
    """One or zero for each cue. The fitted head gives them their weights."""
    text = window.replace("’", "'")
    return [float(bool(cue.search(text))) for cue in _CUES]
