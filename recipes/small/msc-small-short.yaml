# ../msc-small-short.yaml in a few steps on the sample: it checks that the experiment runs, and shows nothing more.
version: 1
data: {task: internal:sample, speakers: second, max-conversations: 4}
train: {backbone: facebook/bart-base, max-train-steps: 2, batchsize: 4, label-truncate: 12}
warm-start: {model: blenderbot, speaker-tags: true}
models:
  no_past: {model: blenderbot, speaker-tags: true}
  recall: {model: recall}
  haht: {model: haht}
  blenderbot_msc: {model: blenderbot, speaker-tags: true, paste-past: both}
  fid_rag: {model: fid_rag, retrieve-by: turn, retriever-steps: 1}
  rebot: {model: rebot, end-targets: never}
  haht_no_hier: {model: haht, hierarchical: false}
  haht_no_hist: {model: haht, history-encoder: false}
  haht_no_sw: {model: haht, history-switch: false}
compare: {sessions: [2, 3]}
