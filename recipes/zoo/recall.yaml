# Trains a model like the shipped recall from its backbone, on 128,000 targets: a size for a GPU. Give --corpus.
# Leave two cores free of search workers. On a CPU, take none, and far fewer steps and exercises.
version: 1
data: {task: internal:exercises, corpus: msc-small, exercises: 22000}
models:
  recall:
    model: recall
    backbone: HuggingFaceTB/SmolLM2-360M-Instruct
    lora-rank: 24
    summaries: none
    past-tokens: 448
    beam-block-ngram: 4
    search-workers: 14
    batchsize: 128
    group-size: 20
    learningrate: 7e-4
    warmup-updates: 20
    lr-scheduler: linear
    max-train-steps: 1000
    validation-max-exs: 256
    save-every-n-secs: 300
    seed: 1
compare: {max-targets: 100}
