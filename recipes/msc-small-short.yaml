# The readers of summaries and HAHT's ablations: one warm start, then the same 1,200 examples. Give --corpus.
version: 1
data: {task: internal:conversations, corpus: msc-small, sessions: [2, 3, 4, 5]}
train:
  backbone: facebook/bart-base
  batchsize: 12
  group-size: 6
  opening-weight: 4
  text-truncate: 96
  label-truncate: 64
  learningrate: 5e-5
  warmup-updates: 10
  lr-scheduler: linear
  max-train-steps: 100
  validation-every-n-steps: 34
  validation-max-exs: 96
warm-start:
  model: blenderbot
  speaker-tags: true
  learningrate: 1e-4
  max-train-steps: 120
  validation-every-n-steps: 120
  validation-max-exs: 48
  group-size: 1
  opening-weight: 1
  seed: 1
models:
  no_past: {model: blenderbot, speaker-tags: true}
  recall: {model: recall, ranking: words, new-layers-lr-scale: 600}
  haht: {model: haht, new-layers-lr-scale: 20}
  blenderbot_msc: {model: blenderbot, speaker-tags: true, paste-past: both, summary-tags: corpus, text-truncate: 288}
  fid_rag: {model: fid_rag, retrieve-by: turn, passage-truncate: 64, retriever-steps: 20}
  rebot: {model: rebot, text-truncate: 384, end-targets: never}
  haht_no_hier: {model: haht, new-layers-lr-scale: 20, hierarchical: false}
  haht_no_hist: {model: haht, history-encoder: false}
  haht_no_sw: {model: haht, new-layers-lr-scale: 20, history-switch: false}
compare: {sessions: [2, 3, 4], max-conversations: 100, max-targets: 500, max-replies: 100, recall-pairs: 100}
