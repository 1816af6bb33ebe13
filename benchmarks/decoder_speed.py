"""The local decoder against transformers' own batched `generate`, on the writer's prompts, in CPU-seconds.

    python benchmarks/decoder_speed.py [--model ID] [--prompts 16] [--tokens 60]

Both run the same loaded model without a schema. Set RAGTRIAL_PRECISION to compare 8-bit weights with others.
"""

import argparse
import time

from ragtrial.corpora import sample_folder
from ragtrial.corpus.load import read_corpus
from ragtrial.models.local.chat import DEFAULT_CHAT_MODEL
from ragtrial.models.local.decoder import Decoder, Job
from ragtrial.models.local.weights import find_weights
from ragtrial.prompts.write import writing_messages
from ragtrial.synth.evidence.sections import sections_of


def writer_prompts(count: int) -> list[list[dict[str, str]]]:
    sections = [section for document in read_corpus([sample_folder()]).documents for section in sections_of(document)]
    shown = ([(each.title, [line.text for line in each.lines])] for each in sections[:count])
    return [writing_messages("fact", each, {"need": "information"}) for each in shown]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default=DEFAULT_CHAT_MODEL)
    parser.add_argument("--prompts", type=int, default=16)
    parser.add_argument("--tokens", type=int, default=60, help="at most, in each reply")
    options = parser.parse_args()
    prompts = writer_prompts(options.prompts)
    tokenizer, model = find_weights("AutoModelForCausalLM", options.model).load()
    tokenizer.padding_side = "left"
    batch = tokenizer.apply_chat_template(
        prompts, add_generation_prompt=True, enable_thinking=False, padding=True, return_tensors="pt"
    )
    start = time.process_time()
    model.generate(**batch, max_new_tokens=options.tokens, do_sample=False)
    middle = time.process_time()
    list(Decoder(tokenizer, model).complete([Job(prompt, options.tokens) for prompt in prompts]))
    theirs, ours = middle - start, time.process_time() - middle
    print(f"generate: {theirs:.1f} s; the decoder: {ours:.1f} s, which is {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
