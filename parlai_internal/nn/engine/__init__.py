"""Inference in int8 on a CPU, with a whole step of a network as one ONNX Runtime graph."""
