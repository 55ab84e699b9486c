# The shipped HAHT: a warm start of 3,600 examples without a past, then 4,800 with one. Give --corpus.
version: 1
data: {task: internal:conversations, corpus: msc-small, sessions: [2, 3, 4, 5]}
train:
  backbone: facebook/bart-base
  lora-rank: 16
  batchsize: 12
  group-size: 6
  opening-weight: 4
  text-truncate: 96
  label-truncate: 64
  dropout: 0
  learningrate: 1e-3
  warmup-updates: 10
  lr-scheduler: linear
  max-train-steps: 400
  validation-every-n-steps: 200
  validation-max-exs: 192
warm-start:
  model: blenderbot
  speaker-tags: true
  max-train-steps: 300
  validation-every-n-steps: 150
  group-size: 1
  opening-weight: 1
  seed: 1
models:
  haht_best:
    preset: haht/best
    new-layers-lr-scale: 3
    summaries: none
    inference: beam
    beam-size: 4
    beam-min-length: 10
    beam-block-ngram: 3
    beam-context-block-ngram: 3
compare: {sessions: [2, 3, 4], max-conversations: 100, max-targets: 500, max-replies: 100, recall-pairs: 100}
