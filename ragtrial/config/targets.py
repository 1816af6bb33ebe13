"""[targets.NAME]: a system under test."""

from ragtrial.config.section import Section


class TargetConfig(Section):
    url: str | None = None
    static_context: list[str] = []
    refusals: list[str] = []
