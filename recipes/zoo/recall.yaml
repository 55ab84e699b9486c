# The shipped recall. On a GPU, name a larger backbone, and give it more exercises and steps.
version: 1
data: {task: internal:exercises, corpus: msc-small, exercises: 4000}
models:
  recall:
    model: recall
    backbone: HuggingFaceTB/SmolLM2-360M-Instruct
    lora-rank: 16
    summaries: none
    past-tokens: 288
    beam-block-ngram: 4
    batchsize: 8
    group-size: 8
    learningrate: 1e-3
    warmup-updates: 10
    lr-scheduler: linear
    max-train-steps: 300
    validation-max-exs: 48
    save-every-n-secs: 300
    seed: 1
compare: {max-targets: 100}
