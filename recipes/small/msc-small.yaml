# ../msc-small.yaml in a few steps on the sample: it checks that the experiment runs, and shows nothing more.
version: 1
data: {task: internal:sample, speakers: second, max-conversations: 4}
train: {backbone: facebook/bart-base, lora-rank: 2, max-train-steps: 2, batchsize: 4, label-truncate: 12}
warm-start: {model: blenderbot, speaker-tags: true}
models:
  no_past: {model: blenderbot, speaker-tags: true, summaries: none}
  blenderbot_msc: {model: blenderbot, speaker-tags: true, paste-past: turns, summaries: none}
  fid_rag: {model: fid_rag, retrieve-by: turn, retriever-steps: 1, summaries: none}
  haht: {model: haht, summaries: none}
  haht_best: {preset: haht/best, summaries: none}
  haht_best_no_sw: {preset: haht/best, history-switch: false, guided-switch: false, summaries: none}
compare: {sessions: [2, 3]}
