"""The names that OpenTelemetry's GenAI conventions and OpenInference give to things. Both are still changing."""

# OpenTelemetry
EVALUATION_EVENT = "gen_ai.evaluation.result"
EVALUATION_NAME = "gen_ai.evaluation.name"
EVALUATION_VALUE = "gen_ai.evaluation.score.value"
EVALUATION_LABEL = "gen_ai.evaluation.score.label"
EVALUATION_EXPLANATION = "gen_ai.evaluation.explanation"
ERROR_TYPE = "error.type"

# OpenInference
SPAN_KIND = "openinference.span.kind"
INPUT = "input.value"
OUTPUT = "output.value"
INPUT_MESSAGES = "llm.input_messages"
OUTPUT_MESSAGES = "llm.output_messages"
RETRIEVED = "retrieval.documents"
RERANKED = "reranker.output_documents"
TAGS = "tag.tags"
REDACTED = "__REDACTED__"

# Our own
ROW_ID = "ragtrial.row.id"
PASSED = "ragtrial.passed"
