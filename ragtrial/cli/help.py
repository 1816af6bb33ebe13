"""A command's --help, with its options under headings."""

from collections import defaultdict
from typing import Any

from typer.core import TyperCommand

_MAX_UNGROUPED = 12  # a command with this many options or fewer gets no headings
_SECTIONS = {
    "Judges": "judge swap vote labels labels-are",
    "Gates": "gate gate-on against tolerance if-unsure max-failed max-disputed",
    "Summaries": "junit markdown",
    "Cost": "dry-run max-cost max-calls max-tokens batch batch-files cache",
    "Speed": "concurrency scheduler",
    "Traces": "trace otlp",
}
_HEADING_OF = {f"--{flag}": heading for heading, flags in _SECTIONS.items() for flag in flags.split()}


class GroupedHelpCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        parameters = self.get_params(ctx)
        sections = defaultdict(list)
        for parameter in parameters:
            heading = _HEADING_OF.get(parameter.opts[0], "Options") if len(parameters) > _MAX_UNGROUPED else "Options"
            if record := parameter.get_help_record(ctx):
                sections["Arguments" if parameter.param_type_name == "argument" else heading].append(record)
        for heading in ("Arguments", "Options", *_SECTIONS):
            if sections[heading]:
                with formatter.section(heading):
                    formatter.write_dl(sections[heading])
