# ../rebot-ablations.yaml in a few steps on the sample: it checks that the experiment runs, and shows nothing more.
version: 1
data:
  task: internal:sample
  max-conversations: 4
train:
  backbone: facebook/bart-base
  max-train-steps: 4
  batchsize: 4
  label-truncate: 12
models:
  rebot: {preset: rebot/paper}
  rebot_no_interval: {preset: rebot/paper, use-intervals: false}
  rebot_no_relationship: {preset: rebot/paper, use-relationship: false}
compare:
  datatype: test
