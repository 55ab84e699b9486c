# Trains a model like the shipped recall from its backbone. On a GPU, name a larger one, and give it more steps.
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
    batchsize: 24
    group-size: 16
    learningrate: 1e-3
    warmup-updates: 10
    lr-scheduler: linear
    max-train-steps: 310
    validation-max-exs: 48
    save-every-n-secs: 300
    seed: 1
compare: {max-targets: 100}
