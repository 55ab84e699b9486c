# The HAHT paper's Table 2: HAHT against its baselines on every turn.
version: 1
data:
  task: internal:msc
  speakers: second
train:
  validation-every-n-epochs: 0.5
models:
  blenderbot: {preset: blenderbot/paper, untrained: true}
  no_past: {preset: blenderbot/no_past}
  blenderbot_msc: {preset: blenderbot/msc}
  fid_rag: {preset: fid_rag/paper}
  haht: {preset: haht/paper}
compare:
  datatype: test
  sessions: [2, 3, 4, 5]
  decoding: decode/greedy
