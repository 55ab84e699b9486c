# The HAHT paper's Table 5: HAHT against its three ablations.
version: 1
data:
  task: internal:msc
  speakers: second
train:
  validation-every-n-epochs: 0.5
models:
  haht: {preset: haht/paper}
  haht_no_hier: {preset: haht/paper, hierarchical: false}
  haht_no_hist: {preset: haht/paper, history-encoder: false}
  haht_no_sw: {preset: haht/paper, history-switch: false}
compare:
  datatype: test
  sessions: [2, 3, 4, 5]
  decoding: decode/greedy
