# ../haht-table2.yaml in a few steps on the sample: it checks that the experiment runs, and shows nothing more.
version: 1
data:
  task: internal:sample
  speakers: second
  max-conversations: 4
train:
  backbone: facebook/bart-base
  max-train-steps: 4
  batchsize: 4
  label-truncate: 12
models:
  blenderbot: {preset: blenderbot/paper, untrained: true}
  no_past: {preset: blenderbot/no_past}
  blenderbot_msc: {preset: blenderbot/msc}
  fid_rag: {preset: fid_rag/paper, retriever-steps: 2, retriever-encoder: backbone}
  haht: {preset: haht/paper}
compare:
  datatype: test
  sessions: [2, 3]
  decoding: decode/greedy
