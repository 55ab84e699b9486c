# ../haht-table5.yaml in a few steps on the sample: it checks that the experiment runs, and shows nothing more.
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
  haht: {preset: haht/paper}
  haht_no_hier: {preset: haht/paper, hierarchical: false}
  haht_no_hist: {preset: haht/paper, history-encoder: false}
  haht_no_sw: {preset: haht/paper, history-switch: false}
compare:
  datatype: test
  sessions: [2, 3]
  decoding: decode/greedy
