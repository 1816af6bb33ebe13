"""The local decoder or a library's batching, on the writer's prompts, greedy and without a schema, in CPU-seconds.

    OMP_NUM_THREADS=1 taskset -c 1 python benchmarks/decoder_speed.py {decoder,generate,generate_batch,openvino}

Set RAGTRIAL_PRECISION to compare 8-bit weights with others. `openvino` needs openvino-genai, and `--model FOLDER` from
the command below. Install optimum-intel in an environment of its own, as it replaces torch and transformers.
CI=true turns off its telemetry.

    CI=true optimum-cli export openvino -m ID --task text-generation-with-past --weight-format int8 FOLDER
"""

import argparse
import time
from functools import partial

from transformers import AutoTokenizer, ContinuousBatchingConfig, GenerationConfig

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


def encoded(tokenizer, prompts, **options):
    return tokenizer.apply_chat_template(prompts, add_generation_prompt=True, enable_thinking=False, **options)


def decoder(tokenizer, model, prompts, limit) -> list[str]:
    replies = dict(Decoder(tokenizer, model).complete([Job(prompt, limit) for prompt in prompts]))
    return [replies[position].text for position in sorted(replies)]


def generate(tokenizer, model, prompts, limit) -> list[str]:
    batch = encoded(tokenizer, prompts, padding=True, return_tensors="pt")
    rows = model.generate(**batch, max_new_tokens=limit, do_sample=False)
    return tokenizer.batch_decode(rows[:, batch.input_ids.shape[1] :], skip_special_tokens=True)


def generate_batch(tokenizer, model, prompts, limit) -> list[str]:
    config = GenerationConfig(max_new_tokens=limit, do_sample=False, eos_token_id=tokenizer.eos_token_id)
    # Small pages share more of the prefix, and small steps let later prompts find it in the cache.
    batching = ContinuousBatchingConfig(page_size=32, num_blocks=768, max_batch_tokens=512)
    results = model.generate_batch(encoded(tokenizer, prompts).input_ids, config, batching)
    return [tokenizer.decode(result.generated_tokens, skip_special_tokens=True) for result in results.values()]


def openvino(tokenizer, pipeline, prompts, limit) -> list[str]:
    from openvino import Tensor
    from openvino_genai import GenerationConfig

    rows = [Tensor(encoded(tokenizer, prompt, return_tensors="np").input_ids) for prompt in prompts]
    # One prompt is read first, so that the others find the shared prefix in the cache.
    pipeline.generate(rows[:1], [GenerationConfig(max_new_tokens=1)])
    config = GenerationConfig(max_new_tokens=limit, stop_token_ids={tokenizer.eos_token_id})
    results = pipeline.generate(rows, [config] * len(rows))
    return [tokenizer.decode(result.m_generation_ids[0], skip_special_tokens=True) for result in results]


def openvino_pipeline(folder: str):
    from openvino_genai import ContinuousBatchingPipeline, SchedulerConfig

    scheduler = SchedulerConfig()
    scheduler.enable_prefix_caching, scheduler.cache_size = True, 2  # GB
    return ContinuousBatchingPipeline(folder, scheduler, "CPU", {"INFERENCE_NUM_THREADS": 1})


def main() -> None:
    runtimes = {runtime.__name__: runtime for runtime in (decoder, generate, generate_batch, openvino)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runtime", choices=runtimes)
    parser.add_argument("--model", default=DEFAULT_CHAT_MODEL)
    parser.add_argument("--prompts", type=int, default=16)
    parser.add_argument("--tokens", type=int, default=60, help="at most, in each reply")
    options = parser.parse_args()
    prompts = writer_prompts(options.prompts)
    if options.runtime == "openvino":
        tokenizer, model = AutoTokenizer.from_pretrained(options.model), openvino_pipeline(options.model)
    else:
        tokenizer, model = find_weights("AutoModelForCausalLM", options.model).load()
    tokenizer.padding_side = "left"
    complete = partial(runtimes[options.runtime], tokenizer, model)
    complete([[{"role": "user", "content": "Hello"}]], 2)  # Some runtimes finish loading in their first call.
    start = time.process_time()
    replies = complete(prompts, options.tokens)
    seconds = time.process_time() - start
    read = sum(map(len, encoded(tokenizer, prompts).input_ids))
    written = sum(len(tokenizer.tokenize(reply)) for reply in replies)
    print(*map(repr, replies), sep="\n")
    print(f"{options.runtime}: {seconds:.1f} CPU-seconds for {read} prompt tokens and {written} reply tokens")


if __name__ == "__main__":
    main()
