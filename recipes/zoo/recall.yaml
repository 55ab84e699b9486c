# The shipped recall. On a GPU, name a larger backbone, and give it more exercises and steps in place of a time.
version: 1
data: {task: internal:exercises, corpus: msc-small, exercises: 1500}
models:
  recall:
    model: recall
    backbone: HuggingFaceTB/SmolLM2-360M-Instruct
    lora-rank: 16
    summaries: none
    past-tokens: 448
    batchsize: 8
    group-size: 8
    learningrate: 1e-3
    warmup-updates: 5
    lr-scheduler: linear
    max-train-time: 4200
    validation-max-exs: 32
    save-every-n-secs: 480
compare: {max-targets: 100}
