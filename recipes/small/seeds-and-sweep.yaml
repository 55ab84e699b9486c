# A sweep and three seeds, in a few steps on the sample: it shows how they work, and nothing about the models.
version: 1
seeds: [1, 2, 3]
data: {task: internal:sample, speakers: second, max-conversations: 4}
train:
  backbone: facebook/bart-base
  lora-rank: 4
  learningrate: [1e-4, 2e-3]
  max-train-steps: 4
  batchsize: 4
  label-truncate: 12
sweep: {max-train-steps: 2}
models:
  turns: {model: blenderbot, speaker-tags: true, paste-past: both, summaries: none}
  with_summaries: {model: blenderbot, speaker-tags: true, paste-past: both, learningrate: 2e-3}
compare: {sessions: [2, 3]}
