# Every model from one warm start, then on the same 5,040 examples. Give the corpus with --corpus.
version: 1
data: {task: internal:conversations, corpus: msc-small, sessions: [2, 3, 4, 5]}
train:
  backbone: facebook/bart-base
  batchsize: 12
  group-size: 6
  text-truncate: 96
  label-truncate: 64
  learningrate: 5e-5
  warmup-updates: 10
  lr-scheduler: linear
  max-train-steps: 420
  validation-every-n-steps: 105
  validation-max-exs: 240
warm-start: {model: blenderbot, speaker-tags: true, learningrate: 1e-4, max-train-steps: 200, group-size: 1, seed: 1}
models:
  no_past: {model: blenderbot, speaker-tags: true}
  recall: {model: recall}
  haht: {model: haht}
  blenderbot_msc: {model: blenderbot, speaker-tags: true, paste-past: both, text-truncate: 288}
  fid_rag: {model: fid_rag, retrieve-by: turn, passage-truncate: 64, retriever-steps: 80}
  rebot: {model: rebot, text-truncate: 384, end-targets: never}
  haht_no_hier: {model: haht, hierarchical: false}
  haht_no_hist: {model: haht, history-encoder: false}
  haht_no_sw: {model: haht, history-switch: false}
compare: {sessions: [2, 3, 4], max-conversations: 100, recall-pairs: 400}
