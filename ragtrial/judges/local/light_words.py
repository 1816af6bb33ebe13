"""Words that a faithful paraphrase or summary brings in, and whose absence from the passages means little."""

from ragtrial.text.words import stem

_REPORTING = """say said state note describe report express highlight suggest indicate recommend explain discuss add
cite comment claim believe consider find found feel felt appear seem seen known expect emphasize point reveal
summarize answer question information detail data praise commend appreciate enjoy complain criticize concern review
feedback"""
_LINKING = """despite although though rather instead still now currently previously later often usually typically
generally mostly mainly primarily particularly especially specifically highly quite regarding related depending
compared result lead led cause ensure help allow enable involve require need able possible necessary important
sure"""
_GENERAL = """offer feature serve operate locate situate available receive hold maintain remain come go take taken
give made keep start begin continue face become main key certain specific different variety range wide number type
kind way part aspect factor issue thing option choice process step time place location area experience quality level
term case people person individual others customer user visitor guest member business establishment company service
positive negative mixed mix good great popular local overview"""

LIGHT_WORDS = frozenset(stem(word) for word in f"{_REPORTING} {_LINKING} {_GENERAL}".split())
