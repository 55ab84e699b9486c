# From turns alone: one warm start, then the same 4,800 examples, at the better of two rates. Give --corpus.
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
  learningrate: [4e-4, 1e-3]
  warmup-updates: 10
  lr-scheduler: linear
  max-train-steps: 400
  validation-every-n-steps: 200
  validation-max-exs: 192
sweep: {max-train-steps: 40}
warm-start:
  model: blenderbot
  speaker-tags: true
  learningrate: 1e-3
  max-train-steps: 300
  validation-every-n-steps: 150
  group-size: 1
  opening-weight: 1
  seed: 1
models:
  no_past: {model: blenderbot, speaker-tags: true, summaries: none}
  blenderbot_msc: {model: blenderbot, speaker-tags: true, paste-past: turns, text-truncate: 256, summaries: none}
  fid_rag:
    model: fid_rag
    retrieve-by: turn
    passage-truncate: 64
    retriever-encoder: sentence-transformers/all-MiniLM-L6-v2
    retriever-steps: 20
    new-layers-lr-scale: 1
    summaries: none
  haht: {model: haht, new-layers-lr-scale: 3, summaries: none}
  haht_best: {preset: haht/best, new-layers-lr-scale: 3, summaries: none}
  haht_best_no_sw: {preset: haht/best, history-switch: false, guided-switch: false, new-layers-lr-scale: 3, summaries: none}
compare: {sessions: [2, 3, 4], max-conversations: 100, max-targets: 500, max-replies: 100, recall-pairs: 100}
