"""Finding, downloading and converting checkpoints and their tokenizers."""
