# The Conversation Chronicles paper's ablations (its Appendix F), with gold summaries.
version: 1
data:
  task: internal:chronicles
train:
  validation-every-n-steps: 20000
  validation-max-exs: 20000
models:
  rebot: {preset: rebot/paper}
  rebot_no_interval: {preset: rebot/paper, use-intervals: false}
  rebot_no_relationship: {preset: rebot/paper, use-relationship: false}
compare:
  datatype: test
  max-conversations: 1000
