"""Local GGUF models, in llama.cpp."""
